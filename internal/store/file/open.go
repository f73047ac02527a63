package file

import (
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"time"

	"go.etcd.io/bbolt"
)

// format numbers the layout that docs/stored-format.md describes. Adding a field, a table or a kind of record
// does not change it.
const format = "1"

const (
	dataFile = "tasks.db"
	lockFile = "lock"
	// pageBytes is fixed, so that a file is the same on every machine.
	pageBytes = 4096
	// mapBytes is address space, not memory. Reads wait while a file that outgrows it is mapped again.
	mapBytes = 1 << 30
	// lockPatience lets a process that was just killed finish dying.
	lockPatience = time.Second
)

var (
	// ErrInUse means that another process has the folder open.
	ErrInUse = errors.New("another process is using this folder; the file store is for one process, and replicas need Redis")
	// ErrDamaged means that the file is not as the store left it.
	ErrDamaged = errors.New(dataFile + " is damaged; restore it from a backup, or move it away to start empty")

	aboutBucket = []byte("about")
	formatKey   = []byte("format")
)

func openEngine(dir string, logger *slog.Logger) (_ *engine, err error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	e := &engine{dir: dir}
	e.lock, err = lock(filepath.Join(dir, lockFile))
	if err != nil {
		return nil, err
	}
	if err := guarded(func() error { return e.open(filepath.Join(dir, dataFile), logger) }); err != nil {
		return nil, errors.Join(err, e.release())
	}
	return e, nil
}

func lock(path string) (*os.File, error) {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	err = tryLock(file)
	for deadline := time.Now().Add(lockPatience); errors.Is(err, ErrInUse) && time.Now().Before(deadline); {
		time.Sleep(lockPatience / 20)
		err = tryLock(file)
	}
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

func (e *engine) open(path string, logger *slog.Logger) error {
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		if err := create(path); err != nil {
			return err
		}
	}
	found, err := inspect(path, logger)
	if err != nil {
		return err
	}
	// Saving the list of free pages would cost each commit as much as has ever expired, and a damaged list would have
	// pages overwritten that are in use. It is rebuilt at each start.
	db, err := bbolt.Open(path, 0o600, &bbolt.Options{
		Timeout: lockPatience, NoFreelistSync: true, FreelistType: bbolt.FreelistMapType, InitialMmapSize: mapBytes,
		OpenFile: func(path string, flags int, mode fs.FileMode) (_ *os.File, err error) {
			e.file, err = os.OpenFile(path, flags, mode)
			return e.file, err
		},
	})
	e.db, e.firstTally = db, found
	return err
}

// create makes the file under another name, so that a crash leaves no half of one.
func create(path string) error {
	draft := path + ".new"
	if err := os.RemoveAll(draft); err != nil {
		return err
	}
	db, err := bbolt.Open(draft, 0o600, &bbolt.Options{PageSize: pageBytes})
	if err != nil {
		return err
	}
	err = db.Update(func(tx *bbolt.Tx) error {
		about, err := tx.CreateBucket(aboutBucket)
		if err != nil {
			return err
		}
		_, err = tx.CreateBucket(dataBucket)
		return errors.Join(err, about.Put(formatKey, []byte(format)))
	})
	if err := errors.Join(err, db.Close()); err != nil {
		return err
	}
	if err := os.Rename(draft, path); err != nil {
		return err
	}
	dir := filepath.Dir(path)
	_ = syncDir(filepath.Dir(dir)) // it matters only if the folder is new, and otherwise may not be ours to read
	return syncDir(dir)
}

func checkFormat(tx *bbolt.Tx) error {
	about := tx.Bucket(aboutBucket)
	if about == nil {
		return fmt.Errorf("%w, unless another program wrote it: it names no format", ErrDamaged)
	}
	if found := about.Get(formatKey); string(found) != format {
		return fmt.Errorf("%s has format %q, and this release reads format %s; run the release that wrote it, or a later one", dataFile, found, format)
	}
	return nil
}

// close commits once more, so that both headers lead to everything and either may be damaged.
func (e *engine) close() error {
	_ = e.Commit(nil) // if this fails, the file is as a crash leaves it
	return e.release()
}

func (e *engine) release() (err error) {
	if e.db != nil {
		err = e.db.Close()
	}
	if closed := e.lock.Close(); !errors.Is(closed, os.ErrClosed) {
		err = errors.Join(err, closed)
	}
	return err
}
