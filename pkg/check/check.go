package check

import (
	"errors"
	"fmt"
	"io"
	"log/slog"
	"regexp"
	"slices"
	"strings"

	"github.com/millrace-cdc/millrace/pkg/config"
)

// Level is how a finding turned out.
type Level string

// The levels. Only a Problem keeps a service from starting.
const (
	OK      Level = "ok"
	Warning Level = "warning"
	Problem Level = "problem"
)

// Finding is one prerequisite.
type Finding struct {
	Level   Level  `json:"level"`
	Subject string `json:"subject"`
	Found   string `json:"found"`
	Needed  string `json:"needed,omitempty"`
	Fix     string `json:"fix,omitempty"`

	cause error // of a Try, kept so that callers can tell its kind
}

func (f Finding) String() string {
	if f.Needed == "" {
		return f.Subject + ": " + f.Found
	}
	return fmt.Sprintf("%s: found %s; needed %s; %s", f.Subject, f.Found, f.Needed, f.Fix)
}

// List is the findings so far.
type List []Finding

// Need adds a finding that is a problem unless ok.
func (l *List) Need(ok bool, subject, found, needed, fix string) {
	l.add(ok, Finding{Level: Problem, Subject: subject, Found: found, Needed: needed, Fix: fix})
}

// Advise adds a finding that is a warning unless ok.
func (l *List) Advise(ok bool, subject, found, needed, fix string) {
	l.add(ok, Finding{Level: Warning, Subject: subject, Found: found, Needed: needed, Fix: fix})
}

// Try adds the outcome of an attempt, whose error names its own fix. It reports whether there was none.
func (l *List) Try(subject, found string, err error) bool {
	if err != nil {
		found = err.Error()
	}
	l.add(err == nil, Finding{Level: Problem, Subject: subject, Found: found, cause: err})
	return err == nil
}

func (l *List) add(ok bool, f Finding) {
	if ok {
		f = Finding{Level: OK, Subject: f.Subject, Found: f.Found}
	}
	*l = append(*l, f)
}

// Err returns the problems. If one heals by itself, service.IsPassing holds for them all, since it may have caused the rest.
func (l List) Err() error {
	var problems []error
	for _, f := range l {
		if f.cause != nil {
			problems = append(problems, fmt.Errorf("%s: %w", f.Subject, f.cause))
		} else if f.Level == Problem {
			problems = append(problems, errors.New(f.String()))
		}
	}
	return errors.Join(problems...)
}

// Warn logs the warnings.
func (l List) Warn() {
	for _, f := range l {
		if f.Level == Warning {
			slog.Warn(f.String())
		}
	}
}

// Print writes the findings for a person.
func (l List) Print(out io.Writer) {
	counts := map[Level]int{}
	for _, f := range l {
		counts[f.Level]++
		if f.Needed == "" {
			fmt.Fprintf(out, "%-8s %s\n", f.Level, strings.ReplaceAll(f.String(), "\n", "\n           "))
		} else {
			fmt.Fprintf(out, "%-8s %s\n           found:  %s\n           needed: %s\n           fix:    %s\n", f.Level, f.Subject, f.Found, f.Needed, f.Fix)
		}
	}
	fmt.Fprintf(out, "\nProblems: %d. Warnings: %d.\n", counts[Problem], counts[Warning])
}

// Some names a few of many things for a message.
func Some(names []string) string {
	const shown = 5
	if len(names) > shown {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:shown], ", "), len(names)-shown)
	}
	return strings.Join(names, ", ")
}

// Matches adds a warning, with the near misses, unless the pattern at key matches one of some db.table names.
func (l *List) Matches(key string, pattern config.Pattern, names []string) {
	if slices.ContainsFunc(names, pattern.Match) {
		return
	}
	fix := "check that the tables exist, and that the user may read them"
	if near := config.Nearest(pattern.String(), names); len(near) > 0 {
		fix = "the nearest tables are " + strings.Join(near, ", ") + `; write a pattern such as '` + regexp.QuoteMeta(near[0]) + `' or 'db\..*'`
	}
	l.Advise(false, key, "that the pattern '"+pattern.String()+"' matches no table", "a regular expression for a whole db.table, in its letter case", fix)
}
