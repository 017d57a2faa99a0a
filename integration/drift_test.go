package integration

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/go-mysql-org/go-mysql/client"
	"github.com/go-mysql-org/go-mysql/mysql"
)

var (
	firstSeed = flag.Int("drift.first", 1, "the first seed of TestDrift")
	seedCount = flag.Int("drift.seeds", 4, "how many seeds TestDrift runs")
)

// TestDrift runs apart from the other tests, since its XA transactions can resync the tables of any job on the server.
func TestDrift(t *testing.T) {
	for seed := *firstSeed; seed < *firstSeed+*seedCount; seed++ {
		t.Run(fmt.Sprintf("seed=%d", seed), func(t *testing.T) {
			t.Parallel()
			newDrift(newJob(t, sources[seed%len(sources)]), seed).run()
		})
	}
}

// drift is a random history of one database. The seed fixes the statements, but not how far the services lag them.
type drift struct {
	generator
	job     *job
	conn    *client.Conn
	capture *service // nil while it is down
	tables  []driftTable
	names   int
	history []string
}

func newDrift(j *job, seed int) *drift {
	d := &drift{generator: generator{rand.New(rand.NewPCG(uint64(seed), 0))}, job: j, conn: j.connect(j.name)}
	// A name that starts with an underscore is outside the captured set.
	j.capture.Source.Tables = []string{j.name + `\.[a-z].*`}
	j.capture.Kafka.Partitions = 4
	j.capture.Kafka.Format = pick(d.generator, formats...)
	j.capture.Snapshot.ChunkRows = pick(d.generator, 2, 5, 11)
	j.t.Cleanup(func() {
		if j.t.Failed() {
			j.t.Logf("make test-drift FIRST=%d SEEDS=1 repeats this, on the %s server in %s:\n%s",
				seed, j.source.name, j.capture.Kafka.Format, strings.Join(d.history, "\n"))
		}
		// Thousands of partitions left behind would slow the later seeds.
		if topics, err := j.topics(context.Background()); err == nil {
			_, _ = admin.DeleteTopics(context.Background(), topics...)
		}
	})
	return d
}

func (d *drift) run() {
	d.createSchema()
	for range 3 {
		d.job.startApply()
	}
	d.startCapture()
	// A resync repairs any drift before it, so each round is checked. The first one races the snapshot.
	for range 3 {
		for range 25 {
			d.step()
		}
		d.awaitEqual()
	}
	d.job.stopAll()
	must(d.job.t, d.job.checkEqual(d.captured()...))
	// Each start of capture lists the server's tables.
	d.job.execUnlogged("DROP DATABASE " + d.job.name)
}

func (d *drift) step() {
	switch n := d.IntN(100); {
	case n < 45:
		d.write(d.tables)
	case n < 62:
		d.transaction()
	case n < 67:
		d.xa()
	case n < 69:
		d.unusualSession()
	case n < 86:
		d.alterColumns()
	case n < 95:
		d.alterTables()
	default:
		d.toggleCapture()
	}
}

func (d *drift) note(text string) {
	d.history = append(d.history, "-- "+text)
}

// startCapture waits for the stream, or the statements would all be over before the process is up.
func (d *drift) startCapture() {
	d.note("capture starts")
	d.capture = d.job.startCapture()
	d.capture.awaitStreaming()
}

func (d *drift) toggleCapture() {
	switch {
	case d.capture == nil:
		d.startCapture()
		return
	case d.IntN(2) == 0:
		d.note("capture is killed")
		d.job.checkServices()
		d.capture.kill()
	default:
		d.note("capture is stopped")
		d.capture.stop()
	}
	d.capture = nil
}

func (d *drift) awaitEqual() {
	if d.capture == nil {
		d.startCapture()
	}
	d.note("compare")
	d.job.awaitFence()
	d.job.awaitEqual(d.captured()...)
}

// try runs a statement that MySQL may refuse, which spares the generator a model of its rules. A syntax error or a
// lock that is not granted is the generator's own fault.
func (d *drift) try(format string, args ...any) bool {
	statement := fmt.Sprintf(format, args...)
	_, err := d.conn.Execute(statement)
	if err == nil {
		d.history = append(d.history, statement+";")
		return true
	}
	refusal, ok := errors.AsType[*mysql.MyError](err)
	if !ok || refusal.Code == mysql.ER_PARSE_ERROR || refusal.Code == mysql.ER_LOCK_WAIT_TIMEOUT {
		d.job.t.Fatalf("%s: %v", statement, err)
	}
	d.note(fmt.Sprintf("refused with %d: %s", refusal.Code, statement))
	return false
}

func (d *drift) do(format string, args ...any) {
	if !d.try(format, args...) {
		d.job.t.Fatal(d.history[len(d.history)-1])
	}
}
