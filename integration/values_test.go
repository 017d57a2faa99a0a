package integration

import (
	"bytes"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
)

var seed = flag.Uint64("seed", 1, "seed of the random values")

const (
	randomRows = 120
	// copyOffset is added to a row's id in the copy that travels through the binlog.
	copyOffset = 1000
)

// family is a set of columns that fits in one InnoDB row. It has a table with a key, and one without.
type family struct {
	name    string
	columns []randomColumn
}

func (f family) keyed() string   { return f.name + "_keyed" }
func (f family) keyless() string { return f.name + "_keyless" }

func (f family) names() string {
	return list(len(f.columns), func(i int) string { return fmt.Sprintf("c%d", i) })
}

func TestRandomValuesAreTheSameOnBothPaths(t *testing.T) {
	t.Parallel()
	for i, format := range formats {
		for k, s := range sources {
			t.Run(format+"/"+s.name, func(t *testing.T) {
				t.Parallel()
				t.Logf("-seed=%d", *seed)
				j := newJob(t, s)
				j.capture.Kafka.Format = format
				testRandomValues(j, generator{rand.New(rand.NewPCG(*seed, uint64(i*len(sources)+k)))})
			})
		}
	}
}

func testRandomValues(j *job, g generator) {
	families := []family{
		{"numbers", g.numberColumns()},
		{"times", g.temporalColumns()},
		{"texts", g.textColumns(j.charsets())},
		{"others", g.otherColumns()},
	}
	j.capture.Snapshot.ChunkRows = 50
	j.exec("SET sql_mode = 'ALLOW_INVALID_DATES'", "SET time_zone = '+00:00'")
	for _, f := range families {
		f.create(j, g)
	}
	capture := j.startCapture()
	j.startApply()
	for _, f := range families {
		capture.awaitSnapshot(f.keyed())
		capture.awaitSnapshot(f.keyless())
	}
	j.awaitEqual()

	for _, f := range families {
		for _, table := range []string{f.keyed(), f.keyless()} {
			// Apply finds a keyless row only if the binlog's image of it equals the snapshot's in every column.
			j.exec(fmt.Sprintf("INSERT INTO %[1]s SELECT id + %[2]d, %[3]s FROM %[1]s", table, copyOffset, f.names()),
				fmt.Sprintf("UPDATE %s SET id = -id WHERE id <= %d", table, randomRows/4),
				fmt.Sprintf("DELETE FROM %s WHERE id BETWEEN 1 AND %d", table, randomRows))
		}
	}
	j.awaitEqual()
	j.stopAll()
	for _, f := range families {
		f.checkImages(j, f.keyed())
		f.checkImages(j, f.keyless())
	}
}

func (f family) create(j *job, g generator) {
	j.t.Helper()
	// Signedness, character sets and labels are listed in the binlog by position among the columns of their kind.
	g.Shuffle(len(f.columns), func(a, b int) { f.columns[a], f.columns[b] = f.columns[b], f.columns[a] })
	definitions := list(len(f.columns), func(i int) string { return fmt.Sprintf("c%d %s NULL", i, f.columns[i].sqlType) })
	value := func(i int) string {
		if g.IntN(10) == 0 {
			return "NULL"
		}
		return f.columns[i].value()
	}
	rows := list(randomRows, func(i int) string { return fmt.Sprintf("(%d, %s)", i+1, list(len(f.columns), value)) })
	j.exec("CREATE TABLE "+f.keyed()+" (id INT PRIMARY KEY, "+definitions+")",
		"CREATE TABLE "+f.keyless()+" (id INT, "+definitions+")",
		"INSERT INTO "+f.keyed()+" VALUES "+rows,
		"INSERT INTO "+f.keyless()+" SELECT * FROM "+f.keyed())
}

// checkImages compares each row's image from the snapshot with that of its copy from the binlog.
func (f family) checkImages(j *job, table string) {
	j.t.Helper()
	images := map[string]image{}
	for _, e := range j.envelopes(table) {
		images[e.Op+string(e.After["id"])] = e.After
	}
	for i, c := range f.columns {
		name := fmt.Sprintf("c%d", i)
		for id := 1; id <= randomRows; id++ {
			read, logged := images["r"+strconv.Itoa(id)][name], images["c"+strconv.Itoa(id+copyOffset)][name]
			if read == nil || !bytes.Equal(read, logged) {
				j.t.Errorf("%s.%s (%.40s) of row %d is\n%.600s from the snapshot and\n%.600s from the binlog", table, name, c.sqlType, id, read, logged)
				break
			}
		}
	}
}

// charsets lists the source's character sets for text.
func (j *job) charsets() []string {
	j.t.Helper()
	var names []string
	for _, row := range j.sourceRows("SHOW CHARACTER SET WHERE charset <> 'binary'") {
		names = append(names, row[0])
	}
	slices.Sort(names)
	return names
}

