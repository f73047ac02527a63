package seal

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// KeptIn returns the keys in a file. With create, a file that is missing is made with a new key. The caller must
// be the only process that uses the folder.
func KeptIn(path string, create bool) (Keys, error) {
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		if !create {
			return nil, nil
		}
		text = []byte(NewKey() + "\n")
		err = writeWhole(path, text)
	}
	if err != nil {
		return nil, err
	}
	keys, err := Parse(string(text))
	if err != nil || len(keys) == 0 {
		return nil, fmt.Errorf("%s does not hold a seal key; restore it, or delete it and lose what it sealed", path)
	}
	return keys, nil
}

// writeWhole leaves either no file or all of it, whenever the machine stops.
func writeWhole(path string, content []byte) error {
	draft, err := os.CreateTemp(filepath.Dir(path), ".seal-*")
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	_, err = draft.Write(content)
	err = errors.Join(err, draft.Sync(), draft.Close())
	if err != nil {
		return err
	}
	err = os.Rename(draft.Name(), path)
	if err != nil {
		return err
	}
	folder, err := os.Open(filepath.Dir(path))
	if err != nil {
		return err
	}
	_ = folder.Sync() // not every file system can sync a folder
	return folder.Close()
}
