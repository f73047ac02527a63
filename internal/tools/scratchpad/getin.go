package scratchpad

import (
	"fmt"
	"strings"

	"github.com/tidwall/gjson"
)

func getIn(c *call) (string, *problem) {
	from, limit := place{c.number("offset", 0, 0), c.position("column")}, c.limit("limit", unlimited)
	value, failure := c.valueAt(c.path())
	if failure != nil {
		return "", failure
	}
	if from == (place{0, 1}) && limit == unlimited {
		if text := plain(value); len(text) <= c.maxBytes {
			return text, nil
		}
	}

	value = unwrap(value)
	text, noun, advice := "", "line", "Use a longer path: see schema(file)"
	switch {
	case value.IsArray():
		text, noun, advice = itemLines(value), "item", "Pick fields with iterate_over"
	case value.IsObject():
		text = layOut(value.Raw)
	default:
		text, advice = plain(value), "Search with grep(file, pattern)"
	}
	total := countLines(text)
	switch {
	case total == 0:
		return "[]", nil
	case from.line >= total:
		return "", outOfRange("offset", from.line, total, noun)
	}
	end := min(from.line+limit, total) - 1
	shown, failure := fillPage(text[skipLines(text, from.line):], from, end, c.room())
	if failure != nil {
		return "", failure
	}
	extent := offsets(from.line, shown.last, total, noun)
	if shown.next.line > end {
		return shown.text + whole(extent), nil
	}
	return shown.text + c.tooLarge(extent, "Repeat with "+shown.next.arguments("offset"), advice), nil
}

// plain writes a string as its text, and any other value as JSON. It is never empty.
func plain(value gjson.Result) string {
	if text := clean(value.Str); text != "" {
		return text
	}
	return compact(value)
}

// itemLines writes an array with an item on each line, so that a line's offset is its item's index.
func itemLines(array gjson.Result) string {
	var out strings.Builder
	out.Grow(len(array.Raw))
	for _, item := range children(gjson.Parse(compact(array))) {
		out.WriteString(item.Raw)
		out.WriteByte('\n')
	}
	return out.String()
}

func offsets(first, last, total int, noun string) string {
	return fmt.Sprintf("Offsets %d-%d of %s", first, last, counted(total, noun))
}
