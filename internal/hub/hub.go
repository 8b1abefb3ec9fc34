// Package hub fetches the files of a model from the Hugging Face hub. It keeps
// them in the cache of the Python package huggingface_hub, and obeys the same
// environment variables, so that each finds what the other downloaded.
package hub

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"sync"
)

// ErrUnavailable means that the cache has no answer and the hub could not be
// asked, so the file may or may not exist. A download that breaks off is a
// different error, since that file is known to exist.
var ErrUnavailable = errors.New("the hub is unavailable")

// ErrDownload is in every error that kept a file from coming, whatever the cause.
var ErrDownload = errors.New("the download failed")

// A failure is an error that is also ErrDownload.
type failure struct{ error }

func (f failure) Unwrap() []error { return []error{f.error, ErrDownload} }

// A Client finds models in the cache or on the hub. The zero value is ready to use.
type Client struct {
	// Cache is the cache's folder. Empty means where huggingface_hub has it.
	Cache string
	// Offline forbids requests, as HF_HUB_OFFLINE does.
	Offline bool
	// Progress, if set, is called during a download, from the goroutine that
	// asked for the file. The total is -1 while it is unknown. Both count what
	// an earlier run had fetched, and they are equal in the last call.
	Progress func(file string, done, total int64)
}

// A Snapshot is a repository at one commit. It is safe for concurrent use.
type Snapshot struct {
	Repo, Commit string
	Dir          string // holds the files fetched so far

	cache    repoCache
	remote   *remote
	progress func(file string, done, total int64)

	distrust bool     // of the cache, for the files that are not in checked
	checked  sync.Map // by name
}

// Snapshot finds a revision: a branch, a tag, a full commit hash, or "" for
// main. It makes no request for a commit, or for a revision in the cache.
func (c Client) Snapshot(ctx context.Context, repo, revision string) (*Snapshot, error) {
	return c.open(ctx, repo, revision, false)
}

// Refresh is like Snapshot, but asks the hub where the revision points now.
// The result also checks each file against the hub the first time that it is
// asked for, and so repairs a damaged cache.
func (c Client) Refresh(ctx context.Context, repo, revision string) (*Snapshot, error) {
	return c.open(ctx, repo, revision, true)
}

func (c Client) open(ctx context.Context, repo, revision string, refresh bool) (*Snapshot, error) {
	revision = cmp.Or(revision, "main")
	if !validRepo(repo) {
		return nil, fmt.Errorf("%q is not a name on the hub, which has the form owner/model", repo)
	}
	if !validPath(revision) {
		return nil, fmt.Errorf("%s: %q is not a branch, a tag or a commit", repo, revision)
	}
	root, err := c.root()
	if err != nil {
		return nil, err
	}
	s := &Snapshot{
		Repo: repo, cache: newRepoCache(root, repo), remote: newRemote(repo, c.Offline),
		progress: c.Progress, distrust: refresh,
	}
	if !refresh {
		s.Commit = s.cache.commit(revision)
	}
	if s.Commit == "" {
		if s.Commit, err = s.remote.resolve(ctx, revision); err == nil {
			// A read-only cache may have all of the commit's files, though it was filled by another name.
			if unwritten := s.cache.setCommit(revision, s.Commit); refresh {
				err = unwritten
			}
		}
		if err != nil {
			return nil, failure{fmt.Errorf("%s: %w", repo, err)}
		}
	}
	s.Dir = s.cache.file(s.Commit, "")
	return s, nil
}

// File returns the path of a file such as "1_Pooling/config.json", after
// downloading it if need be. The error is fs.ErrNotExist only if the repository
// lacks the file, which the cache then remembers. Once the hub has proved
// unavailable, the snapshot does not ask it again.
func (s *Snapshot) File(ctx context.Context, name string) (path string, err error) {
	if !validPath(name) {
		return "", fmt.Errorf("%s: %q is not a file name", s.Repo, name)
	}
	path = s.cache.file(s.Commit, name)
	_, trusted := s.checked.Load(name)
	switch trusted = trusted || !s.distrust; {
	case trusted && isFile(path):
	case trusted && s.cache.lacks(s.Commit, name):
		err = fs.ErrNotExist
	default:
		err = s.fetch(ctx, name)
	}
	if err == nil || errors.Is(err, fs.ErrNotExist) {
		s.checked.Store(name, true)
	}
	if err != nil {
		return "", failure{fmt.Errorf("%s: %s: %w", s.Repo, name, err)}
	}
	return path, nil
}

func (s *Snapshot) fetch(ctx context.Context, name string) error {
	info, err := s.remote.stat(ctx, s.Commit, name)
	if errors.Is(err, fs.ErrNotExist) {
		s.cache.markAbsent(s.Commit, name)
	}
	if err != nil {
		return err
	}
	_ = os.Remove(s.cache.absenceMark(s.Commit, name)) // there is one only if a mirror lacked the file

	unlock, err := s.cache.lock(ctx, info.hash)
	if err != nil {
		return err
	}
	defer unlock()
	path, blob := s.cache.file(s.Commit, name), s.cache.blob(info.hash)
	if hasHash(path, info.hash) {
		return nil // as when another process held the lock
	}
	fresh := !hasHash(blob, info.hash)
	if fresh {
		if err := s.download(ctx, name, info, blob); err != nil {
			return err
		}
	}
	return diskError(link(blob, path, fresh))
}
