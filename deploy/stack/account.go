package stack

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"os/user"
	"strconv"
	"syscall"
)

// An account is the operating-system user that a server runs as. The zero value is the current user.
type account struct{ cred *syscall.Credential }

// databaseAccount is "nobody" under root. PostgreSQL refuses to run as root, and MySQL must not, because any local
// user can log in to it as its administrator.
func databaseAccount() (account, error) {
	if os.Geteuid() != 0 {
		return account{}, nil
	}
	u, err := user.Lookup("nobody")
	if err != nil {
		return account{}, fmt.Errorf("find an unprivileged user for the databases: %w", err)
	}
	// Signed, because macOS gives this user the id -2.
	uid, err := strconv.ParseInt(u.Uid, 10, 64)
	if err != nil {
		return account{}, fmt.Errorf("user id of nobody: %w", err)
	}
	gid, err := strconv.ParseInt(u.Gid, 10, 64)
	if err != nil {
		return account{}, fmt.Errorf("group id of nobody: %w", err)
	}
	return account{&syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}}, nil
}

func (a account) command(dir, program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.Dir = dir
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: a.cred}
	return cmd
}

// canEnter reports whether the account may search dir and every folder above it.
func (a account) canEnter(ctx context.Context, dir string) bool {
	if a.cred == nil {
		return true
	}
	_, err := run(ctx, a.command(dir, "/bin/sh", "-c", ":"))
	return err == nil
}

func (a account) own(path string) error {
	if a.cred == nil {
		return nil
	}
	return os.Chown(path, int(a.cred.Uid), int(a.cred.Gid))
}
