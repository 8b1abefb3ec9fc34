//go:build linux

package main

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/sentiglot/sentiglot"
)

func init() {
	sections = append(sections, []section{{"serve", serveSmall}, {"serve-ngram", serveNgram}, {"serve-lone", serveLone}, {"overload", overload}}...)
}

// A service is a running sentiglot serve. Its clients share its cores, so they
// do no more than they must.
type service struct {
	cmd  *exec.Cmd
	addr string
	idle chan *connection
}

type connection struct {
	net.Conn
	replies *bufio.Reader
}

func serve(args ...string) *service {
	cmd := exec.Command(filepath.Join(work, "sentiglot"), append([]string{"serve", "--addr", "127.0.0.1:0"}, args...)...)
	messages := bufio.NewReader(must(cmd.StderrPipe()))
	must(0, cmd.Start())
	line := must(messages.ReadString('\n'))
	_, addr, ok := strings.Cut(strings.TrimSpace(line), "http://")
	if !ok {
		log.Panic(line)
	}
	return &service{cmd, addr, make(chan *connection, 4096)}
}

func (s *service) stop() {
	must(0, s.cmd.Process.Signal(syscall.SIGTERM))
	must(0, s.cmd.Wait())
}

// send returns a request's status, or 0 if it got none within a minute.
func (s *service) send(request string) int {
	var c *connection
	select {
	case c = <-s.idle:
	default:
		conn, err := net.Dial("tcp", s.addr)
		if err != nil {
			return 0
		}
		c = &connection{conn, bufio.NewReader(conn)}
	}
	must(0, c.SetDeadline(time.Now().Add(time.Minute)))
	_, _ = io.WriteString(c, request) // the read fails too
	r, err := http.ReadResponse(c.replies, nil)
	if err == nil {
		_, err = io.Copy(io.Discard, r.Body)
		r.Body.Close()
	}
	if err != nil {
		c.Close()
		return 0
	}
	s.idle <- c
	return r.StatusCode
}

func request(path, body string) string {
	return fmt.Sprintf("POST %s HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n%s", path, len(body), body)
}

func jsonRequest(path, field string, value any) string {
	return request(path, string(must(json.Marshal(map[string]any{field: value}))))
}

func predictRequest(text string) string { return jsonRequest("/predict", "inputs", text) }

func (s *service) mustSend(request string) {
	if status := s.send(request); status != http.StatusOK {
		log.Panicf("got %d for %.300q", status, request)
	}
}

// seconds returns how long 64 clients take over some requests, each sending one at a time.
func (s *service) seconds(requests []string) float64 {
	var next atomic.Int64
	var clients sync.WaitGroup
	began := time.Now()
	for range 64 {
		clients.Go(func() {
			for i := next.Add(1); i <= int64(len(requests)); i = next.Add(1) {
				s.mustSend(requests[i-1])
			}
		})
	}
	clients.Wait()
	return time.Since(began).Seconds()
}

func serveSmall() { serveMany("small", texts("umsab/*.test")) }

// serveNgram has a model that costs less than HTTP does.
func serveNgram() {
	model := filepath.Join(work, "ngram")
	ours("train", write("train.tsv", append([]string{"label\ttext"}, rows("umsab/*.train")...)), "--quotes", "no", "--recipe", "ngram", "-o", model)
	serveMany(model, every(2, texts("*/*"))[:100_000])
}

func serveMany(model string, tweets []string) {
	file := write("tweets.txt", tweets)
	s, predict := serve("--model", model), command("", file, len(tweets), "predict", model, "out.csv")
	var singles []string
	for _, tweet := range tweets {
		singles = append(singles, predictRequest(tweet))
	}
	loads := []struct {
		name     string
		requests []string
		best     float64
	}{
		{name: "64 clients, a text each", requests: singles},
		{name: "64 clients, 32 texts each", requests: inLists("/v1/sentiment", "texts", tweets)},
		{name: "a file", requests: []string{request("/v1/file?name=tweets.txt", string(must(os.ReadFile(file))))}},
	}
	var predicted float64
	for range 2 {
		predicted = max(predicted, predict.run())
		for i, load := range loads {
			loads[i].best = max(load.best, float64(len(tweets))/s.seconds(load.requests))
		}
	}
	s.stop()
	for _, load := range loads {
		report(filepath.Base(model)+", serve, "+load.name, "texts/s", load.best, predicted, "sentiglot predict", load.best/predicted)
	}
}

