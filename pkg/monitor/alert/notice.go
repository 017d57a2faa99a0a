package alert

import (
	"context"
	"fmt"
	"log/slog"
	"strings"
	"time"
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

func (n Notice) log() {
	level := slog.LevelWarn
	if n.Status == Cleared {
		level = slog.LevelInfo
	}
	slog.Log(context.Background(), level, "alert "+n.Status, "alert", n.ID, "detail", n.Detail)
}
