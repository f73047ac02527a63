package scratchpad

import (
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"unicode/utf8"
)

const (
	maxPatternBytes = 1000
	maxLiterals     = 32
)

// pattern is a regular expression, with what is known about where it can match.
type pattern struct {
	*regexp.Regexp
	// cost is the most steps that one byte of text can take.
	cost int
	// Every match holds one of the literals, if there are any. Searching for them is tens of times
	// faster than running the expression on each line.
	literals []string
	// folded says that the literals are in lower case, and match in any case.
	folded bool
}

func compile(source string) (*pattern, error) {
	tree, err := syntax.Parse(source, syntax.Perl)
	if err != nil {
		return nil, err
	}
	// A .* at either end selects the same lines, but hides where in a long line the match is.
	if tree.Op == syntax.OpConcat {
		for len(tree.Sub) > 1 && isDotStar(tree.Sub[0]) {
			tree.Sub = tree.Sub[1:]
		}
		for len(tree.Sub) > 1 && isDotStar(tree.Sub[len(tree.Sub)-1]) {
			tree.Sub = tree.Sub[:len(tree.Sub)-1]
		}
	}
	expression, err := regexp.Compile(tree.String())
	if err != nil {
		return nil, err
	}
	program, err := syntax.Compile(tree.Simplify())
	if err != nil {
		return nil, err
	}
	p := &pattern{Regexp: expression, cost: len(program.Inst)}
	if _, plain := expression.LiteralPrefix(); plain {
		p.cost = 1
	}
	p.literals = p.required(tree)
	if p.folded {
		for i, literal := range p.literals {
			p.literals[i] = lowerASCII(literal)
		}
	}
	return p, nil
}

func isDotStar(node *syntax.Regexp) bool {
	return node.Op == syntax.OpStar && (node.Sub[0].Op == syntax.OpAnyCharNotNL || node.Sub[0].Op == syntax.OpAnyChar)
}

// required returns strings of which any match of the node holds one, or nil if it knows none.
func (p *pattern) required(node *syntax.Regexp) []string {
	var literals []string
	switch node.Op {
	case syntax.OpLiteral:
		literal := string(node.Rune)
		if node.Flags&syntax.FoldCase != 0 {
			if utf8.RuneCountInString(literal) != len(literal) {
				return nil
			}
			p.folded = true
		}
		return []string{literal}
	case syntax.OpCapture, syntax.OpPlus, syntax.OpRepeat:
		if node.Op != syntax.OpRepeat || node.Min > 0 {
			return p.required(node.Sub[0])
		}
	case syntax.OpConcat:
		for _, part := range node.Sub {
			if found := p.required(part); shortest(found) > shortest(literals) {
				literals = found
			}
		}
	case syntax.OpAlternate:
		for _, choice := range node.Sub {
			found := p.required(choice)
			if found == nil || len(literals)+len(found) > maxLiterals {
				return nil
			}
			literals = append(literals, found...)
		}
	}
	return literals
}

func shortest(literals []string) int {
	if literals == nil {
		return 0
	}
	return len(slices.MinFunc(literals, func(a, b string) int { return len(a) - len(b) }))
}

// candidates returns a function that gives the first offset, from the one given, whose line may
// match, or the text's length. The offsets given must not decrease.
func (p *pattern) candidates(text string) func(from int) int {
	// The Kelvin sign and the long s are the only other runes that fold to ASCII letters.
	if p.literals == nil || p.folded && (strings.Contains(text, "\u212A") || strings.Contains(text, "\u017F")) {
		return func(from int) int { return from }
	}
	if p.folded {
		text = lowerASCII(text)
	}
	next := slices.Repeat([]int{-1}, len(p.literals))
	return func(from int) int {
		for i, literal := range p.literals {
			if next[i] < from {
				before, _, _ := strings.Cut(text[from:], literal)
				next[i] = from + len(before)
			}
		}
		return slices.Min(next)
	}
}

// lowerASCII keeps every offset, which strings.ToLower does not.
func lowerASCII(text string) string {
	lower := []byte(text)
	for i, letter := range lower {
		if letter-'A' < 26 {
			lower[i] = letter + 'a' - 'A'
		}
	}
	return string(lower)
}
