// Package atomicfile writes files that appear whole or not at all, and that
// only their owner can read.
package atomicfile

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// File is a temporary file beside its destination.
type File struct {
	*os.File
	path string
	done bool
}

// Create starts a file that Commit puts at path. It refuses to replace anything
// but a regular file, such as a device.
func Create(path string) (*File, error) {
	if info, err := os.Stat(path); path == "" || err == nil && !info.Mode().IsRegular() {
		return nil, &fs.PathError{Op: "create", Path: path, Err: errors.New("not a regular file")}
	}
	temp, err := os.CreateTemp(filepath.Dir(path), ".tokenjig-*.tmp")
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		cause.Op, cause.Path = "create", path
	}
	if err != nil {
		return nil, err
	}
	return &File{File: temp, path: path}, nil
}

// Commit flushes the file to disk and gives it its name.
func (f *File) Commit() error {
	if err := errors.Join(f.Sync(), f.File.Close()); err != nil {
		return err
	}
	err := os.Rename(f.Name(), f.path)
	f.done = err == nil
	return err
}

// Close removes a file that is not committed. It may be called again.
func (f *File) Close() error {
	if f.done {
		return nil
	}
	f.done = true
	_ = f.File.Close() // its content is being thrown away
	return os.Remove(f.Name())
}
