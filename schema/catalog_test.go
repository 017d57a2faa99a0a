package schema

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestCatalogRowsBecomeColumns(t *testing.T) {
	for fields, want := range map[string]Column{
		"c|int|int unsigned|YES|||||10|0||":                         {Type: Int, Unsigned: true, Nullable: true},
		"c|decimal|decimal(7,2)|NO|||||7|2||(`a` + 1)":              {Type: Decimal, Length: 7, Scale: 2, Generated: true},
		"c|datetime|datetime(3)|NO|||||||3|":                        {Type: DateTime, Scale: 3},
		"c|varchar|varchar(5)|NO|ucs2|ucs2_bin|5|10||||":            {Type: VarChar, Length: 5, Charset: "ucs2", Collation: "ucs2_bin"},
		"c|tinytext|tinytext|NO|ucs2|ucs2_bin|127|255||||":          {Type: Text, Length: 255, Charset: "ucs2", Collation: "ucs2_bin"},
		"c|multipoint|multipoint|NO||||||||":                        {Type: Geometry},
		"c|inet4|inet4|NO||||||||":                                  {Type: Char, Length: INET4Length, Charset: "binary", Collation: "`binary`"},
		`c|enum|enum('it''s','a\\b\n',',',x'61ff','')|NO|||4|4||||`: {Type: Enum, Charset: "binary", Labels: []string{"it's", "a\\b\n", ",", "a\uFFFD", ""}},
	} {
		want.Name = "c"
		got, known := ParseColumn(strings.Split(fields, "|"))
		if diff := cmp.Diff(want, got); diff != "" || !known {
			t.Errorf("%s: known=%t (-want +got):\n%s", fields, known, diff)
		}
	}
	if got, known := ParseColumn(strings.Split("c|novelty|novelty(3)|NO||||||||", "|")); known || got.Type != "novelty" {
		t.Errorf("a new type became %s, known=%t", got.Type, known)
	}
}
