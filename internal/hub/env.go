package hub

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

// The environment, as huggingface_hub reads it. Proxies are left to net/http.

func (c Client) root() (string, error) {
	dir := cmp.Or(c.Cache, envPath("HF_HUB_CACHE"), envPath("HUGGINGFACE_HUB_CACHE"), inHome("hub"))
	if dir == "" {
		return "", errors.New("there is no home folder for the model cache; set HF_HOME")
	}
	return filepath.Abs(dir)
}

// inHome returns a path in HF_HOME, or "" if there is no such place.
func inHome(name string) string {
	if dir := envPath("HF_HOME"); dir != "" {
		return filepath.Join(dir, name)
	}
	if dir := cmp.Or(envPath("XDG_CACHE_HOME"), inUserHome(".cache")); dir != "" {
		return filepath.Join(dir, "huggingface", name)
	}
	return ""
}

func inUserHome(name string) string {
	home, err := os.UserHomeDir()
	if err != nil {
		return ""
	}
	return filepath.Join(home, name)
}

// envPath expands a leading ~, and those variables that are set.
func envPath(name string) string {
	path := os.Getenv(name)
	if rest, ok := strings.CutPrefix(path, "~"); ok && (rest == "" || os.IsPathSeparator(rest[0])) {
		path = inUserHome(rest)
	}
	return os.Expand(path, func(name string) string { return cmp.Or(os.Getenv(name), "$"+name) })
}

func envFlag(name string) bool {
	return slices.Contains([]string{"1", "ON", "YES", "TRUE"}, strings.ToUpper(os.Getenv(name)))
}

func envTimeout(name string) time.Duration {
	seconds, _ := strconv.ParseFloat(os.Getenv(name), 64)
	if seconds > 0 {
		return time.Duration(min(seconds, 1e9) * float64(time.Second))
	}
	return 10 * time.Second
}

func envToken() string {
	if envFlag("HF_HUB_DISABLE_IMPLICIT_TOKEN") {
		return ""
	}
	if token := strings.TrimSpace(cmp.Or(os.Getenv("HF_TOKEN"), os.Getenv("HUGGING_FACE_HUB_TOKEN"))); token != "" {
		return token
	}
	token, _ := os.ReadFile(cmp.Or(envPath("HF_TOKEN_PATH"), inHome("token"))) // most users have none
	return strings.TrimSpace(string(token))
}
