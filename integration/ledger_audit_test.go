package integration

import (
	"github.com/hamba/avro/v2"
	"github.com/twmb/franz-go/pkg/kgo"
)

type ledgerRow struct {
	ID      int64 `avro:"id"`
	Version int64 `avro:"version"`
}

type ledgerChange struct {
	Before *ledgerRow `avro:"before"`
	After  *ledgerRow `avro:"after"`
	Op     string     `avro:"op"`
}

func (j *job) decodeLedgerChange(schemas avroSchemas, r *kgo.Record) (c ledgerChange) {
	schema, body, err := schemas.open(r.Value)
	if err == nil {
		err = avro.Unmarshal(schema, body, &c)
	}
	if err != nil {
		j.t.Fatal(err)
	}
	return c
}

// history is what the topic has said about one id of a ledger under churn.
type history struct {
	version             int64
	seen, read, deleted bool
}

// add refuses a change that repeats an earlier one, skips one, or goes back behind one.
func (h *history) add(c ledgerChange) bool {
	ok := !h.deleted
	switch c.Op {
	case "r":
		ok = ok && !h.read && (!h.seen || c.After.Version == h.version)
		h.read = true
	case "c":
		ok = ok && !h.seen
	default:
		ok = ok && (!h.seen || c.Before.Version == h.version)
	}
	if h.seen, h.deleted = true, c.After == nil; !h.deleted {
		h.version = c.After.Version
	}
	return ok
}

// auditLedger checks that no change is in the ledger's Avro topic twice, and returns how many rows came by snapshot.
func (j *job) auditLedger() (reads int64) {
	j.t.Helper()
	schemas := j.schemas(j.topic("ledger"))
	histories := map[int64]history{}
	j.eachRecord(j.topic("ledger"), func(r *kgo.Record) {
		if r.Value == nil {
			return
		}
		c := j.decodeLedgerChange(schemas, r)
		row := c.After
		if row == nil {
			row = c.Before
		}
		h := histories[row.ID]
		if !h.add(c) {
			j.t.Fatalf("partition %d offset %d: op %s from %+v to %+v does not follow %+v",
				r.Partition, r.Offset, c.Op, c.Before, c.After, histories[row.ID])
		}
		histories[row.ID] = h
		if c.Op == "r" {
			reads++
		}
	})
	return reads
}