func serveLone() {
	s, model := serve(), must(sentiglot.Open(context.Background(), "small"))
	defer s.stop()
	defer model.Close()
	var called, served, extra []float64
	for tweets := range slices.Chunk(every(4, texts("umsab/*.test")), 100) {
		for i := range tweets {
			called = append(called, seconds(func() { must(model.Predict(context.Background(), tweets[i:i+1])) }))
		}
		for _, tweet := range tweets {
			served = append(served, seconds(func() { s.mustSend(predictRequest(tweet)) }))
			extra = append(extra, served[len(served)-1]-called[len(served)-1])
		}
	}
	ms := func(times []float64, share float64) float64 {
		return 1000 * slices.Sorted(slices.Values(times))[int(share*float64(len(times)))]
	}
	fmt.Printf("small, serve, a lone request: median %.2f ms against %.2f in the library, 95th percentile %.2f against %.2f; median extra for a text %.2f\n",
		ms(served, 0.5), ms(called, 0.5), ms(served, 0.95), ms(called, 0.95), ms(extra, 0.5))
}

// overload sends unique texts for ten minutes, at twice the rate that the server
// answered in the second before, however slowly the replies come. The server has
// one core, which leaves another for the clients.
func overload() {
	tweets, s := texts("umsab/*.test"), serve("--threads", "1")
	defer s.stop()
	capacity := 1000 / s.seconds(slices.Repeat([]string{predictRequest(tweets[0])}, 1000))
	var mu sync.Mutex
	var requests sync.WaitGroup
	statuses, sent, answered := map[int]int{}, 0, 0
	for minute := 1; minute <= 10; minute++ {
		var slowest time.Duration
		var unhealthy int
		for range 60 {
			began, n := time.Now(), int(2*capacity)+1
			requests.Go(func() {
				status := s.send("GET /health HTTP/1.1\r\nHost: localhost\r\n\r\n")
				mu.Lock()
				defer mu.Unlock()
				if slowest = max(slowest, time.Since(began)); status != http.StatusOK {
					unhealthy++
				}
			})
			for i := range n {
				time.Sleep(time.Until(began.Add(time.Second * time.Duration(i+1) / time.Duration(n))))
				request := predictRequest(fmt.Sprint(tweets[sent%len(tweets)], " ", sent))
				sent++
				requests.Go(func() {
					status := s.send(request)
					mu.Lock()
					defer mu.Unlock()
					statuses[status]++
				})
			}
			mu.Lock()
			capacity, answered = float64(statuses[http.StatusOK]-answered)/time.Since(began).Seconds(), statuses[http.StatusOK]
			mu.Unlock()
		}
		status := must(os.ReadFile(fmt.Sprintf("/proc/%d/status", s.cmd.Process.Pid)))
		resident := must(strconv.Atoi(string(regexp.MustCompile(`VmRSS:\s*(\d+)`).FindSubmatch(status)[1]))) / 1024
		mu.Lock()
		fmt.Printf("minute %2d: %3d MB; statuses %v; /health failed %d times, and took at most %d ms\n", minute, resident, statuses, unhealthy, slowest.Milliseconds())
		mu.Unlock()
	}
	requests.Wait()
	fmt.Printf("of %d requests, %d were answered, %d got 429, and %d got neither\n",
		sent, statuses[http.StatusOK], statuses[http.StatusTooManyRequests], sent-statuses[http.StatusOK]-statuses[http.StatusTooManyRequests])
}
