package alert

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v5"
)

const (
	// maxWaiting is how many notices wait for a receiver that is down. Past it, the oldest go.
	maxWaiting  = 200
	sendTimeout = 10 * time.Second
)

// The statuses of a notice.
const (
	Firing  = "firing"
	Cleared = "cleared"
)

// Notice says that an alert has fired or cleared.
type Notice struct {
	// ID is the same when an alert fires and clears, whichever process says so.
	ID      string    `json:"id"`
	Status  string    `json:"status"`
	Job     string    `json:"job"`
	Service string    `json:"service"`
	Group   string    `json:"group,omitempty"`
	Rule    string    `json:"rule"`
	Detail  string    `json:"detail"`
	Since   time.Time `json:"since"`
	Time    time.Time `json:"time"`
	Sender  string    `json:"sender"`
}

func (n Notice) subject() string {
	who := n.Service
	if n.Group != "" {
		who += fmt.Sprintf(" %q", n.Group)
	}
	return fmt.Sprintf("[%s] Millrace %s, %s: %s", strings.ToUpper(n.Status), n.Job, who, n.Rule)
}

type receiver interface {
	// key names the receiver in the log, where its address must not appear.
	key() string
	send(context.Context, Notice) error
}

// refusal is an answer that a further try would get too.
type refusal struct{ error }

// outbox delivers to one receiver, in order, so that a dead one holds up no other.
type outbox struct {
	receiver
	waiting chan Notice
	// closing cuts the pauses between tries short.
	closing chan struct{}
}

// post has one caller at a time.
func (o outbox) post(n Notice) {
	for {
		select {
		case o.waiting <- n:
			return
		default:
		}
		select {
		case old := <-o.waiting:
			slog.Error("gave up an alert", "to", o.key(), "alert", old.subject(), "cause", "too many are waiting")
		default:
		}
	}
}

func (o outbox) run(ctx context.Context) {
	for n := range o.waiting {
		if err := o.deliver(ctx, n); err != nil {
			slog.Error("gave up an alert", "to", o.key(), "alert", n.subject(), "cause", err.Error())
		}
	}
}

func (o outbox) deliver(ctx context.Context, n Notice) error {
	pauses := backoff.NewExponentialBackOff()
	pauses.MaxInterval = 30 * time.Second
	for closing, warned := o.closing, ""; ; {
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
			closing = nil
			pauses.Reset()
		case <-time.After(pauses.NextBackOff()):
		}
	}
}
