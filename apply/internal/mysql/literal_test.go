package mysql

import (
	"testing"

	"github.com/millrace-cdc/millrace/schema"
)

func TestBindLeavesNamesAndValuesAlone(t *testing.T) {
	got := bind(`SELECT '$1' FROM "a$2""b" WHERE x = $2 AND y = $1`, `it's \`, "$1")
	if want := `SELECT '$1' FROM "a$2""b" WHERE x = '$1' AND y = 'it\'s \\'`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestJSONIsBuiltOnlyWhereParsingWouldChangeIt(t *testing.T) {
	for doc, want := range map[string]string{
		`{"1.10": [1, 1.0, -0.25, "\"1.10"]}`: `'{"1.10": [1, 1.0, -0.25, "\\"1.10"]}'`,
		`{"a:": [1.10, 0.5, 1e20, null]}`:     `CAST(JSON_OBJECT('a:', JSON_ARRAY(1.10, 0.5e0, 1e20, null)) AS JSON)`,
		`0.30000000000000004`:                 `CAST(0.30000000000000004e0 AS JSON)`,
		`[1.10, word]`:                        `'[1.10, word]'`,
		`"\`:                                  `'"\\'`,
	} {
		if got := string(appendJSON(nil, []byte(doc))); got != want {
			t.Errorf("%s: got %s, want %s", doc, got, want)
		}
	}
}

func TestATimeIsSpelledByItsValueAlone(t *testing.T) {
	for micros, want := range map[int64]string{36_000_000_000: "'1970-01-01 10:00:00'", 120_000: "'1970-01-01 00:00:00.120000'"} {
		c := column{kind: schema.KindDateTime, source: &schema.Column{Type: schema.DateTime, Scale: 3}}
		if got := c.literal(schema.Value{Int: micros}); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
