package envelope

import (
	"strconv"

	"github.com/millrace-cdc/millrace/pkg/service"
	"github.com/millrace-cdc/millrace/schema"
)

// Source says where rows came from.
type Source struct {
	Snapshot bool
	// CommitMicros is the commit's time, or the read's for a snapshot.
	CommitMicros int64
	// NowMicros is when capture handled the rows.
	NowMicros int64
	ServerID  uint32
	GTID      []byte
	File      string
	Pos       int64
	Thread    uint32
	// Transaction, unless empty, fills the envelope's transaction block.
	Transaction string
	// TotalOrder and TableOrder count from 1, and are those of the stamp's first envelope.
	TotalOrder, TableOrder int64
}

// Stamp holds the encoded parts of an envelope that the rows of one event or
// chunk share. Only source.row, the transaction's counts and op lie between the parts.
type Stamp struct {
	head, middle, tail     []byte
	inTransaction          bool
	totalOrder, tableOrder int64
	events                 int64
}

// Events returns the number of envelopes written in a transaction block since the stamp was made.
// That is not the number of rows: a change of key makes two, and a filtered row none.
func (s *Stamp) Events() int64 { return s.events }

// nextOrders counts an envelope and returns its places.
func (s *Stamp) nextOrders() (total, table int64) {
	s.events++
	return s.totalOrder + s.events - 1, s.tableOrder + s.events - 1
}

// Stamp encodes src into s, reusing its memory.
func (c *Codec) Stamp(s *Stamp, src *Source) {
	s.inTransaction, s.totalOrder, s.tableOrder, s.events = src.Transaction != "", src.TotalOrder, src.TableOrder, 0
	if c.Format == Avro {
		c.stampAvro(s, src)
	} else {
		c.stampJSON(s, src)
	}
}

// appendAvroSourceHead appends the source block up to its field row.
func appendAvroSourceHead(b []byte, job string, table schema.Name, src *Source) []byte {
	b = appendAvroBytes(b, service.Version)
	b = appendAvroBytes(b, "mysql")
	b = appendAvroBytes(b, job)
	b = appendAvroLong(b, src.CommitMicros/1000)
	b = appendAvroText(b, strconv.FormatBool(src.Snapshot))
	b = appendAvroBytes(b, table.DB)
	b = appendAvroLong(append(b, avroNull, avroPresent), src.CommitMicros)
	b = appendAvroLong(append(b, avroPresent), src.CommitMicros*1000)
	b = appendAvroText(b, table.Table)
	b = appendAvroLong(b, int64(src.ServerID))
	b = appendAvroText(b, src.GTID)
	return appendAvroLong(appendAvroBytes(b, src.File), src.Pos)
}

// appendAvroSourceTail appends thread and query.
func appendAvroSourceTail(b []byte, src *Source) []byte {
	return append(appendAvroLongIf(b, src.Thread != 0, int64(src.Thread)), avroNull)
}

func (c *Codec) stampAvro(s *Stamp, src *Source) {
	s.head = appendAvroSourceHead(s.head[:0], c.job, c.table.Name, src)
	s.middle = appendAvroText(appendAvroSourceTail(s.middle[:0], src), src.Transaction) // the block starts with its id

	b := appendAvroLong(append(s.tail[:0], avroPresent), src.NowMicros/1000)
	b = appendAvroLong(append(b, avroPresent), src.NowMicros)
	s.tail = appendAvroLong(append(b, avroPresent), src.NowMicros*1000)
}

func (c *Codec) stampJSON(s *Stamp, src *Source) {
	number := func(b []byte, label string, n int64) []byte { return strconv.AppendInt(append(b, label...), n, 10) }
	text := func(b []byte, label, value string) []byte { return schema.AppendJSONString(append(b, label...), value) }

	b := text(s.head[:0], `,"source":{"version":`, service.Version)
	b = text(b, `,"connector":"mysql","name":`, c.job)
	b = number(b, `,"ts_ms":`, src.CommitMicros/1000)
	b = text(b, `,"snapshot":`, strconv.FormatBool(src.Snapshot))
	b = text(b, `,"db":`, c.table.DB)
	b = number(b, `,"sequence":null,"ts_us":`, src.CommitMicros)
	b = number(b, `,"ts_ns":`, src.CommitMicros*1000)
	b = text(b, `,"table":`, c.table.Table)
	b = number(b, `,"server_id":`, int64(src.ServerID))
	if len(src.GTID) == 0 {
		b = append(b, `,"gtid":null`...)
	} else {
		b = schema.AppendJSONString(append(b, `,"gtid":`...), src.GTID)
	}
	b = number(text(b, `,"file":`, src.File), `,"pos":`, src.Pos)
	s.head = append(b, `,"row":`...)

	if src.Thread == 0 {
		b = append(s.middle[:0], `,"thread":null`...)
	} else {
		b = number(s.middle[:0], `,"thread":`, int64(src.Thread))
	}
	if b = append(b, `,"query":null},"transaction":`...); s.inTransaction {
		s.middle = text(b, `{"id":`, src.Transaction)
	} else {
		s.middle = append(b, jsonNull...)
	}

	b = number(s.tail[:0], `","ts_ms":`, src.NowMicros/1000)
	b = number(b, `,"ts_us":`, src.NowMicros)
	s.tail = append(number(b, `,"ts_ns":`, src.NowMicros*1000), '}')
}
