package snapshot

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/millrace-cdc/millrace/capture/internal/publish"
	"github.com/millrace-cdc/millrace/capture/internal/state"
	"github.com/millrace-cdc/millrace/schema"
)

// repairKeys is how many keys one query looks for.
const repairKeys = 500

// readKeys reads the rows of a repair. A key that has no row becomes a delete.
func (w *worker) readKeys(ctx context.Context, l *Load, from state.Bound) error {
	done, size := 0, repairKeys
	if from != nil {
		done, _ = strconv.Atoi(from[0]) // a repair's bound counts the keys that are done
	}
	for done < len(l.repair) && !l.cancelled.Load() {
		if err := w.persist(ctx, l, func() error {
			began, keys := time.Now(), l.repair[done:min(done+size, len(l.repair))]
			end := done + len(keys)
			c := &Chunk{Load: l, From: from, To: state.Bound{strconv.Itoa(end)}, Last: end == len(l.repair), Rows: publish.NewBatch(), found: map[string]bool{}}
			rows, packet, err := w.begin(c, keysSQL(l.shape, l.decoder.SelectList(), keys))
			if err == nil {
				packet, err = w.fill(c, rows, packet)
			}
			if packet != nil {
				size = max(size/2, 1)
				w.abandon(c)
				return nil
			}
			for i := 0; i < len(keys) && err == nil; i++ {
				err = c.Rows.AddAbsence(l.out, keys[i], &w.stamp, c.found)
			}
			if err == nil {
				err = w.finish(ctx, c)
			}
			if w.throttle.Pay(ctx, began, c.Read, c.bytes); err == nil {
				done, from = end, c.To
			}
			return err
		}); err != nil {
			return err
		}
	}
	return nil
}

func keysSQL(t *schema.Table, list string, keys []schema.Row) string {
	rows := make([]string, len(keys))
	for i, key := range keys {
		var equal []string
		for n, part := range t.Key {
			value, _ := valueSQL(&t.Columns[part.Column], key[n]) // the sequencer has checked that the key is Findable
			equal = append(equal, schema.Quote(t.Columns[part.Column].Name)+" = "+value)
		}
		rows[i] = strings.Join(equal, " AND ")
	}
	return "SELECT " + list + " FROM " + t.SQL() + " WHERE " + strings.Join(rows, " OR ")
}

// Findable reports whether a query is certain to find the row with a key. Otherwise, finding none is no reason for a delete.
func Findable(t *schema.Table, key schema.Row) bool {
	if len(key) != len(t.Key) {
		return false
	}
	for i, part := range t.Key {
		if _, exact := valueSQL(&t.Columns[part.Column], key[i]); !exact || key[i].Null {
			return false
		}
	}
	return true
}

// valueSQL spells a key's value. It is not exact where the value may stand in for another.
func valueSQL(c *schema.Column, v schema.Value) (sql string, exact bool) {
	moment := func(micros int64) (string, bool) {
		at := time.UnixMicro(micros).UTC()
		return at.Format("'2006-01-02 15:04:05.999999'"), at.Year() > 0 && at.Year() <= 9999 && (micros != 0 || c.Type != schema.Timestamp)
	}
	switch c.Kind() {
	case schema.KindInt16, schema.KindInt32, schema.KindInt64, schema.KindYear, schema.KindBool:
		return strconv.FormatInt(v.Int, 10), true
	case schema.KindDecimal:
		if len(v.Bytes) == 0 || len(v.Bytes) > schema.MaxDecimalBytes {
			return "", false
		}
		return string(schema.AppendDecimalText(nil, v.Bytes, c.Scale)), true
	case schema.KindDate:
		return moment(v.Int * schema.Day)
	case schema.KindDateTime, schema.KindTimestamp:
		return moment(v.Int)
	case schema.KindBytes:
		return fmt.Sprintf("x'%x'", v.Bytes), true
	case schema.KindText:
		ascii := !slices.ContainsFunc(v.Bytes, func(b byte) bool { return b >= utf8.RuneSelf })
		unicode := c.Charset == "utf8mb4" && utf8.Valid(v.Bytes) && !schema.MayStandIn(v.Bytes)
		return fmt.Sprintf("CONVERT(_utf8mb4 x'%x' USING %s) COLLATE %s", v.Bytes, c.Charset, c.Collation),
			c.Labels == nil && c.Charset != "" && (unicode || ascii && c.Charset != "sjis" && c.Charset != "swe7")
	default:
		return "", false
	}
}
