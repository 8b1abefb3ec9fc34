package main

import (
	"cmp"
	"context"
	"net"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/sentiglot/sentiglot"
	"github.com/sentiglot/sentiglot/server"
)

func init() { commands = append(commands, serveCommand) }

type serveFlags struct {
	model   modelFlags
	files   fileFlags // for --labels
	addr    string
	noKey   bool
	options server.Options
}

func serveCommand() *cobra.Command {
	var f serveFlags
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Answer over HTTP, and on a page",
		Long: `Serves a model to the clients of Hugging Face's text-embeddings-inference and
Inference API, and to a browser. /openapi.json describes every route. Ctrl-C or
SIGTERM stops it once the requests that it has accepted are answered.`,
		Example: `  sentiglot serve
  curl localhost:8080/v1/sentiment --json '{"texts": ["qué día tan awesome"]}'
  SENTIGLOT_API_KEY=secret sentiglot serve --addr :8080 --model my.model`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return f.run(cmd.Context()) },
	}
	f.model.register(cmd)
	f.files.registerLabels(cmd)
	flags, o := cmd.Flags(), &f.options
	flags.StringVar(&f.addr, "addr", "127.0.0.1:8080", "listen on this `HOST:PORT`")
	flags.StringVar(&o.APIKey, "api-key", "", "require this `KEY` as a bearer token (default: $SENTIGLOT_API_KEY)")
	flags.BoolVar(&f.noKey, "no-api-key", false, "let anyone who can reach the address use the server")
	flags.StringSliceVar(&o.Hosts, "allow-host", nil, "on loopback, also answer to this host `NAME`, as a proxy may send it")
	flags.StringSliceVar(&o.Origins, "allow-origin", nil, "let the pages of this `SITE`, such as https://example.org, call the server")
	flags.IntVar(&o.MaxRequests, "max-requests", server.DefaultMaxRequests, "answer 429 while `N` requests wait or run")
	flags.IntVar(&o.MaxBatch, "max-batch", server.DefaultMaxBatch, "take `N` texts in a request")
	flags.Int64Var(&o.MaxBodyBytes, "max-body", server.DefaultMaxBodyBytes, "take this many `BYTES` of JSON")
	flags.Int64Var(&o.MaxFileBytes, "max-file", server.DefaultMaxFileBytes, "take a file of this many `BYTES`")
	cmd.MarkFlagsMutuallyExclusive("api-key", "no-api-key")
	return cmd
}

// address checks the flags, and returns where to listen.
func (f *serveFlags) address() (*net.TCPAddr, error) {
	o := &f.options
	if min(int64(o.MaxRequests), int64(o.MaxBatch), o.MaxBodyBytes, o.MaxFileBytes) < 1 || max(o.MaxBodyBytes, o.MaxFileBytes) > 1<<40 {
		return nil, usagef("a limit must be at least 1, and no more than a terabyte")
	}
	addr, err := net.ResolveTCPAddr("tcp", f.addr)
	if err != nil {
		return nil, usagef("--addr takes a host and a port, as in 127.0.0.1:8080: %w", err)
	}
	// A key from a file often ends in a newline, which no header can.
	o.APIKey = strings.TrimSpace(cmp.Or(o.APIKey, os.Getenv("SENTIGLOT_API_KEY")))
	if !addr.IP.IsLoopback() {
		if o.APIKey == "" && !f.noKey {
			return nil, usagef("other machines can reach %s; set --api-key or SENTIGLOT_API_KEY, or waive it with --no-api-key", f.addr)
		}
		o.Hosts = []string{"*"} // it is meant to be called by other names, also through a proxy on this machine
	}
	return addr, nil
}

func (f *serveFlags) run(ctx context.Context) error {
	addr, err := f.address()
	if err != nil {
		return err
	}
	// A port that is taken should not have to wait for a download.
	listener, err := net.ListenTCP("tcp", addr)
	if err != nil {
		return err
	}
	defer listener.Close()
	model, err := f.model.open(ctx, f.model.name, sentiglot.WithLabels(f.files.Labels))
	if err != nil {
		return err
	}
	defer model.Close()

	s := &http.Server{
		Handler:           server.New(model, f.options),
		ReadHeaderTimeout: 5 * time.Second,
		MaxHeaderBytes:    64 << 10,
		IdleTimeout:       15 * time.Minute, // longer than load balancers keep a connection, so that they close first
	}
	failed := make(chan error, 1)
	go func() { failed <- s.Serve(listener) }()
	notef("serving %s at http://%s", f.model.name, listener.Addr())
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
		notef("finishing the requests that were accepted; a second signal stops at once")
		return s.Shutdown(context.WithoutCancel(ctx))
	}
}
