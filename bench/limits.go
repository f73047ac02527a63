package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/aura-gateway/aura/bench/load"
)

const bodyLimit = 4 << 20

func sendBody(messageID, fields, parts string) string {
	return `{"configuration":{},"message":{"role":"ROLE_USER","messageId":"` + messageID + `",` + fields + `"parts":[` + parts + `]}}`
}

const smallPart = `{"text":"hello"}`

// limits give, for each default limit, a REST body of any size by that measure.
var limits = []struct {
	name    string
	limit   int
	refusal int
	body    func(size int) string
}{
	{"body bytes", bodyLimit, http.StatusRequestEntityTooLarge, func(n int) string {
		return sendBody("m", "", `{"text":"`+strings.Repeat("x", n-len(sendBody("m", "", `{"text":""}`)))+`"}`)
	}},
	{"JSON depth", 128, http.StatusBadRequest, func(n int) string {
		n -= 2 // the request and the message
		return sendBody("m", `"metadata":`+strings.Repeat(`{"a":`, n)+"1"+strings.Repeat("}", n)+",", smallPart)
	}},
	{"JSON values", 100_000, http.StatusBadRequest, func(n int) string {
		n -= 10 // those of the smallest send, its metadata and the array
		return sendBody("m", `"metadata":{"a":[{}`+strings.Repeat(",{}", n-1)+"]},", smallPart)
	}},
	{"parts", 256, http.StatusBadRequest, func(n int) string {
		return sendBody("m", "", strings.Join(slices.Repeat([]string{smallPart}, n), ","))
	}},
	{"messageId bytes", 256, http.StatusBadRequest, func(n int) string { return sendBody(strings.Repeat("m", n), "", smallPart) }},
	{"contextId bytes", 256, http.StatusBadRequest, func(n int) string {
		return sendBody("m", `"contextId":"`+strings.Repeat("c", n)+`",`, smallPart)
	}},
}

func bodyLimits(s *session) (string, error) {
	const atOnce = 200
	client := &http.Client{Transport: &http.Transport{}, Timeout: load.Patience}
	defer client.CloseIdleConnections()
	var shed atomic.Int64
	post := func(body string, status int) error {
		for start := time.Now(); time.Since(start) < load.Patience; time.Sleep(rand.N(2 * time.Second)) {
			response, err := client.Post("http://"+s.Address+"/a2a/v1/message:send", "application/json", strings.NewReader(body))
			if err != nil {
				return err
			}
			if refused, err := checkStatus(response, status); !refused {
				return err
			}
			shed.Add(1)
		}
		return errors.New("every retry got 429")
	}
	var names []string
	for _, l := range limits {
		for size, status := range map[int]int{l.limit: http.StatusOK, l.limit + 1: l.refusal} {
			var senders errgroup.Group
			body := l.body(size)
			for range atOnce {
				senders.Go(func() error { return post(body, status) })
			}
			if err := senders.Wait(); err != nil {
				return "", fmt.Errorf("%d %s: %w", size, l.name, err)
			}
		}
		names = append(names, fmt.Sprintf("%d %s", l.limit, l.name))
	}
	return fmt.Sprintf("%s: %d at once were answered at the limit and refused one past it, after %d retries on 429",
		strings.Join(names, ", "), atOnce, shed.Load()), nil
}

// checkStatus reads a reply, which must have that status unless the request was shed.
func checkStatus(response *http.Response, status int) (shed bool, err error) {
	defer response.Body.Close()
	reply, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode == http.StatusTooManyRequests {
		return err == nil, err
	}
	completed := bytes.Contains(reply, []byte(`"TASK_STATE_COMPLETED"`))
	if response.StatusCode != status || completed != (status == http.StatusOK) {
		return false, fmt.Errorf("wanted %d, got %s: %.400s", status, response.Status, reply)
	}
	return false, nil
}
