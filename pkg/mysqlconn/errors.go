package mysqlconn

import (
	"errors"
	"fmt"
	"slices"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/millrace-cdc/millrace/pkg/config"
	"github.com/millrace-cdc/millrace/pkg/service"
)

// Code returns the number of a MySQL error, or 0 for any other error.
func Code(err error) uint16 {
	if server, ok := errors.AsType[*mysql.MyError](err); ok {
		return server.Code
	}
	return 0
}

var passingCodes = []uint16{
	0, // not from the server, so from the network
	mysql.ER_CON_COUNT_ERROR, mysql.ER_TOO_MANY_USER_CONNECTIONS, mysql.ER_USER_LIMIT_REACHED,
	mysql.ER_SERVER_SHUTDOWN, mysql.ER_QUERY_INTERRUPTED,
	mysql.ER_LOCK_WAIT_TIMEOUT, mysql.ER_LOCK_DEADLOCK, mysql.ER_TABLE_DEF_CHANGED, mysql.ER_NEED_REPREPARE,
	mysql.ER_NET_READ_ERROR, mysql.ER_NET_READ_INTERRUPTED, mysql.ER_NET_ERROR_ON_WRITE, mysql.ER_NET_WRITE_INTERRUPTED,
	1927, // connection killed, in MariaDB
	3032, // offline mode
	3169, // session killed
	4031, // idle client disconnected
}

// classify marks an error that may pass. It keeps nil.
func classify(err error) error {
	if slices.Contains(passingCodes, Code(err)) {
		return service.Passing(err)
	}
	return err
}

// explainLogin adds the likely cure to an error of the handshake.
func explainLogin(err error, a Address) error {
	if untrusted := config.Untrusted(err, a.Section+".tls.ca_file and server_name"); untrusted != nil {
		return fmt.Errorf("connect to MySQL at %s: %w", a.Host, untrusted)
	}
	switch Code(err) {
	case mysql.ER_ACCESS_DENIED_ERROR:
		return fmt.Errorf("MySQL at %s refused the user %q: check the user and password in %s.url, and %[3]s.tls if the user requires it",
			a.Host, a.Login.Username(), a.Section)
	case 0:
		return fmt.Errorf("connect to MySQL at %s: %w; check that %s.url has MySQL's port", a.Host, classify(err), a.Section)
	}
	return fmt.Errorf("connect to MySQL at %s: %w", a.Host, classify(err))
}
