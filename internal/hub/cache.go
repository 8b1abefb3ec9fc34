package hub

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/gofrs/flock"

	"github.com/sentiglot/sentiglot/internal/atomicfile"
)

// A repoCache is one repository's part of the cache:
//
//	models--OWNER--NAME/
//		blobs/HASH               a file's content
//		snapshots/COMMIT/FILE    a link to a blob, or else the content itself
//		refs/REVISION            holds a commit
//		.no_exist/COMMIT/FILE    marks a file that the commit lacks
//		trees/COMMIT.json        lists the commit's files; only Python writes it
//	.locks/models--OWNER--NAME/HASH.lock
type repoCache struct{ root, folder string }

const folderPrefix = "models--"

func newRepoCache(root, repo string) repoCache {
	return repoCache{root, folderPrefix + strings.ReplaceAll(repo, "/", "--")}
}

func (c repoCache) path(parts ...string) string {
	return filepath.Join(c.root, c.folder, filepath.Join(parts...))
}

func (c repoCache) blob(hash string) string         { return c.path("blobs", hash) }
func (c repoCache) file(commit, name string) string { return c.path("snapshots", commit, name) }

func (c repoCache) absenceMark(commit, name string) string { return c.path(".no_exist", commit, name) }

// lacks reports whether the cache knows that a commit has no such file. A download
// of a whole repository leaves a list in place of marks.
func (c repoCache) lacks(commit, name string) bool {
	if isFile(c.absenceMark(commit, name)) {
		return true
	}
	var tree struct {
		Version int                 `json:"format_version"`
		Files   map[string]struct{} `json:"files"`
	}
	data, _ := os.ReadFile(c.path("trees", commit+".json")) // a damaged one is as good as none
	if json.Unmarshal(data, &tree) != nil || tree.Version != 1 || len(tree.Files) == 0 {
		return false
	}
	_, listed := tree.Files[name]
	return !listed
}

// Names come from users, model files and servers, and all become paths.

func validRepo(repo string) bool {
	parts := strings.Split(repo, "/")
	for _, part := range parts {
		const alphabet = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-."
		if part == "" || len(part) > 96 || strings.Trim(part, alphabet) != "" || strings.Trim(part, "-.") != part {
			return false
		}
	}
	return len(parts) <= 2 && !strings.Contains(repo, "--") && !strings.Contains(repo, "..")
}

