package sequence

import (
	"context"
	"log/slog"
	"strings"
	"time"

	"github.com/millrace-cdc/millrace/capture/internal/charset"
	"github.com/millrace-cdc/millrace/capture/internal/decode"
	"github.com/millrace-cdc/millrace/capture/internal/publish"
	"github.com/millrace-cdc/millrace/capture/internal/snapshot"
	"github.com/millrace-cdc/millrace/capture/internal/source"
	"github.com/millrace-cdc/millrace/capture/internal/state"
	"github.com/millrace-cdc/millrace/pkg/control"
	"github.com/millrace-cdc/millrace/pkg/envelope"
	"github.com/millrace-cdc/millrace/pkg/kafka"
	"github.com/millrace-cdc/millrace/pkg/status"
	"github.com/millrace-cdc/millrace/schema"
)

// table is a table's stored state, and what a run derives from it.
type table struct {
	state.Table
	dirty bool

	decoder  *decode.Table
	out      *publish.Table
	encoding envelope.Encoding
	// records counts what this process has published of the table.
	records int64
	// announced is set once this run has published the layout of out.
	announced bool
	// logged decodes the rows of table maps that have this layout.
	layout []byte
	logged *decode.Logged

	// ticket counts the requests for the shape. Only the answer to the last one holds.
	ticket int
	// fresh is set while the shape is unknown but held has every change since the table was empty.
	fresh bool
	// misfit is why rows did not fit Shape. It ends the run if the server gives the same shape again.
	misfit error
	// held are changes that wait for the shape, or for the read of a keyless table.
	held []change

	load  *snapshot.Load
	began time.Time
	// beganAt is the snapshot's count of rows at that time.
	beganAt int64
	// floor is where the tracking of changes for load starts. A chunk must have seen everything before it.
	floor source.Point
	// reading is set once a keyless table's read has found its place in the stream.
	reading bool

	// changed is the last transaction with rows of this table, and done counts its bytes of row images.
	changed source.Point
	done    int64

	parents, children []*link
	// cascaded is the last transaction whose foreign-key actions on the table were published during its snapshot.
	cascaded source.Point
	// sought is set once the table was looked for as a parent.
	sought bool
}

// known reports whether Shape is the table's shape at the stream's position.
func (t *table) known() bool { return t.Phase != state.Unknown && t.Phase != state.Gone }

func (t *table) log() *slog.Logger { return slog.With("table", t.Name.String()) }

// tell logs a change of a table's schema or phase, and puts it into the report.
func (s *Sequencer) tell(t *table, what, because string) {
	if because == "" {
		t.log().Info(what)
	} else {
		t.log().Info(what, "because", because)
		what += ": " + because
	}
	s.Recorder.Event(status.SchemaEvent, t.Name.String(), what)
}

// fold returns the name by which the server tells tables apart.
func (s *Sequencer) fold(name schema.Name) schema.Name {
	if s.Server.FoldsNames {
		return schema.Name{DB: strings.ToLower(name.DB), Table: strings.ToLower(name.Table)}
	}
	return name
}

// find returns the table of that name if it is captured or watched. One that is new starts out as gone.
func (s *Sequencer) find(name schema.Name) *table {
	name = s.fold(name)
	t := s.tables[name]
	switch {
	case t == nil && s.Matches(name):
		return s.add(name, true)
	case t != nil && (t.Captured || len(t.children) > 0):
		return t
	}
	return nil
}

func (s *Sequencer) add(name schema.Name, captured bool) *table {
	t := &table{Table: state.Table{Name: name, Captured: captured, Phase: state.Gone}}
	s.tables[s.fold(name)] = t
	s.sorted = nil
	clear(s.byEvent)
	return t
}

func (s *Sequencer) captured() (count int) {
	for _, t := range s.tables {
		if t.Captured && t.Phase != state.Gone {
			count++
		}
	}
	return count
}

