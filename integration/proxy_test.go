package integration

import (
	"net"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

// proxy relays TCP connections on loopback, and breaks them on request.
type proxy struct {
	addr     string
	listener net.Listener
	trap     atomic.Pointer[trap]
	// rate, unless 0, is how many bytes of answers a connection carries in a second.
	rate atomic.Int64

	mu     sync.Mutex // guards what follows
	target string
	wires  []*wire
	// stalledUntil holds up the connections that are yet to be made.
	stalledUntil time.Time
	closed       bool
}

// A trap cuts one connection in place of passing on an answer, so the client cannot know what the server did.
type trap struct {
	// request or answer, whichever is set, recognises the exchange by the bytes of one read.
	request, answer func([]byte) bool
	sprung          atomic.Bool
}

// wire is one relayed connection.
type wire struct {
	client, server net.Conn
	stalledUntil   atomic.Pointer[time.Time]
	// silent is set once nothing passes any more, not even the news that one end has closed.
	silent  atomic.Bool
	severed atomic.Bool
	// caught is the trap whose request has passed.
	caught atomic.Pointer[trap]
}

func newProxy(t *testing.T, target string) *proxy {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	p := &proxy{addr: listener.Addr().String(), listener: listener, target: target}
	t.Cleanup(p.close)
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			p.relay(client)
		}
	}()
	return p
}

func (p *proxy) relay(client net.Conn) {
	p.mu.Lock()
	defer p.mu.Unlock()
	server, err := net.DialTimeout("tcp", p.target, time.Second)
	if err != nil {
		_ = client.Close()
		return
	}
	w := &wire{client: client, server: server}
	if p.closed {
		w.cut()
		return
	}
	w.stalledUntil.Store(new(p.stalledUntil))
	p.wires = append(slices.DeleteFunc(p.wires, func(w *wire) bool { return w.severed.Load() }), w)
	go w.pump(client, server, func(request []byte) bool {
		if t := p.trap.Load(); t != nil && t.request != nil && t.request(request) && p.trap.CompareAndSwap(t, nil) {
			w.caught.Store(t)
		}
		return true
	})
	go w.pump(server, client, func(answer []byte) bool {
		if rate := p.rate.Load(); rate > 0 {
			time.Sleep(time.Duration(len(answer)) * time.Second / time.Duration(rate))
		}
		if t := p.trap.Load(); t != nil && t.answer != nil && t.answer(answer) && p.trap.CompareAndSwap(t, nil) {
			w.caught.Store(t)
		}
		t := w.caught.Load()
		if t != nil {
			t.sprung.Store(true)
		}
		return t == nil
	})
}

// pump copies one direction, until an end closes or passes refuses.
func (w *wire) pump(from, to net.Conn, passes func([]byte) bool) {
	buffer := make([]byte, 64<<10)
	for {
		n, err := from.Read(buffer)
		for time.Now().Before(*w.stalledUntil.Load()) && !w.severed.Load() {
			time.Sleep(10 * time.Millisecond)
		}
		if err == nil && !w.silent.Load() {
			if !passes(buffer[:n]) {
				w.cut()
				return
			}
			_, err = to.Write(buffer[:n])
		}
		if err != nil {
			if !w.silent.Load() {
				w.cut()
			}
			return
		}
	}
}

// cut closes both ends, and drops what a stall holds.
func (w *wire) cut() {
	w.severed.Store(true)
	_, _ = w.client.Close(), w.server.Close()
}

// stall delays the traffic and loses none of it.
func (w *wire) stall(span time.Duration) { w.stalledUntil.Store(new(time.Now().Add(span))) }

// halfOpen closes the given ends, and lets the others believe in the connection.
func (w *wire) halfOpen(ends ...net.Conn) {
	w.silent.Store(true)
	for _, end := range ends {
		_ = end.Close()
	}
}

// working returns the connections that still carry traffic.
func (p *proxy) working() []*wire {
	p.mu.Lock()
	defer p.mu.Unlock()
	return where(p.wires, func(w *wire) bool { return !w.severed.Load() && !w.silent.Load() })
}

// stall holds up every connection, new ones too.
func (p *proxy) stall(span time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.stalledUntil = time.Now().Add(span)
	for _, w := range p.wires {
		w.stall(span)
	}
}

// switchTo cuts every connection, ends a stall, and leads new connections to target.
func (p *proxy) switchTo(target string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.target, p.stalledUntil = target, time.Time{}
	for _, w := range p.wires {
		w.cut()
	}
}

// close cuts every connection and refuses new ones.
func (p *proxy) close() {
	_ = p.listener.Close()
	p.mu.Lock()
	defer p.mu.Unlock()
	p.closed = true
	for _, w := range p.wires {
		w.cut()
	}
}

// proxySource leads capture's next starts through a proxy.
func (j *job) proxySource() *proxy { return j.proxyURL(&j.capture.Source.URL, j.source.Addr) }

// proxyTarget leads apply's next starts through a proxy.
func (j *job) proxyTarget() *proxy { return j.proxyURL(&j.apply.Target.URL, j.target.Addr) }

// proxyURL replaces a server's address in a URL with that of a new proxy to it.
func (j *job) proxyURL(url *string, server string) *proxy {
	j.t.Helper()
	p := newProxy(j.t, server)
	*url = strings.Replace(*url, server, p.addr, 1)
	return p
}
