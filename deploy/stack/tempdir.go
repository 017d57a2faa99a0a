package stack

import (
	"fmt"
	"os"
	"sync"
)

// dirGuard waits out groupGuard, so that no dying server writes into the folder while it is being removed.
const dirGuard = `trap '' HUP; read -r _; sleep 2; rm -rf -- "$1" || { sleep 5; rm -rf -- "$1"; }`

// TempDir is a temporary folder that is removed even if this process is killed.
type TempDir struct {
	Path    string
	release func()
}

// NewTempDir creates a private folder whose name contains name.
func NewTempDir(name string) (*TempDir, error) { return newTempDirIn(os.TempDir(), name) }

func newTempDirIn(parent, name string) (*TempDir, error) {
	path, err := os.MkdirTemp(parent, "millrace-"+name+"-")
	if err != nil {
		return nil, fmt.Errorf("create temporary folder: %w", err)
	}
	g, err := startGuard(dirGuard, path)
	if err != nil {
		_ = os.Remove(path)
		return nil, err
	}
	return &TempDir{Path: path, release: sync.OnceFunc(g.release)}, nil
}

// Remove deletes the folder and its contents. It may be called many times.
func (d *TempDir) Remove() error {
	defer d.release()
	return os.RemoveAll(d.Path)
}
