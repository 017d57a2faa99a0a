package alert

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v5"
)

const (
	// maxWaiting is how many notices wait for a receiver that is down. Past it, the oldest go.
	maxWaiting  = 200
	sendTimeout = 10 * time.Second
	// lastWords bounds the sending at the end, so that a dead receiver cannot block a stop.
	lastWords = 3 * time.Second
)

type receiver interface {
	// key names the receiver in the log, where its address must not appear.
	key() string
	send(context.Context, Notice) error
}

// refusal is an answer that a further try would get too.
type refusal struct{ error }

// sender delivers notices to every receiver, in the background. Its methods have one caller at a time.
type sender struct {
	outboxes []outbox
	running  sync.WaitGroup
	cancel   context.CancelFunc
}

func startSender(receivers []receiver) *sender {
	ctx, cancel := context.WithCancel(context.Background())
	s := &sender{cancel: cancel}
	for _, r := range receivers {
		o := outbox{r, make(chan Notice, maxWaiting), make(chan struct{})}
		s.outboxes = append(s.outboxes, o)
		s.running.Go(func() { o.run(ctx) })
	}
	return s
}

func (s *sender) post(n Notice) {
	for _, o := range s.outboxes {
		o.post(n)
	}
}

func (s *sender) close() {
	defer s.cancel()
	defer time.AfterFunc(lastWords, s.cancel).Stop()
	for _, o := range s.outboxes {
		close(o.closing)
		close(o.waiting)
	}
	s.running.Wait()
}

// outbox delivers to one receiver, in order, so that a dead one holds up no other.
type outbox struct {
	receiver
	waiting chan Notice
	// closing cuts a long pause between tries short, so that a notice gets another try before the process ends.
	closing chan struct{}
}

// post never blocks, because it makes room and nothing else fills the queue.
func (o outbox) post(n Notice) {
	if len(o.waiting) == cap(o.waiting) {
		select {
		case old := <-o.waiting:
			o.giveUp(old, "too many are waiting")
		default: // run has emptied it meanwhile
		}
	}
	o.waiting <- n
}

func (o outbox) giveUp(n Notice, cause string) {
	slog.Error("gave up an alert", "to", o.key(), "alert", n.subject(), "cause", cause)
}

func (o outbox) run(ctx context.Context) {
	for n := range o.waiting {
		if err := o.deliver(ctx, n); err != nil {
			o.giveUp(n, err.Error())
		}
	}
}

// deliver tries until the notice is taken or refused, or until ctx ends.
func (o outbox) deliver(ctx context.Context, n Notice) error {
	pauses := backoff.NewExponentialBackOff()
	pauses.MaxInterval = 30 * time.Second
	closing, warned := o.closing, ""
	for {
		sending, cancel := context.WithTimeout(ctx, sendTimeout)
		err := o.send(sending, n)
		cancel()
		if err == nil || ctx.Err() != nil || errors.As(err, new(refusal)) {
			return err
		}
		if warned != err.Error() {
			warned = err.Error()
			slog.Warn("cannot send an alert; trying again", "to", o.key(), "cause", warned)
		}
		select {
		case <-ctx.Done():
			return err
		case <-closing:
			closing = nil // only once, or the tries would have no pause
			pauses.Reset()
		case <-time.After(pauses.NextBackOff()):
		}
	}
}
