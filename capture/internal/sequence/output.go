package sequence

import (
	"context"
	"fmt"

	"github.com/millrace-cdc/millrace/capture/internal/publish"
	"github.com/millrace-cdc/millrace/schema"
)

// setOutput works out how a table's shape is published: its rules, its encoding and its topic.
func (s *Sequencer) setOutput(ctx context.Context, t *table) error {
	plan, err := s.Rules.Compile(t.Shape)
	if err != nil {
		return err
	}
	if other := s.byTopic[t.Topic.Name]; other != nil && other != t {
		return publish.Collision(t.Topic.Name, other.Name, t.Name)
	}
	if s.byTopic[t.Topic.Name] = t; len(s.byTopic) > MaxTables {
		return TooManyTables(t.Name)
	}
	out := publish.Table{Shape: t.Shape, Rules: plan, Topic: t.Topic, MaxBytes: int(s.Publisher.Limit(t.Topic.Name))}
	if plan != nil {
		out.Shape = plan.Shape
	}
	t.encoding, out.Codec = s.Encoding, s.Encoding.Codec(s.Job, out.Shape)
	if s.Encoding.Registry {
		key, value := out.Codec.AvroSchemas()
		if out.Shape.Keyless() {
			key = ""
		}
		if t.encoding.KeyID, t.encoding.ValueID, err = s.Registry.Register(ctx, t.Topic.Name, key, value); err != nil {
			return fmt.Errorf("publish %s: %w", t.Name, err)
		}
		out.Codec = t.encoding.Codec(s.Job, out.Shape)
	}
	t.out, t.Rule = out.InEpoch(t.Epoch), s.Rules.Fingerprint(t.Name)
	t.SecretKey = s.Rules.HidesKey(t.Shape)
	return nil
}

// MaxTables is the most tables that one job captures.
const MaxTables = 10_000

// TooManyTables is the error for the first table past MaxTables.
func TooManyTables(first schema.Name) error {
	return fmt.Errorf("with %s, the job has more than %d tables, which is the limit: split source.tables among jobs of different names", first, MaxTables)
}
