package stack

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
)

// A Service is a process whose output goes to a file, such as a run of capture or apply.
type Service struct {
	*Process
	LogPath string
}

// StartService starts cmd as [StartProcess] does, and replaces the file at logPath with its output.
func StartService(cmd *exec.Cmd, logPath string) (*Service, error) {
	log, err := os.Create(logPath)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	cmd.Stdout, cmd.Stderr = log, log
	process, err := StartProcess(cmd)
	if err != nil {
		return nil, err
	}
	return &Service{Process: process, LogPath: logPath}, nil
}

// Explain adds the end of the log to err, since the file goes with its temporary folder.
func (s *Service) Explain(err error) error {
	text, _ := os.ReadFile(s.LogPath) // err is worth reporting without it
	return fmt.Errorf("%w\n%s ends:\n%s", err, filepath.Base(s.LogPath), lastLines(string(text)))
}

var servingAt = regexp.MustCompile(`msg=serving url=(\S+)`)

// PageURL returns the address of the live page, once capture or apply has logged it.
func (s *Service) PageURL() (string, error) {
	text, err := os.ReadFile(s.LogPath)
	if err != nil {
		return "", err
	}
	found := servingAt.FindSubmatch(text)
	if found == nil {
		return "", fmt.Errorf("%s has no address of a page", filepath.Base(s.LogPath))
	}
	return string(found[1]), nil
}
