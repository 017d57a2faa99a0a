package savepoint

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace-cdc/millrace/capture/internal/source"
	"github.com/millrace-cdc/millrace/capture/internal/state"
	"github.com/millrace-cdc/millrace/pkg/config"
	"github.com/millrace-cdc/millrace/pkg/control"
	"github.com/millrace-cdc/millrace/pkg/kafka"
	"github.com/millrace-cdc/millrace/pkg/service"
	"github.com/millrace-cdc/millrace/pkg/status"
)

// Version is the format of savepoints.
const Version = 1

const keyPrefix = "savepoint/"

// Savepoint is a position, and what it takes to tell which tables can be replayed from there.
type Savepoint struct {
	Version  int             `json:"version"`
	Name     string          `json:"name"`
	Time     time.Time       `json:"time"`
	Position source.Position `json:"position"`
	state.Partial
	Rewinds int64 `json:"rewinds,omitempty"`
	// Tables holds those whose changes were flowing, by topic.
	Tables map[string]Table `json:"tables,omitempty"`
}

// Table is one table at a savepoint.
type Table struct {
	Epoch int64 `json:"epoch"`
	// Ends is set if the source has no key for it: the end of its topic, at the savepoint or before.
	Ends []int64 `json:"ends,omitempty"`
}

// Store is a job's savepoints.
type Store struct {
	Kafka config.Kafka
	Job   string
}

// List returns the savepoints, oldest first.
func (s Store) List(ctx context.Context) ([]*Savepoint, error) {
	latest, err := kafka.Latest(ctx, s.Kafka, status.Topic(s.Job))
	all := []*Savepoint{}
	for key, value := range latest {
		if strings.HasPrefix(key, keyPrefix) {
			all = append(all, &Savepoint{})
			if err := control.Unmarshal(value, Version, all[len(all)-1]); err != nil {
				return nil, fmt.Errorf("%s cannot be read: %w", key, err)
			}
		}
	}
	slices.SortFunc(all, func(a, b *Savepoint) int { return a.Time.Compare(b.Time) })
	return all, err
}

func (s Store) find(ctx context.Context, name string) (found *Savepoint, names []string, err error) {
	all, err := s.List(ctx)
	for _, point := range all {
		if names = append(names, point.Name); point.Name == name {
			found = point
		}
	}
	return found, names, err
}

// Get returns the savepoint with a name.
func (s Store) Get(ctx context.Context, name string) (*Savepoint, error) {
	found, names, err := s.find(ctx, name)
	if err == nil && found == nil {
		err = config.Errorf("the job %s has no savepoint %q; it has: %s", s.Job, name, cmp.Or(strings.Join(names, ", "), "none"))
	}
	return found, err
}

var validName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_.:-]{0,127}$`)

// CheckFree refuses a name that a new savepoint cannot have.
func (s Store) CheckFree(ctx context.Context, name string) error {
	if !validName.MatchString(name) || name == "list" || name == "delete" {
		return config.Errorf("%q cannot name a savepoint: use up to 128 letters, digits and _ . : -, and neither list nor delete", name)
	}
	found, _, err := s.find(ctx, name)
	if found != nil {
		return config.Errorf("the savepoint %s exists, from %s: choose another name, or run `capture savepoint delete %[1]s`", name, service.Moment(found.Time))
	}
	return err
}

// Delete removes a savepoint.
func (s Store) Delete(ctx context.Context, name string) error {
	if _, err := s.Get(ctx, name); err != nil {
		return err
	}
	return s.put(ctx, name, nil)
}

func (s Store) put(ctx context.Context, name string, value []byte) error {
	return kafka.Put(ctx, s.Kafka, &kgo.Record{Topic: status.Topic(s.Job), Key: []byte(keyPrefix + name), Value: value})
}

// TakeAtStop takes the savepoint of a request to stop, unless it exists. The commit that ended the job can take a moment to show.
func (s Store) TakeAtStop(ctx context.Context, stop *control.Stop) error {
	if found, _, err := s.find(ctx, stop.Savepoint); err != nil || found != nil {
		return err
	}
	for {
		stored, err := state.Read(ctx, s.Kafka, s.Job)
		if err != nil {
			return err
		}
		if stored.Job != nil && stored.Job.Stopped != nil {
			_, err = s.Take(ctx, stop.Savepoint)
			return err
		}
		if !service.Sleep(ctx, 50*time.Millisecond) {
			return ctx.Err()
		}
	}
}

// Take names the position that the job has published up to.
func (s Store) Take(ctx context.Context, name string) (*Savepoint, error) {
	stored, err := state.Read(ctx, s.Kafka, s.Job)
	if err != nil {
		return nil, err
	}
	// The ends come before the position, so that whatever follows the position lies past them.
	ends, err := s.keylessEnds(ctx, stored)
	if err == nil && len(ends) > 0 {
		stored, err = state.Read(ctx, s.Kafka, s.Job)
	}
	if err != nil {
		return nil, err
	}
	if stored.Job == nil {
		return nil, fmt.Errorf("the job %s has no position yet: start capture", s.Job)
	}
	point := &Savepoint{
		Version: Version, Name: name, Time: time.Now(), Tables: map[string]Table{},
		Position: stored.Job.Position, Partial: stored.Job.Partial, Rewinds: stored.Job.Rewinds,
	}
	for _, t := range stored.Tables {
		if t.Flowing() {
			point.Tables[t.Topic.Name] = Table{t.Epoch, ends[t.Topic.Name]}
		}
	}
	value, err := json.Marshal(point)
	if err != nil {
		return nil, err
	}
	return point, s.put(ctx, name, value)
}

// keylessEnds returns the ends of the topics of tables without a key. If they have not moved, there is nothing to publish twice.
func (s Store) keylessEnds(ctx context.Context, stored *state.State) (kafka.Offsets, error) {
	var topics []string
	for _, t := range stored.Tables {
		if t.Flowing() && t.Shape.Keyless() {
			topics = append(topics, t.Topic.Name)
		}
	}
	client, err := kafka.Connect(ctx, s.Kafka)
	if err != nil {
		return nil, err
	}
	defer client.Close()
	return kafka.List(ctx, client, kafka.StableEnds, topics...)
}
