//go:build interop

package integration

import (
	"cmp"
	"encoding/json"
	"regexp"
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
)

// testReaders has one table captured in every format. Whatever others read must equal what the JSON job wrote.
func (p *peer) testReaders(t *testing.T) {
	text := newJob(t, gtid)
	text.capture.Kafka.Format = formatJSON
	single, framed := newJob(t, gtid), newJob(t, gtid)
	registry := framed.useRegistry()
	for _, j := range []*job{text, single, framed} {
		j.createKinds(everyKind)
		j.startCapture().awaitSnapshot("kinds")
		j.changeKinds(everyKind)
		j.awaitRecords(j.topic("kinds"), kindsRecords)
	}
	var want []string
	for _, r := range text.awaitRecords(text.topic("kinds"), kindsRecords) {
		want = append(want, string(r.Key), cmp.Or(string(r.Value), "null"))
	}
	var schemas []string
	single.eachRecord(single.name+"-millrace-control", func(r *kgo.Record) { schemas = append(schemas, avroSchemasIn(t, r)...) })

	java := func(j *job, args ...string) []string {
		return p.judge(t, append([]string{"read", kafka.Brokers[0], j.topic("kinds")}, args...)...)
	}
	kcat := runTool(t, "kcat", "-C", "-q", "-e", "-Z", "-b", kafka.Brokers[0], "-t", text.topic("kinds"), "-f", `%k\n%s\n`)
	const otherJob = `payload\.(source\.|ts_)|schema\.`
	wantSame(t, "JsonConverter", want, java(text, "json"), `$^`)
	wantSame(t, "kcat", want, kcat, `: "NULL" \| null$`)
	wantSame(t, "Avro's single-object decoder", want, java(single, append([]string{"single"}, schemas...)...), otherJob)
	wantSame(t, "Avro with a registry", want, java(framed, "registry", registry.url), otherJob)
}

func avroSchemasIn(t *testing.T, control *kgo.Record) []string {
	t.Helper()
	var epoch struct {
		Key   string `json:"key_schema"`
		Value string `json:"value_schema"`
	}
	must(t, json.Unmarshal(control.Value, &epoch))
	return slices.DeleteFunc([]string{epoch.Key, epoch.Value}, func(text string) bool { return text == "" })
}

// wantSame compares lines of JSON, but for the differences that match a pattern.
func wantSame(t *testing.T, reader string, want, got []string, ignored string) {
	t.Helper()
	if len(got) != len(want) {
		t.Fatalf("%s printed %d lines of %d", reader, len(got), len(want))
	}
	for i := range want {
		wanted, read := leaves{}, leaves{}
		wanted.add(t, "", []byte(want[i]))
		read.add(t, "", []byte(got[i]))
		if wrong := slices.DeleteFunc(read.differences(wanted), regexp.MustCompile(ignored).MatchString); len(wrong) > 0 {
			t.Errorf("%s, line %d (got | want): %.100q", reader, i, wrong[:min(len(wrong), 8)])
			return
		}
	}
}

// testEvolution has Apache Avro judge what a registry's rule BACKWARD would.
func (p *peer) testEvolution(t *testing.T) {
	j := newJob(t, gtid)
	registry := j.useRegistry()
	j.exec("CREATE TABLE things (id INT PRIMARY KEY, name VARCHAR(9), weight FLOAT NOT NULL, size ENUM('s'), price DECIMAL(5,2), at DATETIME, n TINYINT)",
		"INSERT INTO things VALUES (1, 'a', 1.5, 's', 1, NOW(), 1)")
	j.startCapture()
	j.startApply()
	j.awaitEqual()
	changes := []string{
		"ADD count INT NOT NULL", "ADD place POINT", "RENAME COLUMN count TO amount", "MODIFY n BIGINT", "MODIFY weight DOUBLE NULL", "MODIFY size ENUM('s', 'm')",
		"MODIFY price DECIMAL(9,3)", "MODIFY at DATETIME(6)", "DROP place", "MODIFY id BIGINT",
		"MODIFY name VARCHAR(20) NOT NULL, DROP PRIMARY KEY, ADD PRIMARY KEY (id, name), DROP n", "MODIFY amount TEXT",
	}
	for _, change := range changes {
		j.exec("ALTER TABLE things "+change, "UPDATE things SET id = id + 1")
		j.awaitEqual()
	}
	for subject, want := range map[string][]string{
		"-key":   {"COMPATIBLE", "COMPATIBLE"},
		"-value": append(slices.Repeat([]string{"COMPATIBLE"}, len(changes)-1), "INCOMPATIBLE"), // a number became text
	} {
		if got := p.judge(t, "compatible", registry.url, j.topic("things")+subject); !slices.Equal(got, want) {
			t.Errorf("%s: got %v, want %v", subject, got, want)
		}
	}
}
