package verify

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/millrace-cdc/millrace/apply/internal/verify/form"
	"github.com/millrace-cdc/millrace/apply/internal/verify/side"
	"github.com/millrace-cdc/millrace/pkg/mysqlconn"
	"github.com/millrace-cdc/millrace/pkg/rules"
	"github.com/millrace-cdc/millrace/schema"
)

// worker is a connection to each side, and the memory for one range.
type worker struct {
	source *side.MySQL
	target side.Conn
	rows   rowSet
	// connect is bound to the run, which its connections last for.
	connect func() error
}

// startWorkers returns their end. They connect when they are first needed.
func (r *Run) startWorkers(ctx context.Context) (stop func()) {
	r.workers = make(chan *worker, r.Workers)
	for range r.Workers {
		w := &worker{}
		w.connect = func() error { return r.connect(ctx, w) }
		r.workers <- w
	}
	for i := range r.throttles {
		r.throttles[i].Set(r.Limits)
	}
	return func() {
		for range r.Workers {
			(<-r.workers).close()
		}
	}
}

// with lends a worker.
func (r *Run) with(ctx context.Context, do func(*worker) error) error {
	w := <-r.workers
	err := ctx.Err()
	if err == nil && w.target == nil {
		err = w.connect()
	}
	if err == nil {
		err = do(w)
	}
	if err != nil {
		w.close()
	}
	r.workers <- w
	return err
}

func (r *Run) connect(ctx context.Context, w *worker) (failures error) {
	for _, address := range r.Capture.Source.Addresses("source") {
		var err error
		if w.source, err = side.DialMySQL(ctx, address); err == nil {
			break
		}
		failures = errors.Join(failures, err)
	}
	if w.source == nil {
		return failures
	}
	if r.Target.IsMySQL() {
		conn, err := side.DialMySQL(ctx, mysqlconn.Settings{URL: r.Target.URL, TLS: r.Target.TLS}.Addresses("target")[0])
		if err == nil {
			w.target = conn
		}
		return err
	}
	conn, err := side.DialPostgres(ctx, r.Target.URL)
	if err == nil {
		w.target = conn
	}
	return err
}

func (w *worker) close() {
	if w.source != nil {
		w.source.Close()
	}
	if w.target != nil {
		w.target.Close()
	}
	w.source, w.target = nil, nil
}

// reader reads one side of a table.
type reader struct {
	*table
	side.View
	origin form.Origin
	// shape says how the view's columns are parsed.
	shape *schema.Table
}

func (r *reader) conn(w *worker) side.Conn {
	if r.origin == form.Source {
		return w.source
	}
	return w.target
}

// portion returns the number of rows to read at once.
func (r *reader) portion() int {
	const rangeRows = 20_000
	return r.throttles[0].Portion(rangeRows, int(r.rowBytes.Load()))
}

// read visits the rows that meet some conditions. It waits for the throttle after the query,
// when that holds up no DDL, unless the query has more rows than a range.
func (r *reader) read(ctx context.Context, w *worker, conditions []string, visit func(*form.Digest)) error {
	var digest form.Digest
	var scratch rules.Scratch
	parser, portion := form.NewParser(r.shape, r.Postgres), r.portion()
	began, rows, size := time.Now(), 0, 0
	pay := func() {
		if r.throttles[min(r.origin, 1)].Pay(ctx, began, rows, size); rows > 0 {
			r.rowBytes.Store(int64(size / rows))
		}
		began, rows, size = time.Now(), 0, 0
	}
	err := r.conn(w).Scan(ctx, r.Select(conditions...), func(fields [][]byte) (err error) {
		for _, field := range fields {
			size += len(field)
		}
		if rows++; rows > 2*portion || r.BytesPerSecond > 0 && size > r.BytesPerSecond {
			if pay(); ctx.Err() != nil {
				return ctx.Err()
			}
		}
		row, whole := parser.Parse(fields)
		switch {
		case r.origin != form.Source:
		case !whole:
			return errors.New("the source has a value that its column's type cannot have")
		case r.rules != nil:
			if row, err = r.rules.Apply(&scratch, row); row == nil {
				return err
			}
		}
		r.form.Digest(&digest, row, r.origin)
		visit(&digest)
		return nil
	})
	if err != nil {
		return fmt.Errorf("read %s: %w", r.Name, err)
	}
	pay()
	return nil
}
