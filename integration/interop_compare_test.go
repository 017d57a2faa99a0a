//go:build interop

package integration

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"math/big"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
)

// deliberate matches the differences that docs/debezium.md lists, as "path: ours | Debezium's".
var deliberate = regexp.MustCompile(`^(?:` + strings.Join([]string{
	`\w* header\.(millrace\.|__debezium\.context\.)`,
	`\w* value\.payload\.(source\.version|ts_[mun]s):`,
	`\w* value\.payload\.source\.(ts_ms: \d+ \| \d+0{3}|ts_us: \d+ \| \d+0{6}|ts_ns: \d+ \| \d+0{9})$`,
	`t? value\.payload\.source\.(thread: \d+ \| null|ts_us: \d+ \| \d+0{3}|ts_ns: \d+ \| \d+0{6})$`,
	` value\.payload\.ddl: "DROP TABLE `,
	` value\.payload\.tableChanges\.0\.table\.columns\.(\w+\.autoIncremented: null|flag\.\w+: (-6|"TINYINT"|null)) \|`,
	` value\.payload\.tableChanges\.0\.table\.columns\.(price|huge)\.\w+: (8|"DOUBLE"|null) \|`,
	`r value\.payload\.source\.(ts_[mun]s:|pos:|snapshot: "true")`,
	`\w* value\.payload\.source\.snapshot: "false" \| null$`,
	`r value\.payload\.after\.(ts6: .*0Z"|exact: 1.2345678) \|`,
	`[cud] value\.payload\.(before|after)\.doc: .*": `,
	`\w value\.payload\.after\.(zero: null|zero_year: 0) \|`,
	`\w value\.schema\.fields\.(before|after)\.fields\.(zero\.optional: true|fallback\.default: ) \|`,
}, "|") + `)`)

// leaves holds every scalar of some JSON documents by its path.
type leaves map[string]string

func (l leaves) add(t *testing.T, path string, text []byte) {
	t.Helper()
	var value any
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	if decoder.Decode(&value) != nil {
		value = string(text)
	}
	l.walk(path, value)
}

// walk names a schema's fields and a table's columns, and notes their order.
func (l leaves) walk(path string, value any) {
	switch value := value.(type) {
	case map[string]any:
		for key, member := range value {
			l.walk(path+"."+key, member)
		}
	case []any:
		l[path+".count"] = fmt.Sprint(len(value))
		for i, item := range value {
			name := fmt.Sprint(i)
			if object, _ := item.(map[string]any); object["field"] != nil {
				name, object["place"] = fmt.Sprint(object["field"]), i
			} else if object["position"] != nil {
				name = fmt.Sprint(object["name"])
			} else if object["data_collection"] != nil { // Debezium lists them in the order of a hash
				_, name, _ = strings.Cut(fmt.Sprint(object["data_collection"]), ".")
			}
			l.walk(path+"."+name, item)
		}
	case json.Number: // 1.0E3 is 1000
		number, _, _ := big.ParseFloat(value.String(), 10, 128, big.ToNearestEven)
		l[path] = number.Text('g', 25)
	default:
		text, _ := json.Marshal(value)
		l[path] = string(text)
	}
}

func leavesOf(t *testing.T, r *kgo.Record) leaves {
	t.Helper()
	l := leaves{}
	l.add(t, "key", r.Key)
	l.add(t, "value", r.Value)
	for _, h := range r.Headers {
		l.add(t, "header."+h.Key, h.Value)
	}
	return l
}

// differences returns lines of the form "path: ours | theirs".
func (l leaves) differences(theirs leaves) (lines []string) {
	all := maps.Clone(l)
	maps.Copy(all, theirs)
	for _, path := range slices.Sorted(maps.Keys(all)) {
		if l[path] != theirs[path] {
			lines = append(lines, fmt.Sprintf("%s: %s | %s", path, l[path], theirs[path]))
		}
	}
	return lines
}

// compare checks records of capture against the connector's, field by field.
func (c *connector) compare(ours, theirs []*kgo.Record) {
	t := c.job.t
	t.Helper()
	if len(ours) != len(theirs) {
		t.Fatalf("%s has %d records, and Debezium's topic %d", ours[0].Topic, len(ours), len(theirs))
	}
	reported := map[string]bool{}
	for i := range ours {
		other := leavesOf(t, theirs[i])
		for path, value := range other {
			other[path] = strings.ReplaceAll(value, c.name, c.job.name)
		}
		for _, line := range leavesOf(t, ours[i]).differences(other) {
			line = strings.Trim(other["value.payload.op"], `"`) + " " + line
			if _, rest, _ := strings.Cut(line, " "); !deliberate.MatchString(line) && !reported[rest] {
				reported[rest] = true
				t.Errorf("%s, record %d: %.300s", ours[i].Topic, i, line)
			}
		}
	}
}