func validPath(name string) bool {
	_, err := filepath.Localize(name)
	return err == nil && name != "." && !strings.Contains(name, `\`)
}

func isHex(s string, length int) bool {
	return len(s) == length && strings.Trim(s, "0123456789abcdef") == ""
}

func isCommit(s string) bool { return isHex(s, 40) }

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}

// commit returns what a revision stands for, or "" if the cache does not say.
func (c repoCache) commit(revision string) string {
	if isCommit(revision) {
		return revision
	}
	text, _ := os.ReadFile(c.path("refs", revision)) // a damaged one is as good as none
	if commit := strings.TrimSpace(string(text)); isCommit(commit) {
		return commit
	}
	return ""
}

func (c repoCache) setCommit(revision, commit string) error {
	if c.commit(revision) == commit {
		return nil
	}
	// Python calls a repository corrupt if a ref has no snapshot.
	if err := os.MkdirAll(c.file(commit, ""), 0o777); err != nil {
		return diskError(err)
	}
	return diskError(replace(c.path("refs", revision), strings.NewReader(commit)))
}

// markAbsent may fail, as in a read-only cache. That costs only a request.
func (c repoCache) markAbsent(commit, name string) {
	mark := c.absenceMark(commit, name)
	if os.MkdirAll(filepath.Dir(mark), 0o777) == nil {
		_ = os.WriteFile(mark, nil, 0o666)
	}
}

// lock waits for any other process, Python too, that is fetching a blob.
func (c repoCache) lock(ctx context.Context, hash string) (unlock func(), err error) {
	return lockFile(ctx, filepath.Join(c.root, ".locks", c.folder, hash+".lock"))
}

func lockFile(ctx context.Context, path string) (unlock func(), err error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return nil, diskError(err)
	}
	lock := flock.New(path, flock.SetPermissions(0o664))
	if _, err := lock.TryLockContext(ctx, 50*time.Millisecond); err != nil {
		return nil, cmp.Or(ctx.Err(), diskError(err))
	}
	return func() { _ = lock.Unlock() }, nil
}

// replace writes a file so that no reader sees it half made.
func replace(path string, content io.Reader) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	return atomicfile.Write(path, func(w io.Writer) error { _, err := io.Copy(w, content); return err })
}

// link makes path, which is missing or damaged, lead to blob. A fresh blob is
// still under its download's name. Without symbolic links it moves a fresh blob
// to path, and copies one that other snapshots may use.
func link(blob, path string, fresh bool) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	if os.Remove(path); fresh {
		os.Remove(blob)
	}
	target, err := filepath.Rel(filepath.Dir(path), blob)
	switch linked := err == nil && !envFlag("HF_HUB_DISABLE_SYMLINKS") && os.Symlink(target, path) == nil; {
	case linked && fresh:
		return os.Rename(blob+incomplete, blob)
	case linked:
		return nil
	case fresh:
		return os.Rename(blob+incomplete, path)
	}
	content, err := os.Open(blob)
	if err != nil {
		return err
	}
	defer content.Close()
	return replace(path, content)
}

// diskError adds the remedy to a failure to write the hub's cache.
func diskError(err error) error {
	if err == nil {
		return nil
	}
	return diskFailure{err, "HF_HUB_CACHE"}
}

// A diskFailure names the variable that moves the folder. It does not wrap its
// cause, whose fs.ErrNotExist would pass for a file that the hub lacks.
type diskFailure struct {
	cause    error
	variable string
}

func (d diskFailure) Error() string {
	if errors.Is(d.cause, syscall.ENOSPC) {
		return fmt.Sprintf("the disk is full (%v); free some space, or set %s to a folder on another", d.cause, d.variable)
	}
	return fmt.Sprintf("cannot write to the model cache (%v); set %s to a folder that you can write to", d.cause, d.variable)
}

// An Entry is a repository in the cache.
type Entry struct {
	Repo   string
	Commit string // that of main, or else the one that was added to last
	Bytes  int64  // in that commit's cached files
}

// Cached lists the repositories that have files in the cache, by name.
func (c Client) Cached() ([]Entry, error) {
	root, err := c.root()
	if err != nil {
		return nil, err
	}
	folders, err := os.ReadDir(root)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("cannot read the model cache: %w", err)
	}
	var entries []Entry
	for _, folder := range folders {
		name, isModel := strings.CutPrefix(folder.Name(), folderPrefix)
		if !isModel {
			continue
		}
		cache := repoCache{root, folder.Name()}
		commit := cmp.Or(cache.commit("main"), cache.latestCommit())
		if size := cache.size(commit); commit != "" && size > 0 {
			entries = append(entries, Entry{strings.ReplaceAll(name, "--", "/"), commit, size})
		}
	}
	return entries, nil
}

func (c repoCache) latestCommit() (commit string) {
	var latest time.Time
	snapshots, _ := os.ReadDir(c.path("snapshots")) // there may be none yet
	for _, s := range snapshots {
		if info, err := s.Info(); err == nil && isCommit(s.Name()) && info.ModTime().After(latest) {
			commit, latest = s.Name(), info.ModTime()
		}
	}
	return commit
}

// size counts what can be read, and so passes over broken links.
func (c repoCache) size(commit string) (bytes int64) {
	_ = filepath.WalkDir(c.file(commit, ""), func(path string, _ fs.DirEntry, _ error) error {
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
			bytes += info.Size()
		}
		return nil
	})
	return bytes
}
