package control

import (
	"encoding/json"
	"errors"
	"fmt"
)

// Version is the format of barriers, cuts and requests.
const Version = 1

// ErrNewer means that a later release wrote a record.
var ErrNewer = errors.New("upgrade Millrace")

// Unmarshal reads a stored JSON record whose "version" must not be above the given one.
func Unmarshal[T any](value []byte, version int, into *T) error {
	var stamp struct {
		Version int `json:"version"`
	}
	if err := json.Unmarshal(value, &stamp); err != nil || stamp.Version == 0 {
		return errors.New("it was not written by Millrace")
	}
	if stamp.Version > version {
		return fmt.Errorf("it has format version %d and this release reads up to %d: %w", stamp.Version, version, ErrNewer)
	}
	err := json.Unmarshal(value, into)
	if err != nil {
		*into = *new(T) // the fields before the fault are filled in
	}
	return err
}
