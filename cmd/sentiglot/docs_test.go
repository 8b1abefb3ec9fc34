package main

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/sentiglot/sentiglot/internal/testenv"
)

var (
	consoleBlock = regexp.MustCompile("(?ms)^```console\n(.*?)^```")
	prompt       = regexp.MustCompile(`(?m)^\$ `)
	link         = regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]*))?\)`) // to a file, a heading or both
	heading      = regexp.MustCompile(`(?m)^#+ (.*)`)
	notInAnchor  = regexp.MustCompile(`[^\pL\pN _-]`)
)

func manual() []string {
	pages, _ := filepath.Glob("../../docs/*.md")
	return append(pages, "../../README.md")
}

func TestDocsLinks(t *testing.T) {
	for _, page := range manual() {
		content, err := os.ReadFile(page)
		if err != nil {
			t.Fatal(err)
		}
		for _, l := range link.FindAllStringSubmatch(string(content), -1) {
			target, err := os.ReadFile(filepath.Join(filepath.Dir(page), cmp.Or(l[1], filepath.Base(page))))
			found := l[2] == ""
			for _, h := range heading.FindAllStringSubmatch(string(target), -1) {
				found = found || l[2] == strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(h[1]), ""), " ", "-")
			}
			if err != nil || !found {
				t.Errorf("%s: %s leads nowhere", page, l[0][1:])
			}
		}
	}
}

func TestDocsListEveryCommand(t *testing.T) {
	page, err := os.ReadFile("../../docs/commands.md")
	for _, command := range commands {
		if name := command().Name(); !regexp.MustCompile("`" + name + "[` ]").Match(page) {
			t.Errorf("docs/commands.md lacks %s (%v)", name, err)
		}
	}
}

// TestDocs runs the console blocks of the manual in sh, each page in its own
// folder with a copy of samples/. What a command prints, messages included,
// must be what is shown under it; "..." stands for anything, and spacing is free.
// A command must fail if and only if an error is shown.
func TestDocs(t *testing.T) {
	if _, err := exec.LookPath("sh"); err != nil {
		testenv.Missing(t, "needs sh")
	}
	for _, page := range manual() {
		t.Run(filepath.Base(page), func(t *testing.T) {
			content, err := os.ReadFile(page)
			dir := t.TempDir()
			if err != nil || os.CopyFS(filepath.Join(dir, "samples"), os.DirFS("../../samples")) != nil {
				t.Fatal("cannot read the page or copy the samples")
			}
			for _, block := range consoleBlock.FindAllStringSubmatch(string(content), -1) {
				for _, example := range prompt.Split(block[1], -1)[1:] {
					line, shown, _ := strings.Cut(example, "\n")
					runExample(t, dir, line, shown)
				}
			}
		})
	}
}

func runExample(t *testing.T, dir, line, shown string) {
	run := func(env ...string) (string, error) {
		cmd := exec.CommandContext(t.Context(), "sh", "-c", strings.ReplaceAll(line, "go run ./cmd/sentiglot", "sentiglot"))
		cmd.Dir, cmd.Env = dir, append(os.Environ(), env...)
		out, err := cmd.CombinedOutput()
		return string(out), err
	}
	got, err := run("HF_HUB_OFFLINE=1")
	if err != nil && strings.Contains(got, "offline") {
		// The example needs a model that is not on disk, and the next may need its output.
		if os.Getenv("CI") == "" {
			t.Skipf("needs a download: %s", got)
		}
		got, err = run()
		got = regexp.MustCompile(`(?m)^downloading .*\n`).ReplaceAllString(got, "")
	}
	squeeze := func(s string) string { return strings.Join(strings.Fields(s), " ") }
	want := regexp.MustCompile(`^` + regexp.MustCompile(` ?(\\\.){3} ?`).ReplaceAllString(regexp.QuoteMeta(squeeze(shown)), ".*") + `$`)
	if !want.MatchString(squeeze(got)) || (err != nil) != strings.Contains(shown, "sentiglot: ") {
		t.Errorf("%s\ngives (%v)\n%s\nbut the page shows\n%s", line, err, got, shown)
	}
}
