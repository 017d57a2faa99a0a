package postgres

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/millrace-cdc/millrace/apply/internal/target"
	"github.com/millrace-cdc/millrace/pkg/service"
)

// The SQLSTATEs that are told apart.
const (
	divisionByZero        = "22012"
	uniqueViolation       = "23505"
	insufficientPrivilege = "42501"
	undefinedTable        = "42P01"
	dependentObjects      = "2BP01"
	undefinedSchema       = "3F000"
	lockNotAvailable      = "55P03"
	objectInUse           = "55006"
	notSupported          = "0A000"
)

// passingStates are connection loss, rollback, lack of resources, shutdown, and a read-only server.
var passingStates = []string{"08", "40", "53", "57", "58", "25006", "25P03"}

// refusingStates are a row's data, a constraint, a size limit and a trigger.
var refusingStates = []string{"22", "23", "44", "54", "P0"}

func sqlState(err error) string {
	if server, ok := errors.AsType[*pgconn.PgError](err); ok {
		return server.Code
	}
	return ""
}

func hasState(err error, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(sqlState(err), prefix) })
}

// Classify marks an error of the driver with what callers tell apart. It passes unless the server refused the statement itself.
func Classify(err error) error {
	switch {
	case hasState(err, lockNotAvailable):
		return fmt.Errorf("%w: %w", target.ErrBusy, err)
	case sqlState(err) == "" || hasState(err, passingStates...):
		return service.Passing(err)
	case hasState(err, undefinedTable, undefinedSchema):
		return fmt.Errorf("%w: %w", target.ErrMissing, err)
	case hasState(err, refusingStates...):
		return target.Refused(err, "SQLSTATE "+sqlState(err))
	}
	return err
}
