package calc

import (
	"errors"
	"math/big"
	"math/bits"
	"strconv"

	"github.com/millrace-cdc/millrace/schema"
)

// MySQL's limits for a DECIMAL.
const (
	maxPrecision = schema.MaxDigits
	maxScale     = 30
)

var (
	errOverflow = errors.New("an integer result is outside BIGINT: compute with decimals, as in x * 1.0")
	errDigits   = errors.New("a number has more digits before the point than its type: choose a wider type, or leave the row out with `where`")
)

// tens holds the powers of ten. They are only read.
var tens = func() (powers [2*maxPrecision + 1]big.Int) {
	powers[0].SetInt64(1)
	for i := 1; i < len(powers); i++ {
		powers[i].Mul(&powers[i-1], big.NewInt(10))
	}
	return powers
}()

// whole returns the most digits that an exact number has before the point.
func (x *Expr) whole() int {
	if x.class == decimal {
		return x.Type.Precision() - x.Type.Scale
	}
	if x.low == 0 && x.high == 0 {
		return 0
	}
	return max(len(strconv.FormatInt(min(x.low, -1), 10))-1, len(strconv.FormatInt(max(x.high, 0), 10)))
}

// small reads a value of KindDecimal that has up to eight bytes, without its point.
func small(b []byte) int64 {
	n := int64(int8(b[0]))
	for _, c := range b[1:] {
		n = n<<8 | int64(c)
	}
	return n
}

// load sets into to the exact number v times 10^scale. scale is at least that of x. It overwrites e.z.
func (x *Expr) load(into *big.Int, e *Env, v schema.Value, scale int) *big.Int {
	n := into
	if scale > x.Type.Scale {
		n = &e.z // a product allocates if it overwrites a factor
	}
	switch {
	case x.class == integer:
		n.SetInt64(v.Int)
	case len(v.Bytes) <= 8:
		n.SetInt64(small(v.Bytes))
	case v.Bytes[0] < 0x80:
		n.SetBytes(v.Bytes)
	default:
		u, _ := schema.ParseUnscaled(v.Bytes)
		var magnitude [32]byte
		n.Neg(n.SetBytes(u.Append(magnitude[:0], false)))
	}
	if n != into {
		into.Mul(n, &tens[scale-x.Type.Scale])
	}
	return into
}

// store returns n, which has the scale of x, as a value of x.
func (x *Expr) store(e *Env, n *big.Int) schema.Value {
	if x.class == integer {
		if !n.IsInt64() {
			return e.fail(errOverflow)
		}
		return schema.Value{Int: n.Int64()}
	}
	if n.CmpAbs(&tens[x.Type.Precision()]) >= 0 {
		return e.fail(errDigits)
	}
	var u schema.Unscaled
	for i, word := range n.Bits() {
		u[i*bits.UintSize/64] |= uint64(word) << (i * bits.UintSize % 64)
	}
	return e.keep(u.Append(e.arena, n.Sign() < 0))
}

// direction says which way a quotient is rounded.
type direction int

const (
	nearest direction = iota // halves away from zero, as in MySQL
	down
	up
	towardZero
)

// quotient divides e.x by divisor, in place, and returns it. divisor must not be 0, nor be the register e.x or e.z.
func (e *Env) quotient(divisor *big.Int, way direction) *big.Int {
	sign := e.x.Sign() * divisor.Sign()
	e.x.QuoRem(&e.x, divisor, &e.z)
	away := way == down && sign < 0 || way == up && sign > 0 || way == nearest && e.z.Lsh(&e.z, 1).CmpAbs(divisor) >= 0
	if away && e.z.Sign() != 0 {
		e.x.Add(&e.x, e.z.SetInt64(int64(sign)))
	}
	return &e.x
}
