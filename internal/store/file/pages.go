package file

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"slices"
)

// bbolt trusts its pages and keeps no checksum of them, so a damaged one can hide keys, or send it round in circles.
// This file reads them before it does. A page starts with its number (8 bytes), kind (2), count of elements (2) and
// count of further pages (4). Then come the elements, and then each one's key and value, with no gaps.
const (
	pageHeaderBytes = 16
	elementBytes    = 16
	branchPage      = 1
	leafPage        = 2
	// bucketElement flags a value that starts with a bucket's top page and its sequence. If that page is 0, it follows.
	bucketElement     = 1
	bucketHeaderBytes = 16
)

var native = binary.NativeEndian

type element struct {
	key, value []byte
	flags      uint32
	// child is the page that an element of a branch leads to.
	child uint64
}

// pageWalk visits each page of a file at most once.
type pageWalk struct {
	file io.ReaderAt
	seen []bool
}

func damagedPage(id uint64) error {
	return fmt.Errorf("%w: page %d is not as it was written", ErrDamaged, id)
}

// checkPages checks the tree of every bucket, and returns the tally of the pieces in the data bucket.
func checkPages(file io.ReaderAt, r root) (found uint64, err error) {
	w, hasData := &pageWalk{file: file, seen: make([]bool, r.Pages)}, false
	found = emptyTally
	err = w.tree(r.Top, nil, nil, func(bucket element) error {
		if bucket.flags != bucketElement || len(bucket.value) < bucketHeaderBytes {
			return damagedPage(r.Top)
		}
		isData := bytes.Equal(bucket.key, dataBucket)
		hasData = hasData || isData
		err := w.bucket(bucket.value, func(piece element) error {
			if piece.flags != 0 {
				return fmt.Errorf("%w: a value is marked as a bucket", ErrDamaged)
			}
			if isData {
				found += tally(piece.key, piece.value)
			}
			return nil
		})
		if recorded := native.Uint64(bucket.value[8:]); err == nil && isData && recorded != 0 && recorded != found {
			return fmt.Errorf("%w: it does not have the keys that were written to it", ErrDamaged)
		}
		return err
	})
	if err == nil && !hasData {
		return 0, fmt.Errorf("%w, unless another program wrote it: it has no bucket of tasks", ErrDamaged)
	}
	return found, err
}

func (w *pageWalk) bucket(header []byte, visit func(element) error) error {
	if top := native.Uint64(header); top != 0 {
		return w.tree(top, nil, nil, visit)
	}
	return w.page(0, header[bucketHeaderBytes:], nil, nil, visit)
}

// tree visits the leaves' elements under a page. Their keys must start at low, and stay below high unless that is nil.
func (w *pageWalk) tree(id uint64, low, high []byte, visit func(element) error) error {
	if id >= uint64(len(w.seen)) {
		return damagedPage(id)
	}
	page := make([]byte, pageBytes)
	if _, err := w.file.ReadAt(page, int64(id)*pageBytes); err != nil {
		return err
	}
	end := id + 1 + uint64(native.Uint32(page[12:]))
	if native.Uint64(page) != id || end > uint64(len(w.seen)) || end-id > maxPageSpan || slices.Contains(w.seen[id:end], true) {
		return damagedPage(id)
	}
	for at := id; at < end; at++ {
		w.seen[at] = true
	}
	page = append(page, make([]byte, (end-id-1)*pageBytes)...)
	if _, err := w.file.ReadAt(page[pageBytes:], int64(id+1)*pageBytes); err != nil {
		return err
	}
	return w.page(id, page, low, high, visit)
}

// maxPageSpan is far more pages than the few pieces of one leaf take.
const maxPageSpan = 1 << 10

func (w *pageWalk) page(id uint64, page, low, high []byte, visit func(element) error) error {
	elements, kind, sound := elementsOf(page)
	if !sound || len(elements) == 0 && (low != nil || kind == branchPage) {
		return damagedPage(id)
	}
	for i, e := range elements {
		next := high
		if i+1 < len(elements) {
			next = elements[i+1].key
		}
		// bbolt finds a page in its parent by its first key, so the two must be the same.
		if i == 0 && low != nil && !bytes.Equal(e.key, low) || next != nil && bytes.Compare(e.key, next) >= 0 {
			return damagedPage(id)
		}
		var err error
		if kind == branchPage {
			err = w.tree(e.child, e.key, next, visit)
		} else {
			err = visit(e)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func elementsOf(page []byte) (elements []element, kind uint16, sound bool) {
	if len(page) < pageHeaderBytes {
		return nil, 0, false
	}
	kind, count := native.Uint16(page[8:]), int64(native.Uint16(page[10:]))
	next := pageHeaderBytes + count*elementBytes
	if kind != branchPage && kind != leafPage || next > int64(len(page)) {
		return nil, kind, false
	}
	elements = make([]element, count)
	for i := range count {
		at, e := pageHeaderBytes+i*elementBytes, &elements[i]
		field := func(n int64) int64 { return int64(native.Uint32(page[at+4*n:])) }
		var offset, keyBytes, valueBytes int64
		if kind == branchPage {
			offset, keyBytes, e.child = field(0), field(1), native.Uint64(page[at+8:])
		} else {
			e.flags, offset, keyBytes, valueBytes = uint32(field(0)), field(1), field(2), field(3)
		}
		if at+offset != next || keyBytes == 0 || next+keyBytes+valueBytes > int64(len(page)) {
			return nil, kind, false
		}
		e.key, e.value = page[next:][:keyBytes], page[next+keyBytes:][:valueBytes]
		next += keyBytes + valueBytes
	}
	return elements, kind, true
}
