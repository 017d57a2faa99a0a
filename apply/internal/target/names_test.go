package target

import (
	"strings"
	"testing"
	"unicode/utf8"
)

func TestNamesFitAndStayApart(t *testing.T) {
	long := strings.Repeat("库", 21)
	seen := map[string]bool{}
	for _, name := range []string{"xmin", "XMIN_", "xmax", long, long + "a", long + "b"} {
		got := Form{}.column(name)
		if len(got) > maxName || !utf8.ValidString(got) || seen[got] || got == "xmin" {
			t.Errorf("%s becomes %s", name, got)
		}
		seen[got] = true
	}
}
