// Package atomicfile replaces a file so that no reader sees half of it.
package atomicfile

import (
	"errors"
	"io"
	"os"
)

// Replace writes to draft, and renames that to path. A power cut leaves the old file or the new.
func Replace(path, draft string, write func(io.Writer) error) error {
	file, err := os.OpenFile(draft, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	if err = write(file); err == nil {
		err = file.Sync()
	}
	if err = errors.Join(err, file.Close()); err != nil {
		// On a full disk the fragment holds the very space that is needed.
		return errors.Join(err, os.Remove(draft))
	}
	return os.Rename(draft, path)
}

// Sync makes a file's content, or the names in a folder, last through a power cut.
func Sync(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}
