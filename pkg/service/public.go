package service

import (
	"errors"
)

type private struct {
	error
	public string
}

func (p private) Unwrap() error { return p.error }

// Private marks err as one whose text may hold row data, such as a key. The log gets all of it, and
// status, the page and alerts get public instead.
func Private(err error, public string) error { return private{err, public} }

// Public returns the text of err that may leave the log.
func Public(err error) string {
	if p, ok := errors.AsType[private](err); ok {
		return p.public + "; the log has the details"
	}
	return err.Error()
}
