package debezium

import (
	"encoding/binary"

	"github.com/millrace-cdc/millrace/schema"
)

// avroParser reads bodies. No length or count in one makes it allocate more than the body's size.
type avroParser struct {
	*parser
	in []byte
}

func (p *avroParser) parse(t *tree, body []byte) {
	p.reset(t)
	p.in = body
	p.value(t.root)
	p.bad = p.bad || len(p.in) > 0
}

func (p *avroParser) long() int64 {
	n, size := binary.Varint(p.in)
	if size <= 0 {
		p.in, p.bad = nil, true
		return 0
	}
	p.in = p.in[size:]
	return n
}

func (p *avroParser) take(size int64) (b []byte) {
	if size < 0 || size > int64(len(p.in)) {
		p.in, p.bad = nil, true
		return nil
	}
	b, p.in = p.in[:size], p.in[size:]
	return b
}

func (p *avroParser) fixed(size int64) int64 {
	var b [8]byte
	copy(b[:], p.take(size))
	return int64(binary.LittleEndian.Uint64(b[:]))
}

func (p *avroParser) value(n *node) {
	if n.optional {
		if branch := p.long(); branch != 1-n.nullBranch {
			p.bad = p.bad || branch != n.nullBranch
			return
		}
	}
	v := &p.slots[n.slot]
	switch *v = (schema.Value{}); n.wire {
	case wireInt16, wireInt32, wireInt64:
		v.Int = p.integer(n.wire, p.long())
	case wireString, wireBytes:
		v.Bytes = p.take(p.long())
	case wireFloat32:
		v.Int = p.fixed(4)
	case wireFloat64:
		v.Int = p.fixed(8)
	case wireBool:
		v.Int = p.fixed(1)
		p.bad = p.bad || v.Int > 1
	case wireFloats:
		v.Bytes = p.floats()
	case wireTextMap:
		for count := p.block(); count > 0; count = p.block() {
			for range 2 * count {
				p.take(p.long())
			}
		}
	case wireStruct:
		for _, f := range n.fields {
			p.value(f)
		}
	}
}

// block returns the number of items in the next block of an array or map. Each takes a byte at least.
func (p *avroParser) block() int64 {
	count := p.long()
	if count < 0 { // the block's size follows
		count = -count
		p.long()
	}
	if count < 0 || count > int64(len(p.in)) {
		p.in, p.bad = nil, true
		return 0
	}
	return count
}

func (p *avroParser) floats() []byte {
	start := len(p.scratch)
	for count := p.block(); count > 0; count = p.block() {
		p.scratch = append(p.scratch, p.take(4*count)...)
	}
	return p.scratch[start:]
}
