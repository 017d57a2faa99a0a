package integration

import (
	"bytes"
	"context"
	"encoding/binary"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// pastSession outlasts the group's session and capture's lease, which are 10 s each.
const pastSession = 12 * time.Second

type fault struct {
	name string
	// weight is how many more than one there are in about 500 faults. Those that stop the pipeline for long are rare.
	weight int
	// inject starts the fault, or reports that it has nothing to hit now.
	inject     func() bool
	needsKafka bool
	// alone marks a fault that only the services' timeouts end. No other follows until they have, since a kill would
	// hide a timeout that is missing.
	alone bool
}

func (c *chaos) faults() []fault {
	short := func() time.Duration { return c.between(50*time.Millisecond, time.Second) }
	return slices.Concat([]fault{
		{name: "kill -9 capture", weight: 70, inject: func() bool { return c.replace(c.captures, c.activeCapture(), c.startCapture) }},
		{name: "kill -9 apply", weight: 60, inject: func() bool { return c.replace(c.members, c.anyAwake(c.members), c.startApply) }},
		{name: "pause capture", weight: 50, inject: func() bool { return c.freeze(c.activeCapture(), short()) }},
		{name: "pause apply", weight: 50, inject: func() bool { return c.freeze(c.anyAwake(c.members), short()) }},
		{name: "pause capture past its lease", weight: 2, inject: func() bool {
			return c.freeze(c.activeCapture(), pastSession) && c.scale(&c.captures, 2, c.startCapture)
		}},
		{name: "pause apply past its session", weight: 2, inject: func() bool {
			return c.freeze(c.anyAwake(c.members), pastSession) && c.scale(&c.members, max(2, len(c.members)), c.startApply)
		}},
		{name: "add or remove a standby capture", weight: 16, inject: func() bool { return c.scale(&c.captures, 3-len(c.captures), c.startCapture) }},
		{name: "scale apply", weight: 30, inject: func() bool { return c.scale(&c.members, 1+(len(c.members)+c.IntN(3))%4, c.startApply) }},
		{name: "kill -9 MySQL", weight: 2, inject: func() bool { return c.crash("MySQL", c.source, c.work.reconnect) }},
		{name: "kill -9 the target", weight: 4, inject: func() bool { return c.crash("target", c.targetServer, c.reconnectTarget) }},
		{name: "kill -9 Kafka", weight: 1, needsKafka: true, inject: func() bool { return c.crash("Kafka", kafka, func() {}) }},
		{name: "lose the answer to a commit in the target", weight: 12, inject: c.loseTargetCommit},
		{name: "lose the answer to a commit in Kafka", weight: 12, needsKafka: true, inject: c.loseKafkaCommit},
		{name: "lose the answer to a commit in Kafka, and kill -9 capture", weight: 10, needsKafka: true, inject: func() bool {
			return c.loseKafkaCommit() && c.replace(c.captures, c.activeCapture(), c.startCapture)
		}},
		{name: "silence every connection for good", alone: true, inject: c.silenceAll},
	}, c.networkFaults("MySQL", c.toMySQL), c.networkFaults("the target", c.toSink), c.networkFaults("Kafka", c.toKafka))
}

func (c *chaos) networkFaults(server string, p *proxy) []fault {
	on := func(name string, weight int, hit func(w *wire, span time.Duration)) fault {
		return fault{name: name + " connections to " + server, weight: weight, needsKafka: p == c.toKafka, inject: func() bool {
			wires := p.working()
			if len(wires) == 0 {
				return false
			}
			span := c.between(100*time.Millisecond, 1500*time.Millisecond)
			for _, w := range pick(c.generator, wires, []*wire{pick(c.generator, wires...)}) {
				hit(w, span)
			}
			return true
		}}
	}
	return []fault{
		on("cut", 19, func(w *wire, _ time.Duration) { w.cut() }),
		on("stall", 22, (*wire).stall),
		on("half-open", 11, func(w *wire, span time.Duration) {
			w.halfOpen(pick(c.generator, w.client, w.server))
			c.after(span, w.cut)
		}),
	}
}

func (c *chaos) after(span time.Duration, end func()) {
	c.ending.Add(1)
	time.AfterFunc(span, func() {
		defer c.ending.Done()
		end()
	})
}

// silenceAll is a firewall that has forgotten its connections: no end hears of it, and new connections work.
func (c *chaos) silenceAll() bool {
	if moved, _ := c.lookAtTarget(); !moved || len(c.outages) > 0 {
		return false
	}
	for _, w := range slices.Concat(c.toMySQL.working(), c.toKafka.working(), c.toSink.working()) {
		w.halfOpen()
	}
	return true
}

// spring sets a trap for a moment, and reports whether it caught an answer.
func spring(p *proxy, t *trap) bool {
	p.trap.Store(t)
	defer p.trap.Store(nil)
	for range 200 {
		if time.Sleep(time.Millisecond); t.sprung.Load() {
			return true
		}
	}
	return false
}

func (c *chaos) loseKafkaCommit() bool {
	return spring(c.toKafka, &trap{request: func(request []byte) bool {
		// A request opens with its length and its kind.
		return len(request) > 6 && int(binary.BigEndian.Uint32(request)) == len(request)-4 &&
			kmsg.Key(binary.BigEndian.Uint16(request[4:])) == kmsg.EndTxn
	}})
}

func (c *chaos) loseTargetCommit() bool {
	if c.mirror != nil {
		return spring(c.toSink, &trap{request: func(request []byte) bool { return bytes.Contains(request, []byte("COMMIT;")) }})
	}
	return spring(c.toSink, &trap{answer: confirmsCommit})
}

// confirmsCommit looks for PostgreSQL's CommandComplete message.
func confirmsCommit(answer []byte) bool {
	return bytes.Contains(answer, []byte("C\x00\x00\x00\x0bCOMMIT\x00"))
}

// awake leaves out the paused services, which must live to wake up in a world that has moved on.
func (c *chaos) awake(services []*service) []*service {
	return where(services, func(s *service) bool { return time.Now().After(c.wakesAt[s]) })
}

func (c *chaos) anyAwake(services []*service) *service {
	if awake := c.awake(services); len(awake) > 0 {
		return pick(c.generator, awake...)
	}
	return nil
}

// activeCapture returns one that is not standing by. It may still be starting.
func (c *chaos) activeCapture() *service {
	return c.anyAwake(where(c.captures, func(s *service) bool {
		output := s.output()
		return strings.LastIndex(output, "standing by") <= strings.LastIndex(output, "msg=streaming")
	}))
}

// replace kills a service, and starts another as a supervisor would.
func (c *chaos) replace(services []*service, victim *service, start func() *service) bool {
	if victim == nil {
		return false
	}
	c.checkServices()
	victim.kill()
	services[slices.Index(services, victim)] = start()
	return true
}

func (c *chaos) freeze(s *service, span time.Duration) bool {
	if s == nil {
		return false
	}
	must(c.t, s.process.Signal(syscall.SIGSTOP))
	c.wakesAt[s] = time.Now().Add(span)
	c.after(span, func() { _ = s.process.Signal(syscall.SIGCONT) }) // fails only if the test has ended
	return true
}

// scale starts services, or sends SIGTERM to some, until there are as many as wanted.
func (c *chaos) scale(services *[]*service, want int, start func() *service) bool {
	stoppable := where(c.awake(*services), func(s *service) bool { return s.logged("msg=starting") })
	surplus := max(0, len(*services)-want)
	if len(stoppable) < surplus {
		return false
	}
	for _, i := range c.Perm(len(stoppable))[:surplus] {
		s := stoppable[i]
		s.mayExit = true
		must(c.t, s.process.Signal(syscall.SIGTERM))
		c.leaving, *services = append(c.leaving, s), where(*services, func(other *service) bool { return other != s })
	}
	for len(*services) < want {
		*services = append(*services, start())
	}
	return true
}

type restartable interface {
	Kill()
	Restart(context.Context) error
}

// outage is a server that is starting again.
type outage struct {
	restarted chan error
	// reconnect replaces the test's own connections.
	reconnect func()
}

func (c *chaos) crash(name string, server restartable, reconnect func()) bool {
	if c.outages[name] != nil {
		return false
	}
	server.Kill()
	o := &outage{restarted: make(chan error, 1), reconnect: reconnect}
	c.outages[name] = o
	go func() { o.restarted <- server.Restart(c.t.Context()) }()
	return true
}

func (c *chaos) noticeRestarts() {
	c.t.Helper()
	for name, o := range c.outages {
		select {
		case err := <-o.restarted:
			must(c.t, err)
			delete(c.outages, name)
			o.reconnect()
		default:
		}
	}
}
