package main

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync/atomic"
	"time"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/aura-gateway/aura/bench/load"
	"github.com/aura-gateway/aura/internal/config"
)

const (
	overloadTurn  = 10 * time.Second
	overloadWords = 10
	overloadTime  = 3 * overloadTurn
)

func overload(s *session) (string, error) {
	defaults, err := config.LoadSettings(nil, true)
	if err != nil {
		return "", err
	}
	limit := defaults.Limits.RunningTurns
	capacity := float64(limit) / overloadTurn.Seconds()
	prompt := words(overloadWords)
	accepted := make([][]string, len(s.pool))
	var refused atomic.Int64
	offered, err := s.pool.AtRate(5*capacity, overloadTime, func(i int, client load.Client) error {
		reply, err := client.Do(load.Call{Op: load.Start, Prompt: prompt})
		if refusal, ok := errors.AsType[*load.Refusal](err); ok && refusal.Status == http.StatusTooManyRequests {
			refused.Add(1)
			if refusal.RetryAfter == "" {
				return errors.New("a 429 has no Retry-After")
			}
			return nil
		}
		if err == nil {
			accepted[i] = append(accepted[i], reply.Task)
		}
		return err
	})
	if err != nil {
		return "", err
	}
	if wanted := 5 * capacity * overloadTime.Seconds(); float64(offered) < 0.9*wanted || refused.Load() == 0 {
		return "", fmt.Errorf("%d sends were offered, of %.0f wanted, and %d refused", offered, wanted, refused.Load())
	}

	tasks := slices.Concat(accepted...)
	for _, task := range tasks {
		call := load.Call{Op: load.Get, Task: task, Prompt: prompt}
		if _, err := s.await("an accepted task to finish", func() (bool, error) {
			reply, err := s.pool[0].Do(call)
			if err != nil || reply.State == a2a.TaskStateWorking {
				return false, err
			}
			return true, reply.Check(call)
		}); err != nil {
			return "", err
		}
	}
	page, err := s.pool[0].Do(load.Call{Op: load.List})
	if err != nil {
		return "", err
	}
	if page.Total != len(tasks) {
		return "", fmt.Errorf("%d sends were accepted, but there are %d tasks", len(tasks), page.Total)
	}

	full, err := s.dial(limit)
	if err == nil {
		err = full.Once(checked(load.Call{Op: load.Send, Prompt: prompt}))
	}
	return fmt.Sprintf("%d offered, %d refused with 429, all %d accepted were completed; then %d at once succeeded", offered, refused.Load(), len(tasks), limit), err
}
