package postgres

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/millrace-cdc/millrace/schema"
)

func TestNumericsAreReadBackByTheDriver(t *testing.T) {
	random, types := rand.New(rand.NewPCG(1, 2)), pgtype.NewMap()
	for range 5000 {
		digits := make([]byte, 1+random.IntN(65))
		for i := range digits {
			digits[i] = "000019"[random.IntN(6)]
		}
		scale := random.IntN(31)
		value := schema.AppendDecimal(nil, append([]byte("-")[:random.IntN(2)], digits...))
		var got pgtype.Numeric
		if err := types.Scan(pgtype.NumericOID, pgtype.BinaryFormatCode, appendNumeric(nil, value, scale), &got); err != nil {
			t.Fatal(err)
		}
		plain := func(number string) string {
			if strings.Contains(number, ".") {
				return strings.TrimSuffix(strings.TrimRight(number, "0"), ".")
			}
			return number
		}
		text, _ := got.MarshalJSON()
		if want := string(schema.AppendDecimalText(nil, value, scale)); plain(string(text)) != plain(want) {
			t.Fatalf("%s arrives as %s", want, text)
		}
	}
}

func TestNULsNeverFoldTwoKeys(t *testing.T) {
	seen := map[string]string{}
	var grow func(key string, left int)
	grow = func(key string, left int) {
		target := string(new(encoder).text(nil, []byte(key), true))
		if other, taken := seen[target]; taken || strings.Contains(target, "\x00") {
			t.Fatalf("%+q becomes %+q, as %+q does", key, target, other)
		}
		if seen[target] = key; left > 0 {
			for _, next := range []string{"\x00", "\uFFFD", "\uFDD0", "a"} {
				grow(key+next, left-1)
			}
		}
	}
	grow("", 6)
}
