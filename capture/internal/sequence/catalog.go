package sequence

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/millrace-cdc/millrace/capture/internal/binlog"
	"github.com/millrace-cdc/millrace/capture/internal/publish"
	"github.com/millrace-cdc/millrace/capture/internal/state"
	"github.com/millrace-cdc/millrace/pkg/mysqlconn"
	"github.com/millrace-cdc/millrace/schema"
)

// MaxTables is the most tables that one job captures.
const MaxTables = 10_000

// TooManyTables is the error for the first table past MaxTables.
func TooManyTables(first schema.Name) error {
	return fmt.Errorf("with %s, the job has more than %d tables, which is the limit: split source.tables among jobs of different names", first, MaxTables)
}

// Selection says which tables are captured.
type Selection struct {
	// Matches reports whether a table is, and List returns those that the server has.
	Matches func(schema.Name) bool
	List    func(*mysqlconn.Conn) ([]schema.Name, error)
}

// catalog holds every table that the job has met. None is ever removed: one that is dropped stays, as Gone.
type catalog struct {
	Selection
	foldsNames bool

	byName  map[schema.Name]*table // by fold
	byTopic map[string]*table
	// byEvent caches find for table maps, with nil for the tables of no interest. It is cleared when interest changes.
	byEvent map[string]*table
	// unfinished holds the tables that are neither live nor gone.
	unfinished map[*table]struct{}
	// sorted caches the tables in the order of their names.
	sorted []*table
}

func newCatalog(selection Selection, foldsNames bool) catalog {
	return catalog{
		Selection: selection, foldsNames: foldsNames,
		byName: map[schema.Name]*table{}, byTopic: map[string]*table{}, byEvent: map[string]*table{}, unfinished: map[*table]struct{}{},
	}
}

// fold returns the name by which the server tells tables apart.
func (c *catalog) fold(name schema.Name) schema.Name {
	if c.foldsNames {
		return schema.Name{DB: strings.ToLower(name.DB), Table: strings.ToLower(name.Table)}
	}
	return name
}

// get returns the table of that name, or nil if the job has never met it.
func (c *catalog) get(name schema.Name) *table { return c.byName[c.fold(name)] }

// find returns the table of that name if it is captured or watched, and otherwise nil. It adds one that is new.
func (c *catalog) find(name schema.Name) *table {
	name = c.fold(name)
	t := c.byName[name]
	switch {
	case t == nil && c.Matches(name):
		return c.add(name, true)
	case t != nil && (t.Captured || len(t.children) > 0):
		return t
	}
	return nil
}

// maxCachedNames bounds byEvent on a server that keeps making new tables.
const maxCachedNames = 100_000

// findMapped is find for a table map. It allocates only the first time.
func (c *catalog) findMapped(m *binlog.TableMap) *table {
	t, cached := c.byEvent[string(m.Key)]
	if !cached {
		t = c.find(m.Name())
		if len(c.byEvent) >= maxCachedNames {
			clear(c.byEvent)
		}
		c.byEvent[string(m.Key)] = t
	}
	return t
}

// add takes in a table, as Gone.
func (c *catalog) add(name schema.Name, captured bool) *table {
	t := &table{Table: state.Table{Name: name, Captured: captured, Phase: state.Gone}}
	c.byName[c.fold(name)], c.sorted = t, nil
	clear(c.byEvent)
	return t
}

// claimTopic makes sure that a table has its topic to itself.
func (c *catalog) claimTopic(t *table) error {
	if other := c.byTopic[t.Topic.Name]; other != nil && other != t {
		return publish.Collision(t.Topic.Name, other.Name, t.Name)
	}
	if c.byTopic[t.Topic.Name] = t; len(c.byTopic) > MaxTables {
		return TooManyTables(t.Name)
	}
	return nil
}

// captured returns the captured tables that exist, sorted by name.
func (c *catalog) captured() []*table {
	if c.sorted == nil {
		c.sorted = slices.SortedFunc(maps.Values(c.byName), func(a, b *table) int { return strings.Compare(a.Name.String(), b.Name.String()) })
	}
	return slices.DeleteFunc(slices.Clone(c.sorted), func(t *table) bool { return !t.Present() })
}
