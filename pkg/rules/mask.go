package rules

import (
	"errors"

	"github.com/millrace-cdc/millrace/pkg/config"
	"github.com/millrace-cdc/millrace/pkg/rules/internal/calc"
)

// Mask is a way to hide a column's values. Either makes the column text, and leaves NULL as it is.
type Mask string

// The masks.
const (
	Redact Mask = "redact" // Redacted for every value
	Hash   Mask = "hash"   // HMAC-SHA256 of the value's text under the salt, in hex
)

// Redacted stands in for each value of a redacted column.
const Redacted = "***"

// masking is a mask with the salt that it needs.
type masking struct {
	mask Mask
	salt string
}

func newMasking(text Mask, salt string) (masking, error) {
	var mask Mask
	switch err := config.Choose(&mask, []byte(text), Redact, Hash); {
	case err != nil: // the text may be a salt in the wrong place
		return masking{}, errors.New("must be redact or hash")
	case mask == Redact:
		return masking{mask: mask}, nil
	case salt == "":
		return masking{}, errors.New("is hash, which needs a secret: add `salt: ${env:NAME}` to the rule")
	}
	return masking{mask, salt}, nil
}

func (m masking) apply(value *calc.Expr) *calc.Expr {
	if m.mask == Hash {
		return calc.Hash(value, m.salt)
	}
	return calc.Replace(value, Redacted)
}
