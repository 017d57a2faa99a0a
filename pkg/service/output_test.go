package service

import (
	"io"
	"strings"
	"testing"

	"github.com/spf13/cobra"
)

type lines [][]string

func (l lines) Print(out io.Writer) {
	for _, cells := range l {
		Line(out, cells...)
	}
}

func TestColumnsLineUpPastAnEmptyLastCell(t *testing.T) {
	var out strings.Builder
	command := &cobra.Command{}
	command.SetOut(&out)
	if err := NewOutput(command).Show(lines{{"KEY", "COLUMNS"}, {"(id)=(1)", ""}, {"(id)=(100)", "a\tb"}}); err != nil {
		t.Fatal(err)
	}
	if want := "KEY         COLUMNS\n(id)=(1)    \n(id)=(100)  \"a\\tb\"\n"; out.String() != want {
		t.Errorf("got\n%swant\n%s", &out, want)
	}
}