func (c *connector) compareTable(table string, count int) {
	c.job.t.Helper()
	c.compare(c.job.awaitRecords(c.job.topic(table), count), c.awaitRecords(c.topic(table), count))
}

func (p *peer) testRecords(t *testing.T) {
	eachSource(t, func(j *job) {
		j.capture.Kafka.Format = formatJSON
		j.createKinds(everyKind)
		j.exec("SET sql_mode = ''",
			"CREATE TABLE notes (text VARCHAR(9))", "INSERT INTO notes VALUES ('a')",
			"CREATE TABLE pairs (a INT NOT NULL, b VARCHAR(9) NOT NULL, PRIMARY KEY (b, a))", "INSERT INTO pairs VALUES (1, 'x')",
			"CREATE TABLE uniques (a INT NOT NULL, UNIQUE KEY (a))", "INSERT INTO uniques VALUES (1)",
			"CREATE TABLE edges (id INT PRIMARY KEY, fallback INT DEFAULT 5, zero DATE NOT NULL, zero_or_null DATETIME, exact FLOAT, ancient DATE, zero_year YEAR, comma ENUM('a,b'))",
			"INSERT INTO edges VALUES (1, NULL, '0000-00-00', '0000-00-00', 1.2345678, '1000-01-01', 0, 'a,b')")
		c, capture := p.startConnector(j, nil), j.startCapture()
		for _, table := range j.sourceTables() {
			capture.awaitSnapshot(table)
			c.awaitRecords(c.topic(table), 1)
		}
		j.changeKinds(everyKind)
		j.exec("UPDATE notes SET text = 'b'", "DELETE FROM notes", "INSERT INTO notes VALUES (NULL)", "UPDATE pairs SET a = 2", "DELETE FROM uniques",
			"INSERT INTO edges SELECT 2, fallback, zero, zero_or_null, exact, ancient, zero_year, comma FROM edges")
		for table, count := range map[string]int{"kinds": kindsRecords, "pairs": 4, "uniques": 3, "edges": 2} {
			c.compareTable(table, count)
		}
		// Debezium follows the delete of a row without a key with a record that has neither key nor value.
		c.compare(j.awaitRecords(j.topic("notes"), 4), slices.DeleteFunc(c.awaitRecords(c.topic("notes"), 5), func(r *kgo.Record) bool { return r.Value == nil }))
	})
}

func (p *peer) testOptions(t *testing.T) {
	eachSource(t, func(j *job) {
		decimals := map[*source]string{plain: "string", gtid: "double"}[j.source]
		j.capture.Kafka.Format = formatJSON
		j.capture.More["kafka.decimals"] = decimals
		j.capture.More["kafka.debezium"] = "{schema_changes: true, transactions: true, truncates: true, heartbeat: 1s}"
		j.exec("CREATE TABLE prices (id INT PRIMARY KEY, price DECIMAL(9,2), big BIGINT UNSIGNED)", "INSERT INTO prices VALUES (1, -0.10, 1)")
		j.createItems("items", 1)
		j.createKinds(everyKind)
		c := p.startConnector(j, map[string]string{"decimal.handling.mode": decimals, "provide.transaction.metadata": "true", "heartbeat.interval.ms": "1000"})
		capture := j.startCapture()
		for _, table := range j.sourceTables() {
			capture.awaitSnapshot(table)
			c.awaitRecords(c.topic(table), 1)
		}
		j.exec("BEGIN", "INSERT INTO prices VALUES (2, 1234567.80, 2), (3, NULL, 3)", "UPDATE prices SET id = id + 10 WHERE id > 1", "UPDATE items SET name = 'b'", "DELETE FROM prices WHERE id = 1", "COMMIT",
			"TRUNCATE items", "ALTER TABLE prices ADD note VARCHAR(9) NOT NULL")
		j.exec("ALTER TABLE kinds ADD note INT")
		j.awaitHolding(j.name, "ALTER TABLE kinds", 1)
		j.exec("DROP TABLE kinds")

		c.compareTable("prices", 11)
		c.compareTable("items", 3)
		beats := "__debezium-heartbeat."
		c.compare(j.awaitRecords(beats+j.name, 1)[:1], c.awaitRecords(beats+c.name, 1)[:1])
		update := leavesOf(j.t, j.awaitRecords(j.topic("items"), 2)[1])
		id := update["value.payload.transaction.id"]
		c.compare(j.awaitHolding(j.name+".transaction", id, 2), j.awaitHolding(c.name+".transaction", id, 2))
		for _, ddl := range []string{"ALTER TABLE prices", "ALTER TABLE kinds", "DROP TABLE `"} {
			c.compare(j.awaitHolding(j.name, ddl, 1), j.awaitHolding(c.name, ddl, 1))
		}
	})
}
