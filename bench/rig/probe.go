package rig

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"time"
)

// Connections is how many connections the model and tool servers have accepted.
func (r *Rig) Connections() int { return int(r.accepted.Load()) }

// RedisInfo reads a numeric field of Redis's INFO.
func (r *Rig) RedisInfo(field string) (float64, error) {
	info, err := r.redis.Info(r.ctx).Bytes()
	if err != nil {
		return 0, err
	}
	return numberAfter(field+":", info)
}

// LoadCPU is the time used by this process, which has the callers and the mocks, and by Redis.
func (r *Rig) LoadCPU() (time.Duration, error) {
	used, err := (&Process{pid: os.Getpid()}).CPU()
	if err != nil || !r.Redis {
		return used, err
	}
	byRedis, err := r.redisProcess.CPU()
	return used + byRedis, err
}

// RedisKeys counts the keys in Redis.
func (r *Rig) RedisKeys() (float64, error) {
	keys, err := r.redis.DBSize(r.ctx).Result()
	return float64(keys), err
}

// Goroutines is the gateway's count of them.
func (r *Rig) Goroutines() (float64, error) { return r.metric("go_goroutines") }

// StoreBytes is what counts against --memory-store-bytes.
func (r *Rig) StoreBytes() (float64, error) { return r.metric("aura_memory_store_bytes") }

// FileBytes is the size of the file store's file.
func (r *Rig) FileBytes() (float64, error) {
	info, err := os.Stat(filepath.Join(r.dir, dataDir, "tasks.db"))
	if err != nil {
		return 0, err
	}
	return float64(info.Size()), nil
}

func (r *Rig) metric(name string) (float64, error) {
	metrics, err := r.fetch("/metrics")
	if err != nil {
		return 0, err
	}
	return numberAfter(name+" ", metrics)
}

// LiveHeap is the gateway's heap after a collection. It needs Pprof.
func (r *Rig) LiveHeap() (float64, error) {
	profile, err := r.Profile("heap?gc=1&debug=1")
	if err != nil {
		return 0, err
	}
	return numberAfter("# HeapAlloc = ", profile)
}

// Profile fetches a profile of the gateway, such as "heap" or "profile?seconds=3".
func (r *Rig) Profile(name string) ([]byte, error) { return r.fetch("/debug/pprof/" + name) }

func (r *Rig) fetch(path string) ([]byte, error) {
	request, err := http.NewRequestWithContext(r.ctx, http.MethodGet, "http://"+r.metricsAddress+path, nil)
	if err != nil {
		return nil, err
	}
	request.Close = true // an idle connection would be counted among the server's files
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("GET %s: %s", path, response.Status)
	}
	return io.ReadAll(response.Body)
}

func numberAfter(label string, text []byte) (float64, error) {
	match := regexp.MustCompile(`(?m)^` + regexp.QuoteMeta(label) + `(\S+)`).FindSubmatch(text)
	if match == nil {
		return 0, fmt.Errorf("no line starts with %q", label)
	}
	return strconv.ParseFloat(string(match[1]), 64)
}
