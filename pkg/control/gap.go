package control

import (
	"errors"
	"fmt"

	"github.com/millrace-cdc/millrace/pkg/config"
)

// ErrGap means that changes are lost to a service, so that only a new snapshot makes the target right.
var ErrGap = errors.New("there is a gap")

// OnGap says what a service does about ErrGap.
type OnGap string

// The choices.
const (
	StopOnGap   OnGap = "stop"
	ResyncOnGap OnGap = "resync"
)

// UnmarshalText parses the choice.
func (o *OnGap) UnmarshalText(text []byte) error {
	return config.Choose(o, text, StopOnGap, ResyncOnGap)
}

// WithRepair adds the remedy to a gap, and leaves any other error as it is.
func WithRepair(err error) error {
	if errors.Is(err, ErrGap) {
		return fmt.Errorf("%w. To repair it, run `capture resync --all --config capture.yaml` and start again; on_gap: resync does that by itself", err)
	}
	return err
}
