package file

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"os"
	"runtime/debug"
	"sync"

	"go.etcd.io/bbolt"

	"github.com/aura-gateway/aura/internal/store/memory"
)

// A value is stored in pieces, because bbolt rewrites a large value whenever one beside it changes. A piece's key is
// the value's and then the piece's number. It holds its data, a byte that is 1 if another piece follows, and a
// checksum of its key and those two.
const (
	pieceBytes    = 16<<10 - 128
	numberBytes   = 4
	checksumBytes = 4
)

// aheadBytes is how much the file grows at a time.
const aheadBytes = 1 << 20

// fillPercent is high because keys mostly arrive in order.
const fillPercent = 0.9

var (
	dataBucket = []byte("data")
	castagnoli = crc32.MakeTable(crc32.Castagnoli)
)

// engine is a memory.Disk on bbolt, which commits by writing new pages, syncing, and then switching to them.
type engine struct {
	db   *bbolt.DB
	lock *os.File
	dir  string
	// file is bbolt's own, and its blocks are allocated up to allocated.
	file      *os.File
	allocated int64
	// firstTally is the tally at the start, for a file that has recorded none.
	firstTally uint64
	// readers keeps a scrub from the free pages that a scan may still be reading.
	readers sync.RWMutex
}

// guarded turns into an error the panic or fault with which bbolt meets a damaged page.
func guarded(operation func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%w: %v", ErrDamaged, cause)
		}
	}()
	return operation()
}

func pieceKey(key []byte, number uint32) []byte {
	return binary.BigEndian.AppendUint32(append(make([]byte, 0, len(key)+numberBytes), key...), number)
}

func checksum(key, content []byte) uint32 {
	return crc32.Update(crc32.Checksum(key, castagnoli), castagnoli, content)
}

// emptyTally is the sum of no pieces. A sequence of 0 means that no sum has been recorded.
const emptyTally = 1

// tally is a piece's part of a sum that the data bucket keeps as its sequence. A piece's checksum shows that it has
// changed, and the sum shows that one is missing, has another key, or is an old copy.
func tally(key, piece []byte) uint64 {
	return uint64(checksum(key, piece[max(len(piece)-checksumBytes, 0):]))
}

// Commit implements memory.Disk.
func (e *engine) Commit(changes []memory.Change) error {
	return guarded(func() error {
		return e.db.Update(func(tx *bbolt.Tx) error {
			e.allocateAhead(tx.Size())
			bucket := tx.Bucket(dataBucket)
			bucket.FillPercent = fillPercent
			cursor, sum := bucket.Cursor(), cmp.Or(bucket.Sequence(), e.firstTally)
			for _, change := range changes {
				if err := apply(cursor, change, &sum); err != nil {
					return err
				}
			}
			return bucket.SetSequence(sum)
		})
	})
}

// allocateAhead writes zeros after the pages that are in use. Syncing a block that is new also syncs the file
// system's journal, and this way only one commit in many has to.
func (e *engine) allocateAhead(used int64) {
	if e.allocated-used >= aheadBytes/4 {
		return
	}
	from := max(e.allocated, used)
	e.allocated = from + aheadBytes
	_, _ = e.file.WriteAt(make([]byte, aheadBytes), from) // if there is no room, the commit says so or needs none
}

// apply writes a value's pieces, deletes those that the key has beyond them, and keeps the sum of tallies.
func apply(cursor *bbolt.Cursor, change memory.Change, sum *uint64) error {
	// A cursor may skip keys if they are changed under it.
	var old [][]byte
	for key, piece := cursor.Seek(change.Key); bytes.HasPrefix(key, change.Key); key, piece = cursor.Next() {
		old = append(old, key)
		*sum -= tally(key, piece)
	}
	for rest, number := change.Value, uint32(0); len(rest) > 0; number++ {
		size := min(len(rest), pieceBytes)
		key, piece := pieceKey(change.Key, number), append(make([]byte, 0, size+1+checksumBytes), rest[:size]...)
		rest = rest[size:]
		piece = append(piece, byte(min(len(rest), 1)))
		piece = binary.BigEndian.AppendUint32(piece, checksum(key, piece))
		if err := cursor.Bucket().Put(key, piece); err != nil {
			return err
		}
		*sum += tally(key, piece)
		if len(old) > 0 && bytes.Equal(old[0], key) {
			old = old[1:]
		}
	}
	for _, key := range old {
		if err := cursor.Bucket().Delete(key); err != nil {
			return err
		}
	}
	return nil
}

// Scan implements memory.Disk.
func (e *engine) Scan(prefix []byte, visit func(key, value []byte) error) error {
	e.readers.RLock()
	defer e.readers.RUnlock()
	return guarded(func() error {
		return e.db.View(func(tx *bbolt.Tx) error {
			cursor := tx.Bucket(dataBucket).Cursor()
			for at, piece := cursor.Seek(prefix); bytes.HasPrefix(at, prefix); {
				key := bytes.Clone(at[:len(at)-numberBytes])
				var pieces [][]byte
				sound, more := true, true
				for ; len(at) == len(key)+numberBytes && bytes.HasPrefix(at, key); at, piece = cursor.Next() {
					end := len(piece) - checksumBytes
					sound = sound && more && end > 0 && binary.BigEndian.Uint32(at[len(key):]) == uint32(len(pieces)) &&
						binary.BigEndian.Uint32(piece[end:]) == checksum(at, piece[:end])
					if sound {
						pieces, more = append(pieces, piece[:end-1]), piece[end-1] == 1
					}
				}
				var value []byte
				if sound && !more {
					value = bytes.Join(pieces, nil)
				}
				if err := visit(key, value); err != nil {
					return err
				}
			}
			return nil
		})
	})
}

// Free implements memory.Disk. The file never shrinks, so the pages that it will use again count too.
func (e *engine) Free() int64 {
	pages := e.db.Stats()
	return freeBytes(e.dir) + int64(pages.FreePageN+pages.PendingPageN)*pageBytes
}
