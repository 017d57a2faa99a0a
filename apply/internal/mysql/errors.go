package mysql

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	server "github.com/go-mysql-org/go-mysql/mysql"

	"github.com/millrace-cdc/millrace/apply/internal/target"
	"github.com/millrace-cdc/millrace/pkg/service"
)

var (
	busyCodes = []uint16{
		server.ER_LOCK_WAIT_TIMEOUT,
		3058, // deadlock between named locks
		3572, // NOWAIT
	}
	// passingCodes add a read-only server, a lack of resources and a refusal by group replication to those of any connection.
	passingCodes = []uint16{
		server.ER_OPTION_PREVENTS_STATEMENT, server.ER_CANT_EXECUTE_IN_READ_ONLY_TRANSACTION, server.ER_READ_ONLY_MODE,
		server.ER_DISK_FULL, server.ER_RECORD_FILE_FULL, server.ER_OUTOFMEMORY, server.ER_OUT_OF_RESOURCES, server.ER_ERROR_DURING_COMMIT,
		3100, 3101,
	}
	// refusingStates are a row's data, a constraint and a trigger. refusingCodes are of the same kind, with a general state.
	refusingStates = []string{"01", "22", "23", "45"}
	refusingCodes  = []uint16{
		server.ER_NO_DEFAULT_FOR_FIELD, server.ER_TRUNCATED_WRONG_VALUE_FOR_FIELD, server.ER_INVALID_CHARACTER_STRING, server.ER_TOO_BIG_ROWSIZE,
		server.ER_NO_PARTITION_FOR_GIVEN_VALUE, server.ER_WARN_ALLOWED_PACKET_OVERFLOWED, server.ER_SIGNAL_EXCEPTION,
		3643,       // another SRID
		3819,       // CHECK
		3854, 3988, // a character that the column's set lacks
	}
	deniedCodes = []uint16{server.ER_DBACCESS_DENIED_ERROR, server.ER_TABLEACCESS_DENIED_ERROR, server.ER_COLUMNACCESS_DENIED_ERROR}
)

const privileges = "SELECT, INSERT, UPDATE, DELETE, CREATE, ALTER, DROP"

var errOtherKey = errors.New("another row has the same value in a unique index that is not the source's key, or that ignores a difference between two keys")

// classify marks an error with what callers tell apart.
func classify(err error) error {
	failure, ok := errors.AsType[*server.MyError](err)
	switch {
	case !ok:
		return err
	case slices.Contains(busyCodes, failure.Code):
		return fmt.Errorf("%w: %w", target.ErrBusy, err)
	case slices.Contains(passingCodes, failure.Code),
		failure.Code == server.ER_BAD_FIELD_ERROR && strings.Contains(failure.Message, helperPrefix): // another shard's DDL has just dropped it
		return service.Passing(err)
	case failure.Code == server.ER_NO_SUCH_TABLE || failure.Code == server.ER_BAD_DB_ERROR:
		return fmt.Errorf("%w: %w", target.ErrMissing, err)
	case slices.Contains(deniedCodes, failure.Code):
		return fmt.Errorf("%w; grant the user %s on that database", err, privileges)
	case failure.Code == server.ER_DATA_OUT_OF_RANGE && strings.Contains(failure.Message, overflow):
		return target.Refused(errOtherKey, "a conflict in a unique index")
	case slices.Contains(refusingCodes, failure.Code) || slices.Contains(refusingStates, failure.State[:min(2, len(failure.State))]):
		return target.Refused(err, fmt.Sprint("MySQL's error ", failure.Code))
	}
	return err
}

func (c *Conn) tooLarge(size int) error {
	return target.Refused(fmt.Errorf("it takes %d bytes as SQL, and the target's max_allowed_packet is %d: raise that", size, c.maxStatement+packetOverhead),
		"its max_allowed_packet")
}
