package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/sentiglot/sentiglot/internal/testenv"
)

// A served is a running sentiglot serve.
type served struct {
	*exec.Cmd
	t        *testing.T
	port     string
	messages *bufio.Reader
}

func startServing(t *testing.T, cmd *exec.Cmd) *served {
	t.Helper()
	stderr, err := cmd.StderrPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	s := &served{Cmd: cmd, t: t, messages: bufio.NewReader(stderr)}
	line, _ := s.messages.ReadString('\n')
	if !strings.HasPrefix(line, "serving ") {
		t.Fatalf("got %q", line)
	}
	s.port = strings.TrimSpace(line[strings.LastIndex(line, ":"):])
	return s
}

// begin has a request accepted, and returns a function that sends its body and
// reads the answer.
func (s *served) begin(path, body string) (finish func() string) {
	conn, err := net.Dial("tcp", "127.0.0.1"+s.port)
	if err != nil {
		s.t.Fatal(err)
	}
	fmt.Fprintf(conn, "POST %s HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer secret\r\nContent-Type: application/json\r\n"+
		"Expect: 100-continue\r\nContent-Length: %d\r\n\r\n", path, len(body))
	replies := bufio.NewReader(conn)
	expect := func(status int) string {
		r, err := http.ReadResponse(replies, nil)
		if err != nil {
			s.t.Fatal(err)
		}
		defer r.Body.Close()
		all, err := io.ReadAll(r.Body)
		if err != nil || r.StatusCode != status {
			s.t.Fatalf("%s: got %s %s %v", path, r.Status, all, err)
		}
		return string(all)
	}
	expect(http.StatusContinue)
	return func() string {
		defer conn.Close()
		fmt.Fprint(conn, body)
		return expect(http.StatusOK)
	}
}

// agreesWithPredict stops the server in the middle of a request for a scored
// file, which must be what predict writes. Nothing more may be logged.
func (s *served) agreesWithPredict(model string) {
	const file = "../../samples/posts.csv"
	posts, _ := os.ReadFile(file)
	want, err := exec.CommandContext(s.t.Context(), "sentiglot", "predict", file, "--model", model).Output()
	if err != nil {
		s.t.Fatal(err)
	}
	s.begin("/v1/sentiment", `{"texts":["a private text"]}`)()
	finish := s.begin("/v1/file?name=posts.csv", string(posts))
	if err := s.Process.Signal(syscall.SIGTERM); err != nil {
		s.t.Fatal(err)
	}
	if line, _ := s.messages.ReadString('\n'); !strings.HasPrefix(line, "finishing") {
		s.t.Errorf("got %q", line)
	}
	if got := finish(); got != string(want) {
		s.t.Errorf("got %s\nwant %s", got, want)
	}
	rest, _ := io.ReadAll(s.messages)
	if err := s.Wait(); err != nil || len(rest) > 0 {
		s.t.Errorf("%v: %s", err, rest)
	}
}

func TestServeFinishesWhatItAccepted(t *testing.T) {
	t.Setenv("SENTIGLOT_CACHE", t.TempDir())
	model := testenv.TinyCheckpoint(t)
	startServing(t, exec.CommandContext(t.Context(), "sentiglot", "serve", "--addr", "127.0.0.1:0", "--model", model)).agreesWithPredict(model)
}

// TestImage does what the Dockerfile says without Docker: it runs the RUN lines,
// and starts the entry point as the USER, with their output as a read-only root,
// no environment but the key, and no network but its own loopback.
func TestImage(t *testing.T) {
	if testing.Short() {
		t.Skip("builds the program, which -short leaves out")
	}
	t.Setenv("SENTIGLOT_CACHE", t.TempDir())
	dockerfile, _ := os.ReadFile("../../Dockerfile")
	instructions := func(name string) (all []string) {
		for _, match := range regexp.MustCompile(`(?m)^`+name+` (.*)`).FindAllStringSubmatch(string(dockerfile), -1) {
			all = append(all, match[1])
		}
		return all
	}
	// The namespaces are this thread's alone, and it ends with the test.
	runtime.LockOSThread()
	if err := unix.Unshare(unix.CLONE_NEWNS); err != nil {
		testenv.Missing(t, "needs root, to make namespaces: %v", err)
	}
	root, model := t.TempDir(), testenv.TinyCheckpoint(t)
	for _, line := range instructions("RUN") {
		cmd := exec.CommandContext(t.Context(), "sh", "-c", strings.ReplaceAll(line, "/image", root))
		cmd.Dir, cmd.Env = "../..", append(os.Environ(), "MODEL="+model)
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("%s: %v\n%s", line, err, out)
		}
	}
	if files, _ := filepath.Glob(root + "/*"); len(files) != 3 {
		t.Errorf("the image holds %q", files)
	}

	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	check(unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""))
	check(unix.Mount(root, root, "", unix.MS_BIND, ""))
	defer func() { check(unix.Unmount(root, unix.MNT_DETACH)) }()
	check(unix.Mount("", root, "", unix.MS_BIND|unix.MS_REMOUNT|unix.MS_RDONLY, ""))
	check(unix.Unshare(unix.CLONE_NEWNET))
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	check(err)
	defer unix.Close(socket)
	loopback, _ := unix.NewIfreq("lo")
	loopback.SetUint16(unix.IFF_UP)
	check(unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, loopback))

	var entry []string
	var user syscall.Credential
	check(json.Unmarshal([]byte(instructions("ENTRYPOINT")[0]), &entry))
	_, err = fmt.Sscanf(instructions("USER")[0], "%d:%d", &user.Uid, &user.Gid)
	check(err)
	cmd := exec.CommandContext(t.Context(), entry[0], entry[1:]...)
	cmd.Dir, cmd.Env, cmd.SysProcAttr = "/", []string{"SENTIGLOT_API_KEY=secret\n"}, &syscall.SysProcAttr{Chroot: root, Credential: &user}
	s := startServing(t, cmd)
	workbook := s.begin("/v1/file?format=xlsx", "text\na text\n")()
	s.begin("/v1/file?text_column=text&format=parquet", workbook)()
	s.agreesWithPredict(model)
}
