package scratchpad

import (
	"fmt"
	"iter"
	"strings"

	"github.com/tidwall/gjson"
)

// maxOutlineDepth bounds max_depth, since each level is another pass over the file.
const maxOutlineDepth = 12

func schema(c *call) (string, *problem) {
	asked := min(c.limit("max_depth", 4), maxOutlineDepth)
	if c.invalid != nil {
		return "", c.invalid
	}
	o := outline{depth: asked, room: c.room()}
	advice := "Look inside with get_in or item_schema"
	switch root, format := parse(c.text); format {
	case formatJSON:
		o.addValue("$", root, 0, 1)
	case formatNDJSON:
		o.addValue("$", root, 0, 0)
	default:
		o.addSections(c.text)
		advice = "List headings with grep(file, '^#', context=0)"
	}
	if len(o.rows) == 0 {
		return "", notJSON("The file is neither valid JSON nor Markdown with headings.")
	}
	var out strings.Builder
	for _, row := range o.rows {
		if row.depth > o.depth {
			continue
		}
		if out.Len()+len(row.text) > o.room {
			return out.String() + c.tooLarge("Only the start of the top level fits", advice), nil
		}
		out.WriteString(row.text)
	}
	if o.depth < asked {
		return out.String() + c.tooLarge(fmt.Sprintf("Cut to max_depth=%d", o.depth), advice), nil
	}
	return out.String() + whole(fmt.Sprintf("To depth %d. L marks lines for slice", asked)), nil
}

// outline gathers rows, giving up its deepest level whenever they outgrow the room.
type outline struct {
	rows              []outlineRow
	depth, room, used int
	usedAt            [maxOutlineDepth + 1]int
}

type outlineRow struct {
	depth int
	text  string
}

// wants says whether a row at this depth could still be shown.
func (o *outline) wants(depth int) bool {
	return depth <= o.depth && o.used <= o.room
}

// add takes a row that covers the lines from first to last, or no known lines if first is 0.
func (o *outline) add(depth int, label string, first, last int) {
	text := strings.Repeat(" ", depth) + label
	if first > 0 {
		text += fmt.Sprintf(" L%d", first)
		if last > first {
			text += fmt.Sprintf("-%d", last)
		}
	}
	text += "\n"
	o.rows = append(o.rows, outlineRow{depth, text})
	o.usedAt[depth] += len(text)
	for o.used += len(text); o.used > o.room && o.depth > 1; o.depth-- {
		o.used -= o.usedAt[o.depth]
	}
}

// addValue outlines a value that the view starts on a line, or 0 if the view does not lay it out.
// An array's first item stands for the rest. It returns the line that follows the value.
func (o *outline) addValue(name string, value gjson.Result, depth, line int) int {
	next, childLine := 0, 0
	if line > 0 {
		next, childLine = line+height(value.Raw), line+1
	}
	inner := unwrap(value)
	label := name + ": " + summary(inner)
	if inner.Type != value.Type {
		label += " in a string"
	}
	o.add(depth, label, line, next-1)
	// A string wrapped too deep for the view to open has no lines inside it.
	if next == childLine {
		childLine = 0
	}
	for key, child := range children(inner) {
		if !o.wants(depth + 1) {
			break
		}
		if inner.IsArray() {
			o.addValue("0", child, depth+1, childLine)
			break
		}
		childLine = o.addValue(keyName(key.Str), child, depth+1, childLine)
	}
	return next
}

// addSections outlines Markdown. A section runs to the next heading of its level or a higher one.
func (o *outline) addSections(text string) {
	type section struct {
		heading
		depth, last int
	}
	var sections []section
	var open []int
	total := countLines(text)
	for h := range headings(text) {
		for len(open) > 0 && sections[open[len(open)-1]].level >= h.level {
			sections[open[len(open)-1]].last = h.line - 1
			open = open[:len(open)-1]
		}
		open = append(open, len(sections))
		sections = append(sections, section{h, len(open), total})
	}
	for _, s := range sections {
		if o.wants(s.depth) {
			o.add(s.depth, clip(s.text, 100), s.line, s.last)
		}
	}
}

type heading struct {
	text        string
	level, line int
}

// headings yields the lines that start with one to six # and a space, outside fenced code.
func headings(text string) iter.Seq[heading] {
	return func(yield func(heading) bool) {
		number, fence := 0, ""
		for line := range strings.Lines(text) {
			number++
			switch trimmed := strings.TrimLeft(line, " "); {
			case fence != "":
				if strings.HasPrefix(trimmed, fence) {
					fence = ""
				}
			case strings.HasPrefix(trimmed, "```"), strings.HasPrefix(trimmed, "~~~"):
				fence = trimmed[:len(trimmed)-len(strings.TrimLeft(trimmed, trimmed[:1]))]
			default:
				title := strings.TrimLeft(line, "#")
				level := len(line) - len(title)
				if level >= 1 && level <= 6 && strings.HasPrefix(title, " ") && !yield(heading{strings.TrimSpace(line), level, number}) {
					return
				}
			}
		}
	}
}

// isMarkdown wants a subheading, since a single # also starts comments in scripts, YAML and metrics.
func isMarkdown(text string) bool {
	for h := range headings(text) {
		if h.level > 1 {
			return true
		}
	}
	return false
}
