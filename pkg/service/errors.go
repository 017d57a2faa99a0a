package service

import (
	"errors"
	"io"
	"net"
)

type passing struct{ error }

func (p passing) Unwrap() error { return p.error }

// Passing marks err as one that heals by itself, such as a server's restart. Passing(nil) is nil.
func Passing(err error) error {
	if err == nil {
		return nil
	}
	return passing{err}
}

// IsPassing reports whether err was marked by Passing, or comes from the network.
func IsPassing(err error) bool {
	return errors.As(err, new(passing)) || errors.As(err, new(net.Error)) ||
		errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)
}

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
