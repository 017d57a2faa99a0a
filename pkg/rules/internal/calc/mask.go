package calc

import (
	"crypto/hmac"
	"crypto/sha256"
	"hash"

	"github.com/millrace-cdc/millrace/schema"
)

// Hash returns the HMAC-SHA256 of x's text, in hex. Equal values of columns of different widths hash alike.
func Hash(x *Expr, salt string) *Expr {
	return unary(textType(2*sha256.Size), canonical(x), func(e *Env, v schema.Value) schema.Value {
		mac := e.macs[salt]
		if mac == nil {
			if e.macs == nil {
				e.macs = map[string]hash.Hash{}
			}
			mac = hmac.New(sha256.New, []byte(salt))
			e.macs[salt] = mac
		}
		mac.Reset()
		mac.Write(v.Bytes)
		sum := e.keep(mac.Sum(e.arena))
		return e.keep(appendHex(e.arena, sum))
	})
}

// Replace returns a fixed text for each value of x that is not NULL.
func Replace(x *Expr, with string) *Expr {
	value := schema.Value{Bytes: []byte(with)}
	return unary(textType(int64(len(with))), x, func(*Env, schema.Value) schema.Value { return value })
}
