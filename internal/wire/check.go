package wire

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"unicode/utf8"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/go-faster/jx"
)

var (
	errTooDeep = errors.New("too deep")
	errTooMany = errors.New("too many values")
)

// Bounds limit the shape of a document that is not trusted. Its size alone does not bound the memory
// that it decodes into: a tiny object becomes a map some sixty times as large.
type Bounds struct {
	Depth, Values int
}

// Accept verifies that a document is one JSON value, in UTF-8 and within the bounds. It returns the
// document without its byte-order mark, if it has one.
func (b Bounds) Accept(document []byte) ([]byte, error) {
	document = bytes.TrimPrefix(document, []byte("\uFEFF"))
	if !utf8.Valid(document) {
		return nil, a2a.NewError(a2a.ErrParseError, "the body is not UTF-8 text")
	}
	if err := b.Check(document); err != nil {
		return nil, err
	}
	if !jx.Valid(document) {
		return nil, Errorf(a2a.ErrParseError, "the body is not valid JSON%s", syntaxProblem(document))
	}
	return document, nil
}

// syntaxProblem asks the standard library, whose account is fit to show.
func syntaxProblem(document []byte) string {
	problem, found := errors.AsType[*json.SyntaxError](json.Unmarshal(document, new(json.RawMessage)))
	if !found {
		return ""
	}
	return fmt.Sprintf(": line %d, byte %d: %v", 1+bytes.Count(document[:max(0, problem.Offset-1)], []byte("\n")), problem.Offset, problem)
}

// Check refuses a document that passes the bounds.
func (b Bounds) Check(document []byte) error {
	brackets := bytes.Count(document, []byte("{")) + bytes.Count(document, []byte("["))
	if brackets <= b.Depth && brackets+bytes.Count(document, []byte(",")) < b.Values {
		return nil
	}
	values := b.Values
	switch err := skipWithin(jx.DecodeBytes(document), b.Depth, &values); {
	case errors.Is(err, errTooDeep):
		return Errorf(a2a.ErrInvalidRequest, "the JSON is nested deeper than %d levels", b.Depth)
	case errors.Is(err, errTooMany):
		return Errorf(a2a.ErrInvalidRequest, "the JSON holds more than %d values", b.Values)
	default:
		return nil
	}
}

// CountValues counts the values of a document that Accept has passed. It may count too many in a small one.
func CountValues(document []byte) int {
	const few = 256
	if most := 1 + bytes.Count(document, []byte("{")) + bytes.Count(document, []byte("[")) + bytes.Count(document, []byte(",")); most <= few {
		return most
	}
	left := math.MaxInt
	_ = skipWithin(jx.DecodeBytes(document), math.MaxInt, &left) // the document is valid
	return math.MaxInt - left
}

func skipWithin(d *jx.Decoder, levels int, values *int) error {
	*values--
	switch next := d.Next(); {
	case *values < 0:
		return errTooMany
	case next != jx.Object && next != jx.Array:
		return d.Skip()
	case levels == 0:
		return errTooDeep
	case next == jx.Array:
		return d.Arr(func(d *jx.Decoder) error { return skipWithin(d, levels-1, values) })
	default:
		return d.ObjBytes(func(d *jx.Decoder, _ []byte) error { return skipWithin(d, levels-1, values) })
	}
}