// enter moves a table to a phase, and ends its snapshot if one is running.
func (s *Sequencer) enter(t *table, phase state.Phase) {
	s.releaseCascadesOf(t)
	if t.load != nil {
		t.load.Cancel()
		t.load, t.reading = nil, false
	}
	if t.Phase = phase; phase == state.Live || phase == state.Gone {
		delete(s.unfinished, t)
	} else {
		s.unfinished[t] = struct{}{}
	}
	s.reconsider = true
	s.save(t)
}

// setShape makes shape the one that rows are decoded and published with.
func (s *Sequencer) setShape(ctx context.Context, t *table, shape *schema.Table) (err error) {
	s.releaseCascades() // they name columns by index
	t.Shape, t.layout, t.logged, t.announced, s.relink = shape, nil, nil, false, true
	s.save(t)
	t.decoder, err = decode.Compile(shape, func(name string) (*charset.Charset, error) { return s.Server.Charset(ctx, name) })
	if err != nil || !t.Captured {
		return err
	}
	return s.setOutput(ctx, t)
}

// barrier starts a table's next epoch.
func (s *Sequencer) barrier(t *table, b *control.Barrier) {
	s.releaseCascadesOf(t)
	if !t.announced {
		t.announced, t.Encoding = true, t.encoding
		b.Layout = &control.Layout{Topic: t.Topic.Name, TopicID: t.Topic.ID, Encoding: t.encoding, Shape: t.out.Shape, MaskedKey: s.Rules.HidesKey(t.out.Shape)}
		b.KeySchema, b.ValueSchema = t.out.Codec.AvroSchemas()
	}
	b.Epochs = []control.Epoch{s.nextEpoch(t)}
	s.addBarrier(b)
}

func (s *Sequencer) addBarrier(b *control.Barrier) {
	s.batch.AddBarrier(b, b.Action != control.Follow && !s.partial())
}

func (s *Sequencer) nextEpoch(t *table) control.Epoch {
	if t.Epoch++; t.out != nil {
		t.out = t.out.InEpoch(t.Epoch)
	}
	s.save(t)
	return control.Epoch{Table: t.Name, Topic: t.Topic.Name, Number: t.Epoch}
}

// reshape stops trusting a table's shape. It is read again, and then so are the rows.
func (s *Sequencer) reshape(t *table, reason string) {
	if t.Flowing() {
		s.tell(t, "resyncing", reason)
	}
	s.enter(t, state.Unknown)
	s.dropHeld(t)
	t.misfit = nil
	s.describe(t)
}

// reload has a table's rows read again, because a change to them cannot be published.
// A pass under way is finished first, so that a stream of such changes cannot starve it.
func (s *Sequencer) reload(t *table, reason string) {
	switch {
	case !t.Captured:
	case t.Phase == state.Unknown:
		s.dropHeld(t)
	case t.Phase == state.Live:
		s.tell(t, "resyncing", reason)
		s.enter(t, state.Waiting)
	case t.Phase == state.Loading && !t.Snapshot.Again:
		t.log().Info("resyncing after the current snapshot", "because", reason)
		t.Snapshot.Again = true
		s.save(t)
	}
}

// retire forgets a table that is dropped, renamed or no longer wanted. Its target stays as it is.
func (s *Sequencer) retire(t *table) {
	if t.Captured && t.known() {
		s.tell(t, "table is gone; its target stays", "")
	}
	s.releaseCascades()
	if t.Encoding != (envelope.Encoding{}) { // apply knows the table
		t.Encoding = envelope.Encoding{}
		s.addBarrier(&control.Barrier{Action: control.End, Epochs: []control.Epoch{s.nextEpoch(t)}})
	}
	s.enter(t, state.Gone)
	s.dropHeld(t)
	t.ticket++
	t.Shape, t.decoder, t.out, t.logged, s.relink = nil, nil, nil, nil, true
	delete(s.byTopic, t.Topic.Name)
	t.Topic, t.Snapshot, t.Rule = kafka.Topic{}, state.Snapshot{}, ""
}

// emptied publishes that a table has no rows.
func (s *Sequencer) emptied(t *table) {
	s.enter(t, state.Live)
	s.barrier(t, &control.Barrier{Action: control.Replace, Statement: true})
	t.Whole, t.Snapshot, t.Facts = true, state.Snapshot{}, state.Facts{}
}
