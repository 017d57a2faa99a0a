package target

import (
	"context"
	"errors"
	"slices"

	"github.com/millrace-cdc/millrace/apply/internal/batch"
	"github.com/millrace-cdc/millrace/pkg/check"
	"github.com/millrace-cdc/millrace/pkg/service"
)

// Database is one connection to a kind of database, for one goroutine at a time.
//
// An error is passing if a retry may cure it. It wraps ErrRefused, ErrBusy or
// ErrMissing where those apply.
type Database interface {
	// SetUp creates apply's own tables in the schema Home, unless they exist. Version lists them.
	SetUp(ctx context.Context) error
	// Query and Exec run standard SQL: names in double quotes, and the parameters $1, $2 and so on, given as text.
	// Query returns text, with NULL as empty. Exec returns the number of rows that matched.
	Query(ctx context.Context, sql string, args ...string) ([][]string, error)
	Exec(ctx context.Context, sql string, args ...string) (int64, error)
	// Begin opens a transaction, READ COMMITTED, or inside one a savepoint. End commits or undoes the innermost.
	// deferring puts off the constraints that can wait, until the outermost ends.
	Begin(ctx context.Context, deferring bool) error
	End(ctx context.Context, commit bool) error
	// Lock takes a named lock until the outermost transaction ends, whatever DDL runs. It waits briefly, then fails with ErrBusy.
	Lock(ctx context.Context, name string) error
	// Compile prepares a relation for Write. The result is for any connection of the same kind.
	Compile(*Relation) Sink
	// Write moves the parts' marks, failing with ErrMoved unless each is at From and in the table's epoch or a later one, and
	// writes the changes to each of the table's sinks. It does all or nothing, in a transaction of its own if none is open.
	Write(ctx context.Context, parts []Part) error
	// Change runs one step of a barrier, in the open transaction. Where DDL commits by itself, a crash
	// makes a barrier run again from its first step, so a step with DDL must be safe to repeat.
	Change(ctx context.Context, step Step) error
	// Inspect compares a relation with the table of its name, which the user may have made.
	Inspect(ctx context.Context, r *Relation) (Inspection, error)
	// Check adds the findings on the server, and on the right to create tables in some schemas. It changes nothing.
	Check(ctx context.Context, list *check.List, schemas []string)
	// EndFrozen ends the sessions of members that froze in a transaction, and that hold up another.
	EndFrozen(ctx context.Context) error
	Close()
}

// The failures that callers tell apart.
var (
	// ErrMoved means that a member must start again from the marks.
	ErrMoved = service.Passing(errors.New("the marks in the target are not where this member left them: another member has its partitions, or the database was restored"))
	// ErrRefused is for a row's data, a constraint, a size limit or a trigger.
	ErrRefused = errors.New("the target refuses a row")
	// ErrBusy is for a lock that another session holds.
	ErrBusy = service.Passing(errors.New("another session holds a lock"))
	// ErrMissing is for a table that does not exist.
	ErrMissing = errors.New("a table is missing")
)

type refused struct{ error }

func (r refused) Unwrap() []error { return []error{r.error, ErrRefused} }

// Refused makes err an ErrRefused. It may quote a value, so only code leaves the log.
func Refused(err error, code string) error {
	return service.Private(refused{err}, ErrRefused.Error()+" with "+code)
}

// Sink is a relation together with the statements that a Database has prepared for it.
type Sink interface{ Relation() *Relation }

// Part is one table's share of a write.
type Part struct {
	Table   *Table
	Changes []batch.Change
	Moves   []Move
}

// OnlyNew reports whether the part only adds rows, so that none has to be found.
func (p Part) OnlyNew() bool {
	return !slices.ContainsFunc(p.Changes, func(c batch.Change) bool { return !c.New })
}

// Move is a partition's mark before and after a write.
type Move struct {
	Partition int32
	From, To  int64
}
