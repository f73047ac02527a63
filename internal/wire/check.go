package wire

import (
	"bytes"
	"errors"
	"unicode/utf8"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/go-faster/jx"
)

var errTooDeep = errors.New("too deep")

// Check verifies that an untrusted document is one JSON value, in UTF-8 and nested no deeper than
// maxDepth. It returns the document without its byte-order mark, if it has one.
func Check(document []byte, maxDepth int) ([]byte, error) {
	document = bytes.TrimPrefix(document, []byte("\uFEFF"))
	if !utf8.Valid(document) {
		return nil, a2a.NewError(a2a.ErrParseError, "the body is not UTF-8 text")
	}
	if err := CheckDepth(document, maxDepth); err != nil {
		return nil, err
	}
	if !jx.Valid(document) {
		return nil, a2a.NewError(a2a.ErrParseError, "the body is not valid JSON")
	}
	return document, nil
}

// CheckDepth refuses a document that is nested deeper than maxDepth.
func CheckDepth(document []byte, maxDepth int) error {
	brackets := bytes.Count(document, []byte("{")) + bytes.Count(document, []byte("["))
	if brackets > maxDepth && errors.Is(skipWithin(jx.DecodeBytes(document), maxDepth), errTooDeep) {
		return Errorf(a2a.ErrInvalidRequest, "the JSON is nested deeper than %d levels", maxDepth)
	}
	return nil
}

func skipWithin(d *jx.Decoder, levels int) error {
	next := d.Next()
	switch {
	case next != jx.Object && next != jx.Array:
		return d.Skip()
	case levels == 0:
		return errTooDeep
	case next == jx.Array:
		return d.Arr(func(d *jx.Decoder) error { return skipWithin(d, levels-1) })
	default:
		return d.ObjBytes(func(d *jx.Decoder, _ []byte) error { return skipWithin(d, levels-1) })
	}
}
