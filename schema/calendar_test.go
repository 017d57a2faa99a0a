package schema

import (
	"fmt"
	"testing"
	"time"
)

func TestEveryStoredDateHasADayOfItsOwn(t *testing.T) {
	seen := map[int64]bool{}
	for _, year := range []int{0, 1, 1582, 1900, 2000, 2023, 2024, 9999} {
		for month := range 13 {
			for day := range 32 {
				days, exists := Days(year, month, day)
				y, m, d := time.Unix(days*86_400, 0).UTC().Date()
				if same := y == year && int(m) == month && d == day; same != exists || !exists && y < 10_000 || seen[days] {
					t.Fatalf("%04d-%02d-%02d became %04d-%02d-%02d, exists=%t, seen before=%t", year, month, day, y, m, d, exists, seen[days])
				}
				seen[days] = true
				if got, want := string(AppendDate(nil, days)), fmt.Sprintf("%04d-%02d-%02d", year, month, day); got != want {
					t.Fatalf("%s came back as %s", want, got)
				}
			}
		}
	}
}
