package scratchpad

import (
	"fmt"
	"regexp"
	"strings"
)

const (
	// longLine is the length beyond which grep shows windows of a line.
	longLine    = 1000
	windowBytes = 300
	// maxLineMatches bounds the matches sought in a long line, since each search may read all of it.
	maxLineMatches = 20
	// A search may take freeSteps, and stepsPerByte more for each byte of the file.
	freeSteps    = 1 << 26
	stepsPerByte = 128
)

func grep(c *call) (string, *problem) {
	source, context := c.word("pattern"), c.number("context", 3, 0)
	from := place{c.position("start"), c.position("column")}
	if source == "" || len(source) > maxPatternBytes {
		c.reject("pattern", fmt.Sprintf("a regular expression of 1 to %d bytes", maxPatternBytes))
	}
	if c.invalid != nil {
		return "", c.invalid
	}
	text := view(c.text)
	total := countLines(text)
	if from.line > max(total, 1) {
		return "", outOfRange("start", from.line, total, "line")
	}

	found, failure := find(text, source, from, c.room())
	manner := ""
	// Models often leave the brackets of a phrase such as items[0] unescaped.
	if literal := regexp.QuoteMeta(source); found.lines == 0 && literal != source && strings.Contains(text, source) {
		found, failure = find(text, literal, from, c.room())
		manner = " as plain text"
	}
	switch {
	case failure != nil:
		return "", failure
	case found.lines == 0:
		return whole(fmt.Sprintf("No match in lines %d-%d. Begin a pattern with (?i) to ignore case", min(from.line, total), total)), nil
	}

	// Matches come first: context gets the room that they leave.
	given := context
	body := found.render(given)
	for len(body) > found.room && given > 0 {
		given = min(given*2/3, found.room)
		body = found.render(given)
	}
	extent := fmt.Sprintf("%s matched%s", counted(found.lines, "line"), manner)
	if given < context {
		extent += fmt.Sprintf("; context cut to %d", given)
	}
	if found.next.line == 0 {
		return body + whole(extent), nil
	}
	return body + c.tooLarge(extent, "Repeat with "+found.next.arguments("start"), "Narrow the pattern"), nil
}

// search gathers the matches that fit in a result, and counts the rest.
type search struct {
	text       string
	room, used int
	hits       []hit
	lines      int
	// next is the first match left out, if any was.
	next place
}

// hit is a matching line: its number, its offsets, and the rows that show it.
type hit struct {
	line, start, end int
	rows             string
}

func find(text, source string, from place, room int) (search, *problem) {
	s := search{text: text, room: room}
	p, err := compile(source)
	if err != nil {
		return s, newProblem("invalid_pattern", "The pattern does not occur as plain text, and is not valid: "+err.Error(),
			"Use RE2 syntax, which has no lookaround or backreferences", `Put \ before a literal ( [ { * + ?`)
	}
	steps := freeSteps + stepsPerByte*int64(len(text))
	candidate := p.candidates(text)
	for at, number := skipLines(text, from.line-1), from.line; at < len(text); number++ {
		possible := candidate(at)
		if possible == len(text) {
			break
		}
		start := lineStart(text, possible)
		number += strings.Count(text[at:start], "\n")
		line, skipped := lineAt(text, start), 0
		if number == from.line {
			skipped = runeStart(line, from.column-1)
		}
		steps -= int64(p.cost) * int64(len(line)-skipped)
		if steps < 0 {
			return s, newProblem("pattern_too_costly", "The pattern is too complex for a file of this size.",
				"Drop counted repeats such as .{0,200}: grep already shows the text around a match", "Search for a plain word")
		}
		s.examine(p, hit{line: number, start: start, end: start + len(line)}, skipped)
		at = start + len(line) + 1
	}
	return s, nil
}

// examine counts a line if it matches after the skipped bytes, and keeps as much of it as fits.
func (s *search) examine(p *pattern, h hit, skipped int) {
	line := s.text[h.start:h.end]
	if full := s.next.line > 0; full || len(line) <= min(longLine, s.room-20) {
		if p.MatchString(line[skipped:]) {
			s.lines++
			if !full && s.add(&h, fmt.Sprintf("%d:%s\n", h.line, line), 0) {
				s.hits = append(s.hits, h)
			}
		}
		return
	}

	matches := p.FindAllStringIndex(line[skipped:], maxLineMatches+1)
	if matches != nil {
		s.lines++
	}
	width, shownTo := min(windowBytes, s.room/2), -1
	for i, match := range matches {
		start, end := skipped+match[0], skipped+match[1]
		if i == maxLineMatches {
			s.next = place{h.line, start + 1}
			break
		}
		if end <= shownTo {
			continue
		}
		focus := start
		if end-start > width {
			focus += p.candidates(line[start:end])(0)
		}
		left := runeStart(line, focus-width/3)
		shownTo = runeStart(line, left+width)
		if !s.add(&h, window(h.line, line, left, shownTo), start) {
			break
		}
	}
	if h.rows != "" {
		s.hits = append(s.hits, h)
	}
}

func window(number int, line string, left, right int) string {
	part := line[left:right]
	if left > 0 {
		part = ellipsis + part
	}
	if right < len(line) {
		part += ellipsis
	}
	return fmt.Sprintf("%d:(column %d) %s\n", number, left+1, part)
}

// add gives a hit the row for a match at an offset in its line, or ends the result before that match.
func (s *search) add(h *hit, row string, offset int) bool {
	if s.used+len(row) > s.room {
		s.next = place{h.line, offset + 1}
		return false
	}
	s.used += len(row)
	h.rows += row
	return true
}

// render writes the hits with lines of context. It gives up once it has overrun the room.
func (s *search) render(context int) string {
	var out strings.Builder
	// The first line not yet written is at this offset and has this number.
	at, number := 0, 1
	writeUntil := func(end, lastLine int) {
		for ; at < end && number <= lastLine && out.Len() <= s.room; number++ {
			line := lineAt(s.text, at)
			fmt.Fprintf(&out, "%d-%s\n", number, clip(line, windowBytes))
			at += len(line) + 1
		}
	}
	for i, h := range s.hits {
		if first := h.line - context; first > number {
			at, number = h.start, first
			for range context {
				at = lineStart(s.text, at-1)
			}
		}
		writeUntil(h.start, h.line)
		out.WriteString(h.rows)
		if out.Len() > s.room {
			break
		}
		at, number = h.end+1, h.line+1
		last := h.line + context
		if i+1 < len(s.hits) {
			last = min(last, s.hits[i+1].line-1)
		} else if s.next.line > 0 {
			last = min(last, s.next.line-1)
		}
		writeUntil(len(s.text), last)
	}
	return out.String()
}
