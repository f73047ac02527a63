package mcp

import (
	"bytes"
	"errors"
	"hash/maphash"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/go-faster/jx"
)

// A server should send a structured result as content too, and each SDK has its own way to do so. These
// functions find what the content has said already. They compare hashes, since a tree of a large
// document takes many times its size in memory.

var (
	hashSeed     = maphash.MakeSeed()
	errDifferent = errors.New("the values differ")
)

// repeats reports whether the content says all that a structured result does. That may be wrapped in an
// object of one member: "result" in the Python SDK, and "content" in the reference servers.
func (r *resultReader) repeats(structured []byte) bool {
	if len(r.blocks) == 0 {
		return false
	}
	inner := onlyMember(structured)
	return inner != nil && r.isContent(inner) || r.isContent(structured)
}

// isContent reports whether a value is one of the blocks, all their text, or a list with an item for each.
func (r *resultReader) isContent(value []byte) bool {
	return r.isOneOf(r.blocks, value) || r.listsBlocks(value) || len(r.blocks) > 1 && r.isOneOf(r.joined(), value)
}

func (r *resultReader) joined() []block {
	texts := make([]string, len(r.blocks))
	for i, b := range r.blocks {
		texts[i] = b.text
	}
	return []block{{text: strings.Join(texts, "\n")}}
}

func (r *resultReader) listsBlocks(value []byte) bool {
	rest := r.blocks
	err := jx.DecodeBytes(value).Arr(func(d *jx.Decoder) error {
		item, err := d.Raw()
		if err != nil || len(rest) == 0 || !r.isOneOf(rest[:1], item) && !r.copies(rest[0], item) {
			return errDifferent
		}
		rest = rest[1:]
		return nil
	})
	return err == nil && len(rest) == 0
}

// copies reports whether a value is the block itself, as the content has it.
func (r *resultReader) copies(b block, value []byte) bool {
	other, err := r.decodeBlock(jx.DecodeBytes(value))
	return err == nil && other.known && other.text == b.text && bytes.Equal(other.binary, b.binary)
}

// isOneOf reports whether some block's text is the value, or its JSON.
func (r *resultReader) isOneOf(blocks []block, value []byte) bool {
	if slices.ContainsFunc(blocks, func(b block) bool { return b.text == string(value) }) {
		return true
	}
	if d := jx.DecodeBytes(value); d.Next() == jx.String {
		text, _ := r.unescape(d) // the value has been scanned once already
		if slices.ContainsFunc(blocks, func(b block) bool { return b.text == string(text) }) {
			return true
		}
	}
	wanted, err := r.hash(jx.DecodeBytes(value))
	return err == nil && slices.ContainsFunc(blocks, func(b block) bool {
		d := jx.DecodeStr(strings.TrimSpace(b.text))
		sum, err := r.hash(d)
		return err == nil && sum == wanted && errors.Is(d.Skip(), io.EOF)
	})
}

// onlyMember is nil unless the value is an object of one member.
func onlyMember(value []byte) (member []byte) {
	err := jx.DecodeBytes(value).ObjBytes(func(d *jx.Decoder, _ []byte) (err error) {
		if member != nil {
			return errDifferent
		}
		d.Next() // so that the member starts after any white space
		member, err = d.Raw()
		return err
	})
	if err != nil {
		return nil
	}
	return member
}

// hash is the same for two values that differ only in spacing, escapes, the order of members or the
// spelling of a short number.
func (r *resultReader) hash(d *jx.Decoder) (sum uint64, err error) {
	mix := func(a, b uint64) uint64 { return maphash.Comparable(hashSeed, [2]uint64{a, b}) }
	kind := d.Next()
	switch kind {
	case jx.Object:
		err = d.ObjBytes(func(d *jx.Decoder, key []byte) error {
			name := maphash.Bytes(hashSeed, key)
			value, err := r.hash(d)
			sum += mix(name, value)
			return err
		})
	case jx.Array:
		err = d.Arr(func(d *jx.Decoder) error {
			item, err := r.hash(d)
			sum = mix(sum, item)
			return err
		})
	case jx.String:
		var text []byte
		text, err = r.unescape(d)
		sum = maphash.Bytes(hashSeed, text)
	default:
		var raw []byte
		raw, err = d.Raw()
		sum = maphash.Bytes(hashSeed, raw)
		const exactDigits = 15 // a float64 would take two longer numbers for the same
		if kind == jx.Number && len(raw) <= exactDigits {
			number, _ := strconv.ParseFloat(string(raw), 64)
			sum = maphash.Comparable(hashSeed, number)
		}
	}
	return mix(uint64(kind), sum), err
}

// withoutRepeats writes a structured result compactly, with a mark for each long string that is in the content.
// It fails only by passing the limit.
func (r *resultReader) withoutRepeats(structured []byte) (string, error) {
	const shortestRepeat = 200
	given := map[uint64]bool{}
	for _, b := range r.blocks {
		given[maphash.String(hashSeed, b.text)], given[maphash.Bytes(hashSeed, b.binary)] = true, true
	}
	var (
		out       jx.Encoder
		copyValue func(d *jx.Decoder) error
	)
	copyValue = func(d *jx.Decoder) error {
		if len(out.Bytes()) > r.limit {
			return errTooLarge
		}
		switch d.Next() {
		case jx.Object:
			out.ObjStart()
			defer out.ObjEnd()
			return d.Obj(func(d *jx.Decoder, key string) error {
				out.FieldStart(key)
				return copyValue(d)
			})
		case jx.Array:
			out.ArrStart()
			defer out.ArrEnd()
			return d.Arr(copyValue)
		case jx.String:
			text, err := r.unescape(d)
			if len(text) >= shortestRepeat && given[maphash.Bytes(hashSeed, text)] {
				text = []byte("[given above]")
			}
			if len(text) > r.limit {
				return errTooLarge
			}
			out.ByteStr(text)
			return err
		}
		raw, err := d.Raw()
		out.Raw(raw)
		return err
	}
	err := copyValue(jx.DecodeBytes(structured))
	if err == nil {
		return string(out.Bytes()), nil
	} else if errors.Is(err, errTooLarge) {
		return "", errTooLarge
	}
	return string(structured), nil
}
