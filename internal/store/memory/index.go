package memory

import (
	"slices"
	"sort"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/tidwall/btree"
)

// position is a task's place in a list. It holds no pointer, so the collector skips the trees.
type position struct {
	at int64
	id taskID
	// agent is an agentTag, and no part of the order.
	agent uint64
}

func (p position) less(other position) bool {
	return p.at < other.at || p.at == other.at && p.id.less(other.id)
}

// Most callers and conversations have few tasks, and trees would cost more than the tasks do.
const treesAbove = 16

// index orders tasks for lists. It has one counted tree for each state seen, and a list of every
// state merges them, which spares each write a second tree.
type index struct {
	// few holds the tasks, in no order, until there are trees.
	few   []*entry
	trees forest
}

type forest []stateIndex

type stateIndex struct {
	state a2a.TaskState
	tree  *btree.BTreeG[position]
	// hint remembers the last path, as nearly every insertion is at the newest end.
	hint btree.PathHint
}

func (x *index) add(e *entry) {
	if x.trees != nil {
		x.trees.add(e)
		return
	}
	x.few = append(x.few, e)
	if len(x.few) > treesAbove {
		x.few, x.trees = nil, x.ordered()
	}
}

func (x *index) remove(e *entry) {
	if part := x.trees.of(e.State); part != nil {
		part.tree.Delete(e.position())
	} else if i := slices.Index(x.few, e); i >= 0 {
		x.few = slices.Delete(x.few, i, i+1)
	}
}

// ordered returns the trees, built for the occasion if there are few tasks.
func (x index) ordered() forest {
	trees := x.trees
	for _, e := range x.few {
		trees.add(e)
	}
	return trees
}

func (f forest) of(state a2a.TaskState) *stateIndex {
	for i := range f {
		if f[i].state == state {
			return &f[i]
		}
	}
	return nil
}

func (f *forest) add(e *entry) {
	part := f.of(e.State)
	if part == nil {
		*f = append(*f, stateIndex{state: e.State, tree: btree.NewBTreeGOptions(position.less, btree.Options{NoLocks: true})})
		part = f.of(e.State)
	}
	part.tree.SetHint(e.position(), &part.hint)
}

// newest returns up to limit positions that come before the given one and are not older than
// since, newest first, and how many there are from since on. An empty state means all.
func (f forest) newest(state a2a.TaskState, since int64, before position, limit int) (found []position, total int) {
	for _, part := range f {
		if state != "" && part.state != state {
			continue
		}
		matching := part.countSince(since)
		total += matching
		run := make([]position, 0, min(limit, matching))
		part.tree.Descend(before, func(p position) bool {
			if p.at >= since && p.less(before) {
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