// Conversion tables differ between implementations in a handful of characters, which random text would miss.
func TestEveryCharacterOfEveryCharacterSet(t *testing.T) {
	t.Parallel()
	j := newJob(t, plain)
	j.capture.Source.Tables = []string{j.name + `\.repertoire`}
	j.createRepertoire()
	j.startCapture()
	j.startApply()
	j.awaitEqual("repertoire")
	j.exec("UPDATE repertoire SET id = id + 10000")
	j.awaitEqual("repertoire")
	j.stopAll()
}

// Several codes of a set can convert to one character, such as the two backslashes of sjis.
func TestEveryCodeIsAKeyOfItsOwn(t *testing.T) {
	t.Parallel()
	j := newJob(t, plain)
	j.capture.Source.Tables = []string{j.name + `\.codes_.*`}
	charsets := slices.DeleteFunc(j.charsets(), func(name string) bool { return strings.HasPrefix(name, "utf") || name == "ucs2" })
	j.exec("SET sql_mode = ''", "CREATE TABLE bytes (code VARBINARY(3))", "INSERT INTO bytes SELECT CHAR(n - 1) FROM "+numbers(1<<16),
		"DELETE FROM bytes WHERE LENGTH(code) = 2 AND code < x'81'",
		"INSERT INTO bytes SELECT CONCAT(x'8F', code) FROM bytes WHERE LENGTH(code) = 2 AND code > x'A1'")
	for _, charset := range charsets {
		j.exec(fmt.Sprintf("CREATE TABLE codes_%[1]s (k VARCHAR(1) PRIMARY KEY) COLLATE %[1]s_bin", charset),
			fmt.Sprintf(`INSERT IGNORE INTO codes_%[1]s SELECT CONVERT(code USING %[1]s) FROM bytes
				WHERE CHAR_LENGTH(CONVERT(code USING %[1]s)) = 1 AND CAST(CONVERT(code USING %[1]s) AS BINARY) = code`, charset))
	}
	j.startCapture()
	j.startApply()
	for _, charset := range charsets {
		j.awaitRows("SELECT count(*) FROM st_codes_"+charset, j.sourceRows("SELECT COUNT(*) FROM codes_" + charset)[0][0])
	}
	j.stopAll()
}

// createRepertoire creates a table with a column for each character set. It holds each sequence of one or two bytes
// that is a character there, assigned or not, EUC's three-byte ones, and whatever the set has of Unicode's first plane.
func (j *job) createRepertoire() {
	j.t.Helper()
	const perRow = 64 // few enough for a report of a difference to show the place
	charsets := j.charsets()
	j.exec("SET sql_log_bin = 0", "SET sql_mode = ''",
		"CREATE TABLE codes (id INT, bytes VARBINARY(3), point CHAR(1) CHARACTER SET utf32, KEY (id))",
		fmt.Sprintf("INSERT INTO codes SELECT (n - 1) DIV %d, CHAR(n - 1), NULL FROM %s", perRow, numbers(1<<16)),
		"INSERT INTO codes SELECT id + 2000, CONCAT(x'8F', bytes), NULL FROM codes WHERE LENGTH(bytes) = 2 AND bytes > x'A1'",
		fmt.Sprintf("INSERT INTO codes SELECT 4000 + n DIV %d, NULL, CHAR(n USING utf32) FROM %s WHERE n NOT BETWEEN 55296 AND 57343",
			perRow, numbers(1<<16)),
		"CREATE TABLE repertoire (id INT PRIMARY KEY, "+
			list(len(charsets), func(i int) string { return fmt.Sprintf("%[1]s TEXT CHARACTER SET %[1]s", charsets[i]) })+")",
		"INSERT INTO repertoire SELECT id, "+list(len(charsets), func(i int) string { return j.charactersOf(charsets[i]) })+
			" FROM codes GROUP BY id",
		"SET sql_log_bin = 1")
}

// charactersOf returns an aggregate over the table codes.
func (j *job) charactersOf(charset string) string {
	j.t.Helper()
	width := j.sourceInt("SELECT maxlen FROM information_schema.character_sets WHERE character_set_name = '" + charset + "'")
	// Half of a surrogate pair passes for a character in ucs2, but is none.
	return fmt.Sprintf(`GROUP_CONCAT(CASE
		WHEN bytes IS NULL THEN CONVERT(point USING %[1]s)
		WHEN LENGTH(bytes) > %[2]d OR '%[1]s' = 'ucs2' AND bytes >= x'D8' AND bytes < x'E0' THEN NULL
		WHEN CAST(CONVERT(bytes USING %[1]s) AS BINARY) = bytes THEN CONVERT(bytes USING %[1]s)
	END SEPARATOR '')`, charset, width)
}
