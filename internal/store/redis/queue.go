package redis

import (
	"cmp"
	"container/heap"
)

// queue orders a lane's jobs so that tenants take turns, each getting about as many bytes as the others
// that are waiting. This is start-time fair queueing: a job's place is where its tenant's previous one
// ends, or the front if the tenant has none. A tenant's own jobs keep their order.
type queue struct {
	jobs jobHeap
	// front is the place of the job taken last, and ends is where each tenant's latest job ends.
	front    int64
	ends     map[string]int64
	arrivals int64
}

func (q *queue) add(j *job) {
	if q.ends == nil {
		q.ends = map[string]int64{}
	}
	q.arrivals++
	j.place, j.arrival = max(q.front, q.ends[j.tenant]), q.arrivals
	q.ends[j.tenant] = j.place + int64(j.bytes)
	heap.Push(&q.jobs, j)
}

// take removes the next jobs that fit in so many bytes, and at least one if there is any.
func (q *queue) take(room int) (taken []*job) {
	for len(q.jobs) > 0 && (taken == nil || q.jobs[0].bytes <= room) {
		j := heap.Pop(&q.jobs).(*job)
		taken, room, q.front = append(taken, j), room-j.bytes, j.place
	}
	if len(q.jobs) == 0 { // what a tenant used while nobody waited is not held against it
		clear(q.ends)
	}
	return taken
}

type jobHeap []*job

func (h jobHeap) Len() int { return len(h) }

func (h jobHeap) Less(i, j int) bool {
	return cmp.Or(h[i].place-h[j].place, h[i].arrival-h[j].arrival) < 0
}

func (h jobHeap) Swap(i, j int) { h[i], h[j] = h[j], h[i] }

func (h *jobHeap) Push(added any) { *h = append(*h, added.(*job)) }

func (h *jobHeap) Pop() any {
	last := len(*h) - 1
	j := (*h)[last]
	(*h)[last], *h = nil, (*h)[:last]
	return j
}
