package stack

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// mariaDBRootEnv names a folder that holds MariaDB as Debian lays it out, such as "/".
const mariaDBRootEnv = "MILLRACE_MARIADB_ROOT"

// mariaDBPackages are Debian 12's server, and those of its libraries that a plain system lacks.
var mariaDBPackages = []string{"mariadb-server-core", "libaio1", "libnuma1", "liburing2"}

// unpackPackages installs nothing, so no service starts and no user is added.
const unpackPackages = `set -e; umask 022; mkdir -p "$1"; cd "$1"; shift
apt-get download "$@"
for package in *.deb; do dpkg -x "$package" .; rm "$package"; done`

// IsMariaDB reports whether [StartMySQL] starts MariaDB, which MILLRACE_MYSQL_VERSION=mariadb selects.
func IsMariaDB() bool { return strings.EqualFold(mysqlVersion, "mariadb") }

// mariaDBBinDir returns the folder of mariadbd, readable by as.
func mariaDBBinDir(ctx context.Context, as account) (string, error) {
	if root := os.Getenv(mariaDBRootEnv); root != "" {
		return program{executables: []string{"mariadbd"}, binEnv: mariaDBRootEnv}.ownBinDir(ctx, as, filepath.Join(root, "usr/sbin"))
	}
	parent, err := cacheDirFor(ctx, as)
	if err != nil {
		return "", err
	}
	root := filepath.Join(parent, entryName("mariadb", mariaDBPackages))
	return filepath.Join(root, "usr/sbin"), installOnce(ctx, filepath.Join(parent, "mariadb.lock"), root, func() error {
		announceDownload("MariaDB", root)
		if _, err := run(ctx, exec.Command("/bin/sh", append([]string{"-c", unpackPackages, "sh", root}, mariaDBPackages...)...)); err != nil {
			return fmt.Errorf("unpack MariaDB: on Debian 12 run apt-get update, and elsewhere set %s to a folder that holds usr/sbin/mariadbd: %w", mariaDBRootEnv, err)
		}
		return nil
	})
}

// initMariaDB makes the data folder, and returns the command that serves it.
func (m *MySQL) initMariaDB(ctx context.Context, common, flags []string) ([]string, error) {
	usr := filepath.Dir(m.BinDir)
	share := filepath.Join(usr, "share/mysql")
	libraries, err := filepath.Glob(filepath.Join(usr, "lib/*-linux-gnu*"))
	if err != nil {
		return nil, err
	}
	command := slices.Concat([]string{"env", "LD_LIBRARY_PATH=" + strings.Join(libraries, ":"), filepath.Join(m.BinDir, "mariadbd")},
		common, []string{"--basedir=" + usr, "--lc-messages-dir=" + share, "--character-sets-dir=" + filepath.Join(share, "charsets")})

	// mariadb-install-db does the same, but needs the client's package too.
	script := []byte("CREATE DATABASE mysql;\nUSE mysql;\nSET @auth_root_socket = NULL;\n")
	for _, name := range []string{"mysql_system_tables.sql", "mysql_performance_tables.sql", "mysql_system_tables_data.sql"} {
		part, err := os.ReadFile(filepath.Join(share, name))
		if err != nil {
			return nil, err
		}
		script = append(script, part...)
	}
	if err := errors.Join(os.Mkdir(m.path("data"), 0o700), m.account.own(m.path("data"))); err != nil {
		return nil, err
	}
	bootstrap := m.account.command(m.dir.Path, command[0], slices.Concat(command[1:], []string{"--bootstrap"}, initFlags(flags))...)
	bootstrap.Stdin = bytes.NewReader(script)
	if _, err := run(ctx, bootstrap); err != nil {
		return nil, err
	}
	// What MySQL has by default.
	return append(command, "--log-bin=binlog", "--binlog-format=ROW", "--sync-binlog=1", "--log-slave-updates", "--max-allowed-packet=64M"), nil
}

// withoutGTIDFlags drops the switches that MariaDB lacks: its GTIDs are always on.
func withoutGTIDFlags(flags []string) []string {
	return slices.DeleteFunc(slices.Clone(flags), func(flag string) bool {
		return strings.HasPrefix(flag, "--gtid-mode") || strings.HasPrefix(flag, "--enforce-gtid-consistency")
	})
}
