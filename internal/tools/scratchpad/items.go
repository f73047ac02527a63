package scratchpad

import (
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
)

const (
	maxFields   = 20
	maxKeyDepth = 4
)

// selection is the items of an array from first to last.
type selection struct {
	array              gjson.Result
	first, last, total int
}

// selectItems reads the path, offset and limit arguments.
func (c *call) selectItems() (selection, *problem) {
	path, offset, limit := c.path(), c.number("offset", 0, 0), c.limit("limit", unlimited)
	value, failure := c.valueAt(path)
	if failure != nil {
		return selection{}, failure
	}
	value = unwrap(value)
	if !value.IsArray() {
		return selection{}, newProblem("not_an_array", c.contents(path, value), "Give the path of an array: see schema(file)", "Read this value with get_in")
	}
	total := countChildren(value)
	if offset >= max(total, 1) {
		return selection{}, outOfRange("offset", offset, total, "item")
	}
	return selection{value, offset, min(offset+limit, total) - 1, total}, nil
}

func (s selection) items() iter.Seq2[int, gjson.Result] {
	return func(yield func(int, gjson.Result) bool) {
		for key, item := range children(s.array) {
			if index := int(key.Num); index > s.last || index >= s.first && !yield(index, unwrap(item)) {
				return
			}
		}
	}
}

// keyUse is the types and the number of the values seen at one path within the items.
type keyUse struct {
	path         string
	types        []string
	depth, count int
}

// keys tallies the items' keys and those of objects within them: the shallowest first, and then in
// the order first seen. Items that are not objects go under one name.
func (s selection) keys() []*keyUse {
	var uses []*keyUse
	byPath := map[string]*keyUse{}
	var tally func(path string, value gjson.Result, depth int)
	tally = func(path string, value gjson.Result, depth int) {
		use := byPath[path]
		if use == nil {
			use = &keyUse{path: path, depth: depth}
			byPath[path] = use
			uses = append(uses, use)
		}
		use.count++
		if kind := typeName(value); !slices.Contains(use.types, kind) {
			use.types = append(use.types, kind)
		}
		if depth < maxKeyDepth && value.IsObject() {
			for key, child := range children(value) {
				tally(path+"."+keyName(key.Str), child, depth+1)
			}
		}
	}
	for _, item := range s.items() {
		if !item.IsObject() {
			tally("(the item itself)", item, 1)
			continue
		}
		for key, value := range children(item) {
			tally(keyName(key.Str), value, 1)
		}
	}
	slices.SortStableFunc(uses, func(a, b *keyUse) int { return a.depth - b.depth })
	return uses
}

func itemSchema(c *call) (string, *problem) {
	s, failure := c.selectItems()
	if failure != nil {
		return "", failure
	}
	if s.total == 0 {
		return whole("The array is empty"), nil
	}
	var out strings.Builder
	uses, extent := s.keys(), offsets(s.first, s.last, s.total, "item")
	for i, use := range uses {
		row := fmt.Sprintf("%s: %s (%d)\n", use.path, strings.Join(use.types, "|"), use.count)
		if out.Len()+len(row) > c.room() {
			extent = fmt.Sprintf("%d of %s. %s", i, counted(len(uses), "key"), extent)
			return out.String() + c.tooLarge(extent, "Take fewer items with offset and limit", "Read one item with get_in"), nil
		}
		out.WriteString(row)
	}
	return out.String() + whole(extent), nil
}

func iterateOver(c *call) (string, *problem) {
	fields := c.list("fields")
	if len(fields) == 0 || len(fields) > maxFields {
		c.reject("fields", fmt.Sprintf("1 to %d names such as id,user.name; item_schema lists them", maxFields))
	}
	s, failure := c.selectItems()
	if failure != nil {
		return "", failure
	}
	if s.total == 0 {
		return whole("The array is empty"), nil
	}
	absent := s.absent(fields)
	if len(absent) == len(fields) {
		return "", s.noSuchFields()
	}

	// The heading and any one row fit together, so that each call moves on.
	var out strings.Builder
	out.WriteString(clip("index\t"+strings.Join(fields, "\t"), c.room()/4) + "\n")
	if len(absent) > 0 {
		out.WriteString(clip("No item has: "+strings.Join(absent, ", "), c.room()/6) + "\n")
	}
	cut := ""
	for index, item := range s.items() {
		cells, clipped := fieldCells(item, fields, c.room()/2)
		row := strconv.Itoa(index) + "\t" + cells + "\n"
		if out.Len()+len(row) > c.room() {
			extent := offsets(s.first, index-1, s.total, "item") + cut
			return out.String() + c.tooLarge(extent, fmt.Sprintf("Repeat with offset=%d", index), "Ask for fewer fields"), nil
		}
		if clipped {
			cut = ". Read values cut at … with get_in"
		}
		out.WriteString(row)
	}
	return out.String() + whole(offsets(s.first, s.last, s.total, "item")+cut), nil
}

// fieldCells writes an item's fields in at most room bytes, and says whether it had to cut any.
func fieldCells(item gjson.Result, fields []string, room int) (string, bool) {
	cells := make([]string, len(fields))
	for i, field := range fields {
		cells[i] = "-"
		if value, missed := lookUp(item, field); missed == nil {
			cells[i] = compact(value)
		}
	}
	if row := strings.Join(cells, "\t"); len(row) <= room {
		return row, false
	}
	for i, cell := range cells {
		cells[i] = clip(cell, room/len(cells)-1)
	}
	return strings.Join(cells, "\t"), true
}

// absent returns the fields that no item has.
func (s selection) absent(fields []string) []string {
	absent := slices.Clone(fields)
	for _, item := range s.items() {
		absent = slices.DeleteFunc(absent, func(field string) bool {
			_, missed := lookUp(item, field)
			return missed == nil
		})
		if len(absent) == 0 {
			break
		}
	}
	return absent
}

func (s selection) noSuchFields() *problem {
	uses := s.keys()
	var names []string
	for _, use := range uses[:min(len(uses), 100)] {
		names = append(names, use.path)
	}
	return newProblem("key_not_found", fmt.Sprintf("No item has any of those fields. They have %s: %s", counted(len(uses), "key"), strings.Join(names, ", ")),
		"Name fields from the item down, such as id,user.name", "Read whole items with get_in")
}
