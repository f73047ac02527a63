package file

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/aura-gateway/aura/internal/store/storetest"
	"github.com/aura-gateway/aura/internal/testkit"
)

// The ways in which a file is damaged.
const (
	flipBits = iota
	cutShort
	zeroSector
	copyPage
	damageKinds
)

// contents returns the disk's values, with "damaged" for those that fail their checksum.
func contents(t *testing.T, e *engine) map[string]string {
	found := map[string]string{}
	for _, space := range "cdt" {
		storetest.Is(t, e.Scan([]byte{byte(space)}, func(key, value []byte) error {
			found[string(key)] = string(value)
			if value == nil {
				found[string(key)] = "damaged"
			}
			return nil
		}), nil)
	}
	return found
}

// specimen is a file that has had many commits, so that it has several levels of pages, and old copies of them.
type specimen struct {
	killed, closed []byte
	values         map[string]string
}

func newSpecimen(t *testing.T) (made specimen) {
	s, r := open(t, t.TempDir(), quiet)
	random := rand.New(rand.NewPCG(1, 0))
	for i := range 30 {
		r.Start(storetest.Message(alice, strconv.Itoa(i%20), strconv.Itoa(i))).Finish(strings.Repeat("x", 1+random.IntN(600)+i/29*pieceBytes))
	}
	made.killed, made.values = image(t, s), contents(t, s.engine)
	path := s.engine.db.Path()
	storetest.Is(t, s.Close(), nil)
	made.closed = bytes.TrimRight(testkit.Must(os.ReadFile(path))(t), "\x00")
	made.closed = append(made.closed, make([]byte, 2*pageBytes-len(made.closed)%pageBytes)...)
	return made
}

func damage(file []byte, kind, page, bits uint8, offset uint16) []byte {
	file = slices.Clone(file)
	pages := len(file) / pageBytes
	start := int(page) % pages * pageBytes
	at := start + int(offset)%pageBytes
	switch kind % damageKinds {
	case flipBits:
		file[at] ^= bits
	case cutShort:
		file = file[:at]
	case zeroSector:
		clear(file[at/sectorBytes*sectorBytes:][:sectorBytes])
	case copyPage:
		copy(file[start:start+pageBytes], file[int(bits)%pages*pageBytes:])
	}
	return file
}

// checkDamaged wants a file to be refused and left alone, or to open with every value either intact or known to be
// damaged, and to stay so while it is written to. A torn header undoes the last commit of a killed store, with a warning.
func checkDamaged(t *testing.T, file []byte, want map[string]string, killed bool) {
	var logs bytes.Buffer
	dir := folderWith(t, file)
	s, err := Open(dir, loggingTo(&logs))
	if err != nil {
		if !errors.Is(err, ErrDamaged) && !strings.Contains(err.Error(), "format") {
			t.Fatalf("got %v, want %v", err, ErrDamaged)
		}
		if !bytes.Equal(testkit.Must(os.ReadFile(filepath.Join(dir, dataFile)))(t), file) {
			t.Fatal("a file that was refused has changed")
		}
		return
	}
	defer s.Close()
	storetest.NewReplica(t, s).Start(storetest.Message(alice, "later", "m")).Finish(strings.Repeat("y", pieceBytes))
	if killed && strings.Contains(logs.String(), "torn") {
		return
	}
	got := contents(t, s.engine)
	for key, value := range want {
		var sought bool
		storetest.Is(t, s.engine.Scan([]byte(key), func(_, _ []byte) error { sought = true; return nil }), nil)
		if !sought || got[key] != value && got[key] != "damaged" {
			t.Fatalf("the key %q is found: %t, and has %.80q, want %.80q; the log says %q", key, sought, got[key], value, &logs)
		}
	}
}

// FuzzDamage damages the file of a store that was killed or closed.
func FuzzDamage(f *testing.F) {
	testkit.SkipMinimizing(f)
	for kind := range uint8(damageKinds) {
		for page := range uint8(4) {
			f.Add(page%2 == 0, kind, page*7, uint8(1), uint16(10))
		}
	}
	var once sync.Once
	var made specimen
	f.Fuzz(func(t *testing.T, killed bool, kind, page, bits uint8, offset uint16) {
		once.Do(func() { made = newSpecimen(t) })
		file := made.closed
		if killed {
			file = made.killed
		}
		checkDamaged(t, damage(file, kind, page, bits, offset), made.values, killed)
	})
}
