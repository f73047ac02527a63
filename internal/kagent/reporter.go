package kagent

import (
	"bytes"
	"context"
	"fmt"
	"hash/maphash"
	"log/slog"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/aura-gateway/aura/internal/task"
	"github.com/aura-gateway/aura/internal/turn"
	"github.com/aura-gateway/aura/internal/wire"
)

const (
	lanes         = 8
	laneDepth     = 256
	reportTries   = 3
	reportTimeout = 5 * time.Second
)

// Reporter posts each task to kagent's controller when a turn starts and when it ends. It is a best
// effort: no turn waits for it, and reports that pile up are dropped.
type Reporter struct {
	url, tokenFile, agentName string
	// open says that the server has no credentials, so every caller is trusted to name its user.
	open   bool
	client *http.Client
	logger *slog.Logger

	// A task always takes the same lane, which keeps its reports in order.
	seed  maphash.Seed
	mu    sync.Mutex
	lanes [lanes][]report
	// idle is closed, if it is set, when the last lane empties.
	idle    chan struct{}
	pending int
}

type report struct {
	log  *task.Log
	user string
}

// NewReporter reports to the controller at a URL, as the agent that kagent's variables name.
func NewReporter(controllerURL, tokenFile string, open bool, client *http.Client, logger *slog.Logger) *Reporter {
	return &Reporter{
		url: strings.TrimRight(controllerURL, "/") + "/api/tasks", tokenFile: tokenFile, open: open, client: client, logger: logger, seed: maphash.MakeSeed(),
		agentName: strings.ReplaceAll(os.Getenv("KAGENT_NAMESPACE")+"__NS__"+os.Getenv("KAGENT_NAME"), "-", "_"),
	}
}

// TurnStarted implements turn.Observer. A chat that is reloaded mid-turn resubscribes to what it finds.
func (r *Reporter) TurnStarted(ctx context.Context, started *turn.Report) context.Context {
	if !started.TakenOver {
		r.enqueue(started)
	}
	return ctx
}

// TurnEnded implements turn.Observer.
func (r *Reporter) TurnEnded(_ context.Context, ended *turn.Report) {
	if ended.Ending != turn.HandedOver && ended.Ending != turn.Lost {
		r.enqueue(ended)
	}
}

func (r *Reporter) enqueue(about *turn.Report) {
	request := about.Request
	if request.Unattended || request.Parent != nil { // a chat completion or a child belongs to no session of kagent's
		return
	}
	next := report{log: about.Log(), user: request.User}
	if next.user == "" && r.open {
		next.user = request.Header.Get("X-User-Id")
	}
	lane := maphash.String(r.seed, string(request.ID)) % lanes
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.lanes[lane]) >= laneDepth {
		r.logger.Warn("a task was not reported to kagent, which is too far behind", "task", request.ID)
		return
	}
	r.pending++
	r.lanes[lane] = append(r.lanes[lane], next)
	if len(r.lanes[lane]) == 1 {
		go r.work(lane, next)
	}
}

// work sends a lane's reports until it is empty. The one being sent stays at its head.
func (r *Reporter) work(lane uint64, next report) {
	for more := true; more; {
		w := wire.Writer{Dialect: wire.V03}
		w.Task(withHistory(next.log))
		_, err := backoff.Retry(context.Background(), func() (struct{}, error) { return struct{}{}, r.post(w.Buf, next.user) }, backoff.WithMaxTries(reportTries))
		if err != nil {
			r.logger.Warn("a task was not reported to kagent", "task", next.log.Info().TaskID, "error", err)
		}
		r.mu.Lock()
		r.lanes[lane] = slices.Delete(r.lanes[lane], 0, 1)
		more = len(r.lanes[lane]) > 0
		if more {
			next = r.lanes[lane][0]
		}
		r.pending--
		if r.pending == 0 && r.idle != nil {
			close(r.idle)
			r.idle = nil
		}
		r.mu.Unlock()
	}
}

func (r *Reporter) post(body []byte, user string) error {
	ctx, cancel := context.WithTimeout(context.Background(), reportTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, r.url, bytes.NewReader(body))
	if err != nil {
		return backoff.Permanent(err)
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("X-Agent-Name", r.agentName)
	if user != "" {
		request.Header.Set("X-User-Id", user)
	}
	// The kubelet replaces the token within the hour. A controller with no authentication needs none.
	if token, err := os.ReadFile(r.tokenFile); err == nil {
		request.Header.Set("Authorization", "Bearer "+strings.TrimSpace(string(token)))
	}
	response, err := r.client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode/100 != 2 {
		return fmt.Errorf("status %d", response.StatusCode)
	}
	return nil
}

// Flush waits until the reports so far are sent, or ctx ends.
func (r *Reporter) Flush(ctx context.Context) {
	idle := make(chan struct{})
	r.mu.Lock()
	r.idle = idle
	if r.pending == 0 {
		close(idle)
		r.idle = nil
	}
	r.mu.Unlock()
	select {
	case <-idle:
	case <-ctx.Done():
	}
}
