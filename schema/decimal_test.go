package schema

import (
	"math/big"
	"math/rand/v2"
	"strings"
	"testing"
)

func TestDecimalsAgreeWithBigNumbers(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 20_000 {
		digits := 1 + random.IntN(65)
		scale := random.IntN(min(digits, 30) + 1)
		var text strings.Builder
		for range digits {
			text.WriteByte("0999912345678"[random.IntN(13)])
		}
		want, _ := new(big.Int).SetString(text.String(), 10)
		if random.IntN(2) == 0 {
			want.Neg(want)
		}
		printed := new(big.Rat).SetFrac(want, new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(scale)), nil)).FloatString(scale)

		value := AppendDecimal(nil, []byte(printed))
		got := new(big.Int).SetBytes(value)
		if value[0] >= 0x80 {
			got.Sub(got, new(big.Int).Lsh(big.NewInt(1), uint(8*len(value))))
		}
		if got.Cmp(want) != 0 {
			t.Fatalf("%s became %x, which is %s", printed, value, got)
		}
		if len(value) > 1 && (value[0] == 0 && value[1] < 0x80 || value[0] == 0xff && value[1] >= 0x80) {
			t.Fatalf("%s became %x, which is not the shortest form", printed, value)
		}
		if back := string(AppendDecimalText(nil, value, scale)); back != printed {
			t.Fatalf("%s prints as %s", printed, back)
		}
	}
}
