package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/millrace-cdc/millrace/deploy/stack"
)

// A child is a contender's process, with its output in a file.
type child struct {
	process *stack.Process
	logPath string
}

func startChild(logPath, program string, args ...string) (*child, error) {
	out, err := os.Create(logPath)
	if err != nil {
		return nil, err
	}
	defer out.Close()
	cmd := exec.Command(program, args...)
	cmd.Stdout, cmd.Stderr = out, out
	process, err := stack.StartProcess(cmd)
	if err != nil {
		return nil, err
	}
	return &child{process: process, logPath: logPath}, nil
}

// explain adds the end of the log to err, since the log goes when the benchmark ends.
func (c *child) explain(err error) error {
	const tail = 3000
	text, _ := os.ReadFile(c.logPath)
	return fmt.Errorf("%w\n%s ends:\n%s", err, filepath.Base(c.logPath), text[max(0, len(text)-tail):])
}

func (c *child) running() error {
	select {
	case <-c.process.Done():
		return errors.Join(fmt.Errorf("the writer of %s exited", filepath.Base(c.logPath)), c.process.Wait())
	default:
		return nil
	}
}

// followLog opens the log at its present end.
func (c *child) followLog() (*os.File, error) {
	file, err := os.Open(c.logPath)
	if err != nil {
		return nil, err
	}
	if _, err := file.Seek(0, io.SeekEnd); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

// awaitLog reads from until text appears. It gives up when healthy fails.
func awaitLog(ctx context.Context, from io.Reader, text string, healthy func() error) error {
	var seen bytes.Buffer
	return await(ctx, fmt.Sprintf("%q in the log", text), 5*time.Millisecond, func() (bool, error) {
		seen.Next(max(0, seen.Len()-len(text)))
		if _, err := seen.ReadFrom(from); err != nil {
			return false, err
		}
		return bytes.Contains(seen.Bytes(), []byte(text)), healthy()
	})
}
