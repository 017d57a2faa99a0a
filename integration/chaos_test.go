package integration

import (
	"cmp"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/millrace-cdc/millrace/deploy/stack"
)

var (
	chaosFaults = flag.Int("chaos.faults", 30, "how many faults TestChaos injects")
	chaosSeed   = flag.Uint64("chaos.seed", 1, "the seed of TestChaos; an odd one runs MySQL with GTIDs")
)

// roundFaults is the number of faults between two comparisons. A resync repairs any drift before it, and a kill ends
// any hang, so one comparison at the end would miss most of both.
const roundFaults = 50

// chaos is a job under random faults. The seed fixes the faults' order and the statements, but not how they interleave.
type chaos struct {
	generator
	*job
	work *workload

	toMySQL, toKafka, toSink *proxy
	targetServer             restartable
	captures, members        []*service
	// leaving are the services that were sent SIGTERM.
	leaving []*service
	wakesAt map[*service]time.Time
	outages map[string]*outage
	// ending counts the faults that a timer has yet to end.
	ending sync.WaitGroup

	counts map[string]int
	// flowing and resyncing count the faults that met a target which had moved since the last one, or was being resynced.
	flowing, resyncing int
	marks              string
}

// TestChaos must not run in parallel: it puts its own Kafka in the place of the shared one.
func TestChaos(t *testing.T) {
	c := newChaos(t, *chaosSeed)
	began := time.Now()
	deck := c.deal(*chaosFaults)
	for i, f := range deck {
		c.inject(f)
		if f.alone || (i+1)%roundFaults == 0 || i+1 == len(deck) {
			injected := time.Now()
			c.recoverAndCompare()
			t.Logf("equal after %d faults and %s, of which the recovery took %s", i+1, since(began), since(injected))
		}
	}
	c.stopAll()
	must(t, c.checkEqual(c.work.capturedNow()...))
	for _, s := range c.services {
		s.mustNotResync("ledger")
	}
	c.auditLedger()
	c.report(len(deck), began)
}

func since(start time.Time) time.Duration { return time.Since(start).Round(time.Second) }

func newChaos(t *testing.T, seed uint64) *chaos {
	t.Helper()
	c := &chaos{
		generator: generator{rand.New(rand.NewPCG(seed, 1))}, toKafka: newProxy(t, ""),
		wakesAt: map[*service]time.Time{}, outages: map[string]*outage{}, counts: map[string]int{},
	}
	own, ownTarget := startOwnServers(t, seed%2 == 1, c.toKafka)
	if targetIsMySQL() {
		server := ownSource(t).MySQL
		c.job, c.targetServer = newJobInto(t, own, server), server
		c.toSink = c.proxyMirror()
	} else {
		c.job, c.targetServer = newJobOn(t, own, ownTarget), ownTarget
		c.toSink = c.proxyTarget()
	}
	c.toMySQL = c.proxySource()
	if kafka.Fake() == nil {
		c.capture.Kafka.Brokers, c.apply.Kafka.Brokers = []string{c.toKafka.addr}, []string{c.toKafka.addr}
	}
	c.work = newWorkload(c.job, seed)
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("make chaos SEED=%d FAULTS=%d repeats this:\n%s", seed, *chaosFaults, strings.Join(c.work.history, "\n"))
		}
	})
	c.captures, c.members = []*service{c.startCapture()}, []*service{c.startApply(), c.startApply()}
	c.captures[0].awaitStreaming()
	return c
}

// startOwnServers returns two databases, and replaces the shared Kafka until the test ends.
// Apache Kafka advertises the proxy, or clients would use that for their first request only.
func startOwnServers(t *testing.T, gtids bool, toKafka *proxy) (own *source, target *stack.Postgres) {
	t.Helper()
	own = &source{name: "own"}
	var g errgroup.Group
	g.Go(func() (err error) {
		own.MySQL, err = stack.StartMySQL(t.Context(), stack.MySQLOptions{Flags: gtidFlags(gtids)})
		return stopLater(t, own.MySQL, err)
	})
	g.Go(func() (err error) {
		target, err = stack.StartPostgres(t.Context(), stack.PostgresOptions{})
		return stopLater(t, target, err)
	})
	g.Go(func() error {
		return replaceKafka(t, stack.KafkaOptions{Embedded: stack.EmbeddedFromEnv(false), Proxy: toKafka.addr})
	})
	must(t, g.Wait())
	toKafka.switchTo(kafka.Brokers[0])
	return own, target
}

