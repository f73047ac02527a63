package memory

import (
	"sort"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/tidwall/btree"
)

// position is a task's place in a list. It holds no pointer, so the collector skips the trees.
type position struct {
	at int64
	id taskID
}

func (p position) less(other position) bool {
	return p.at < other.at || p.at == other.at && p.id.less(other.id)
}

// index has one counted tree for each state seen. A list of every state merges them, which
// spares each write a second tree.
type index []stateIndex

type stateIndex struct {
	state a2a.TaskState
	tree  *btree.BTreeG[position]
	// hint remembers the last path, as nearly every insertion is at the newest end.
	hint btree.PathHint
}

func (x index) of(state a2a.TaskState) *stateIndex {
	for i := range x {
		if x[i].state == state {
			return &x[i]
		}
	}
	return nil
}

func (x *index) add(e *entry) {
	part := x.of(e.state)
	if part == nil {
		*x = append(*x, stateIndex{state: e.state, tree: btree.NewBTreeGOptions(position.less, btree.Options{NoLocks: true})})
		part = x.of(e.state)
	}
	part.tree.SetHint(e.position(), &part.hint)
}

func (x index) remove(e *entry) {
	if part := x.of(e.state); part != nil {
		part.tree.Delete(e.position())
	}
}

// newest returns up to limit positions that come before the given one and are not older than
// since, newest first, and how many there are from since on. An empty state means all.
func (x index) newest(state a2a.TaskState, since int64, before position, limit int) (found []position, total int) {
	for _, part := range x {
		if state != "" && part.state != state {
			continue
		}
		matching := part.countSince(since)
		total += matching
		run := make([]position, 0, min(limit, matching))
		part.tree.Descend(before, func(p position) bool {
			if p.at >= since && p != before {
				run = append(run, p)
			}
			return p.at >= since && len(run) < limit
		})
		found = mergeNewest(found, run, limit)
	}
	return found, total
}

func (part *stateIndex) countSince(since int64) int {
	size := part.tree.Len()
	if oldest, ok := part.tree.Min(); !ok || oldest.at >= since {
		return size
	}
	return size - sort.Search(size, func(rank int) bool {
		p, _ := part.tree.GetAt(rank)
		return p.at >= since
	})
}

func mergeNewest(a, b []position, limit int) []position {
	if len(a) == 0 {
		return b
	}
	merged := make([]position, 0, min(limit, len(a)+len(b)))
	for len(merged) < cap(merged) {
		if len(a) == 0 || len(b) > 0 && a[0].less(b[0]) {
			a, b = b, a
		}
		merged, a = append(merged, a[0]), a[1:]
	}
	return merged
}
