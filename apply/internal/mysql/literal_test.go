package mysql

import (
	"fmt"
	"testing"

	"github.com/millrace-cdc/millrace/schema"
)

func TestBindLeavesNamesAndValuesAlone(t *testing.T) {
	got := bind(`SELECT '$1' FROM "a$2""b" WHERE x = $2 AND y = $1`, `it's \`, "$1")
	if want := `SELECT '$1' FROM "a$2""b" WHERE x = '$1' AND y = 'it\'s \\'`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestEveryDateOfMySQLComesBack(t *testing.T) {
	for _, year := range []int{0, 1, 1582, 1969, 2024, 2100, 9999} {
		for month := range 13 {
			for day := range 32 {
				days, _ := schema.Days(year, month, day)
				if got, want := string(appendDate(nil, days)), fmt.Sprintf("%04d-%02d-%02d", year, month, day); got != want {
					t.Fatalf("got %s, want %s", got, want)
				}
			}
		}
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