// deal returns the faults in random order: one of each kind that a short run can afford, and the rest by weight.
func (c *chaos) deal(count int) []fault {
	var deck, pool []fault
	for _, f := range c.faults() {
		if f.needsKafka && kafka.Fake() != nil || f.alone && count < 2*roundFaults {
			continue
		}
		deck, pool = append(deck, f), append(pool, slices.Repeat([]fault{f}, f.weight)...)
	}
	for len(deck) < count {
		c.Shuffle(len(pool), func(a, b int) { pool[a], pool[b] = pool[b], pool[a] })
		deck = append(deck, pool[:min(len(pool), count-len(deck))]...)
	}
	c.Shuffle(len(deck), func(a, b int) { deck[a], deck[b] = deck[b], deck[a] })
	return deck[:count]
}

// inject waits until the fault has something to hit, so each one that is counted took place.
func (c *chaos) inject(f fault) {
	c.t.Helper()
	if c.outages["MySQL"] == nil {
		c.work.step()
	}
	time.Sleep(c.between(0, 500*time.Millisecond))
	c.await("a chance for: "+f.name, func() error {
		c.checkServices()
		c.noticeRestarts()
		return unless(f.inject(), "there was none")
	})
	c.work.note(time.Now().UTC().Format("15:04:05.000 ") + f.name)
	c.counts[f.name]++
	c.observe()
}

func (c *chaos) between(least, most time.Duration) time.Duration {
	return least + time.Duration(c.Int64N(int64(most-least)))
}

// observe keeps the figures that show whether the faults hit a pipeline at work.
func (c *chaos) observe() {
	moved, resyncing := c.lookAtTarget()
	if moved {
		c.flowing++
	}
	if resyncing {
		c.resyncing++
	}
}

// lookAtTarget reports whether the marks have moved since the last look, and whether a resync's copy exists.
func (c *chaos) lookAtTarget() (moved, resyncing bool) {
	if c.outages["target"] != nil {
		return false, false
	}
	rows, err := c.targetRows("SELECT sum(next_offset), (SELECT count(*) FROM information_schema.tables WHERE table_name LIKE 'millrace_stage_%') FROM millrace_marks")
	if err != nil { // apply has yet to create its tables
		return false, false
	}
	marks, copies, _ := strings.Cut(rows[0], "|")
	moved, c.marks = marks != c.marks, marks
	return moved, copies != "0"
}

// recoverAndCompare lets the faults run out. The services must then catch up with no help.
func (c *chaos) recoverAndCompare() {
	c.t.Helper()
	c.ending.Wait()
	c.await("the servers to restart", func() error {
		c.noticeRestarts()
		return unless(len(c.outages) == 0, "down: %v", slices.Sorted(maps.Keys(c.outages)))
	})
	c.work.pause()
	c.work.note("compare")
	c.settle(c.work.capturedNow()...)
	for _, s := range c.leaving {
		s.awaitExit(0)
	}
	c.leaving = nil
	// A process that has only just started cannot handle SIGTERM yet.
	for _, s := range slices.Concat(c.captures, c.members) {
		s.awaitOutput("msg=starting")
	}
}

func (c *chaos) report(faults int, began time.Time) {
	var lines strings.Builder
	for _, name := range slices.SortedFunc(maps.Keys(c.counts), func(a, b string) int {
		return cmp.Or(c.counts[b]-c.counts[a], cmp.Compare(a, b))
	}) {
		fmt.Fprintf(&lines, "%4d  %s\n", c.counts[name], name)
	}
	c.t.Logf("seed %d: %d faults in %s, during %d transactions; at %d the target had moved since the last, and %d met a resync\n%s",
		*chaosSeed, faults, since(began), c.work.rounds, c.flowing, c.resyncing, &lines)
}
