package file

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/fnv"
	"log/slog"
	"os"

	"go.etcd.io/bbolt"
)

// root is what bbolt writes last in a commit, to each of its first two pages in turn. It passes over a torn one
// without a word, and crashes on a file that was cut short, so both are looked for here.
type root struct {
	PageHeader [16]byte
	About      [16]byte
	// Top is the page that lists the buckets, and Pages is how many are in use.
	Top, _, _, Pages, Commit uint64
	Checksum                 uint64
}

func readRoot(file *os.File, page int64) (r root, sound bool) {
	raw := make([]byte, binary.Size(r))
	if _, err := file.ReadAt(raw, page*pageBytes); err != nil {
		return r, false
	}
	_, err := binary.Decode(raw, binary.NativeEndian, &r)
	sum := fnv.New64a()
	sum.Write(raw[len(r.PageHeader) : len(raw)-8])
	return r, err == nil && sum.Sum64() == r.Checksum && int64(r.Commit%2) == page
}

// inspect refuses a file that cannot be used, and changes nothing in it. It returns the tally of the file's pieces.
func inspect(path string, logger *slog.Logger) (uint64, error) {
	file, err := os.Open(path)
	if err != nil {
		return 0, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return 0, err
	}
	newest, sound := readRoot(file, 0)
	other, otherSound := readRoot(file, 1)
	if !sound || otherSound && other.Commit > newest.Commit {
		newest = other
	}
	switch {
	case !sound && !otherSound:
		return 0, fmt.Errorf("%w: it has no readable header", ErrDamaged)
	case info.Size() < int64(newest.Pages)*pageBytes:
		return 0, fmt.Errorf("%w: it was cut from %d bytes to %d", ErrDamaged, newest.Pages*pageBytes, info.Size())
	case !sound || !otherSound:
		logger.Warn("the file store's last write was torn or its header damaged, and it may be undone; a torn write was never acknowledged", "file", path)
	}
	found, err := checkPages(file, newest)
	if err != nil {
		return 0, err
	}
	db, err := bbolt.Open(path, 0, &bbolt.Options{ReadOnly: true, Timeout: lockPatience})
	if err != nil {
		return 0, fmt.Errorf("%s: %w", dataFile, err)
	}
	return found, errors.Join(db.View(checkFormat), db.Close())
}
