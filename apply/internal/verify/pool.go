package verify

import (
	"context"
	"errors"

	"github.com/millrace-cdc/millrace/apply/internal/target"
	"github.com/millrace-cdc/millrace/apply/internal/verify/side"
	"github.com/millrace-cdc/millrace/pkg/mysqlconn"
)

// pool bounds the connections of a run, and so its queries and its memory.
type pool struct {
	idle chan *worker
	// connect is bound to the run's context, not a borrower's, since a connection ends with its context.
	connect func(*worker) error
}

func newPool(size int, connect func(*worker) error) *pool {
	p := &pool{idle: make(chan *worker, size), connect: connect}
	for range size {
		p.idle <- &worker{}
	}
	return p
}

// with lends a worker, which connects when it is first needed and after an error. do must not borrow another.
func (p *pool) with(ctx context.Context, do func(*worker) error) error {
	w := <-p.idle
	defer func() { p.idle <- w }()
	err := ctx.Err()
	if err == nil && w.target == nil {
		err = p.connect(w)
	}
	if err == nil {
		err = do(w)
	}
	if err != nil {
		w.disconnect()
	}
	return err
}

func (p *pool) close() {
	for range cap(p.idle) {
		(<-p.idle).disconnect()
	}
}

// worker is a connection to each side, and the memory for one range.
type worker struct {
	source *side.MySQL
	target side.Conn
	rows   rowSet
}

func (w *worker) connect(ctx context.Context, capture *Capture, t *target.Target) (err error) {
	if w.source, err = dialSource(ctx, capture); err == nil {
		w.target, err = dialTarget(ctx, t)
	}
	return err
}

func (w *worker) disconnect() {
	if w.source != nil {
		w.source.Close()
	}
	if w.target != nil {
		w.target.Close()
	}
	w.source, w.target = nil, nil
}

// dialSource connects to the first of the source's hosts that answers.
func dialSource(ctx context.Context, capture *Capture) (_ *side.MySQL, failures error) {
	for _, address := range capture.Source.Addresses("source") {
		conn, err := side.DialMySQL(ctx, address)
		if err == nil {
			return conn, nil
		}
		failures = errors.Join(failures, err)
	}
	return nil, failures
}

func dialTarget(ctx context.Context, t *target.Target) (conn side.Conn, err error) {
	if t.IsMySQL() {
		conn, err = side.DialMySQL(ctx, mysqlconn.Settings{URL: t.URL, TLS: t.TLS}.Addresses("target")[0])
	} else {
		conn, err = side.DialPostgres(ctx, t.URL)
	}
	if err != nil {
		return nil, err // conn holds a nil pointer, which is not a nil Conn
	}
	return conn, nil
}
