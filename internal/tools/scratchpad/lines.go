package scratchpad

import (
	"fmt"
	"strconv"
	"strings"
)

func head(c *call) (string, *problem) {
	return c.showLines(1, c.limit("lines", 50), 1)
}

func slice(c *call) (string, *problem) {
	start, end := c.position("start"), c.limit("end", unlimited)
	if end < start {
		c.reject("end", fmt.Sprintf("the last line wanted, %d or more", start))
	}
	return c.showLines(start, end, c.position("column"))
}

func read(c *call) (string, *problem) {
	if c.text != "" && len(c.text) <= c.maxBytes {
		return c.text, nil
	}
	return c.showLines(1, unlimited, 1)
}

func (c *call) showLines(start, end, column int) (string, *problem) {
	if c.invalid != nil {
		return "", c.invalid
	}
	text := view(c.text)
	total := countLines(text)
	switch {
	case total == 0:
		return whole("The file is empty"), nil
	case start > total:
		return "", outOfRange("start", start, total, "line")
	}
	end = min(end, total)
	shown, failure := fillPage(text[skipLines(text, start-1):], place{start, column}, end, c.room())
	if failure != nil {
		return "", failure
	}
	extent := fmt.Sprintf("Lines %d-%d of %d", start, shown.last, total)
	if shown.next.line > end {
		return shown.text + whole(extent), nil
	}
	next := fmt.Sprintf("Continue with slice(file, %s, end=%d)", shown.next.arguments("start"), end)
	return shown.text + c.tooLarge(extent, next, "Search with grep(file, pattern)"), nil
}

// place is a line's number and a byte in it, counted from 1.
type place struct{ line, column int }

// arguments writes the place as a model must send it.
func (p place) arguments(lineName string) string {
	if p.column > 1 {
		return fmt.Sprintf("%s=%d, column=%d", lineName, p.line, p.column)
	}
	return fmt.Sprintf("%s=%d", lineName, p.line)
}

// page is a run of numbered lines.
type page struct {
	text string
	last int
	next place
}

// fillPage numbers the lines of a text from a place up to line end, while there is room.
// Only a line too long for a page of its own is split.
func fillPage(text string, from place, end, room int) (page, *problem) {
	if length := len(lineAt(text, 0)); from.column > max(length, 1) {
		return page{}, outOfRange("column", from.column, length, "byte")
	}
	var out strings.Builder
	shown := page{next: from}
	for at := 0; shown.next.line <= end; {
		line := lineAt(text, at)
		skipped := runeStart(line, shown.next.column-1)
		label, rest := strconv.Itoa(shown.next.line)+":", line[skipped:]
		if skipped > 0 {
			label += ellipsis
		}
		if size := len(label) + len(rest) + 1; out.Len()+size > room {
			if part := prefix(rest, room-out.Len()-len(label)-len(ellipsis)-1); size > room && part != "" {
				out.WriteString(label + part + ellipsis + "\n")
				shown.last, shown.next.column = shown.next.line, skipped+len(part)+1
			}
			break
		}
		out.WriteString(label + rest + "\n")
		shown.last, shown.next = shown.next.line, place{shown.next.line + 1, 1}
		at += len(line) + 1
	}
	shown.text = out.String()
	return shown, nil
}
