package main

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/millrace-cdc/millrace/capture/internal/backlog"
	"github.com/millrace-cdc/millrace/capture/internal/binlog"
	"github.com/millrace-cdc/millrace/capture/internal/publish"
	"github.com/millrace-cdc/millrace/capture/internal/sequence"
	"github.com/millrace-cdc/millrace/capture/internal/source"
	"github.com/millrace-cdc/millrace/capture/internal/state"
	"github.com/millrace-cdc/millrace/pkg/check"
	"github.com/millrace-cdc/millrace/pkg/mysqlconn"
	"github.com/millrace-cdc/millrace/pkg/rules"
	"github.com/millrace-cdc/millrace/schema"
)

// check runs every check at the first start, and after that those on the server's settings, since it may be another one.
func (p *process) check(ctx context.Context, server *source.Server, conn *mysqlconn.Conn) error {
	var list check.List
	if c := p.config.Load(); p.checked {
		server.Check(&list, conn, c.serverID())
	} else if list = checkOn(ctx, c, server, conn); list.Err() == nil {
		list.Warn()
		p.checked = true
	}
	return list.Err()
}

// checkAll connects, and returns every finding.
func checkAll(ctx context.Context, c *Config) (list check.List) {
	server, conn, err := c.openSource(ctx)
	if err != nil {
		list.Try("MySQL", "", err)
		checkKafka(ctx, &list, c, nil)
		return list
	}
	defer conn.Close()
	return checkOn(ctx, c, server, conn)
}

// checkOn returns every finding, for a source that is reached.
func checkOn(ctx context.Context, c *Config, server *source.Server, conn *mysqlconn.Conn) (list check.List) {
	logging := server.Check(&list, conn, c.serverID())
	if logging {
		list.Try("grant REPLICATION SLAVE", "the binlog can be read", checkStream(ctx, server, conn))
	}
	checkKafka(ctx, &list, c, checkTables(&list, c, server, conn, logging))
	return list
}

// checkStream opens the binlog at its end, as a guest beside a job that may be running.
func checkStream(ctx context.Context, server *source.Server, conn *mysqlconn.Conn) error {
	head, err := server.Head(conn)
	if err != nil {
		return err
	}
	stream, _, err := binlog.Client{Server: server, ServerID: backlog.GuestID()}.Open(ctx, head)
	if err == nil {
		stream.Close()
	}
	return err
}

// checkKafka also finds the tables that would share a topic.
func checkKafka(ctx context.Context, list *check.List, c *Config, tables []schema.Name) {
	var topics []string
	byTopic := map[string]schema.Name{}
	kept := map[schema.Name]string{}
	if c.Kafka.Topic != "" { // tables keep the topics that a former template gave them
		stored, _ := state.Read(ctx, c.Kafka.Kafka, c.Name) // what is wrong with Kafka shows below
		for _, t := range cmp.Or(stored, &state.State{}).Tables {
			kept[t.Name] = t.Topic.Name
		}
	}
	for _, name := range tables {
		topic := cmp.Or(kept[name], c.Kafka.Topic.Name(c.Name, name))
		if other, taken := byTopic[topic]; taken {
			list.Try("kafka.topic", "", publish.Collision(topic, other, name))
		}
		topics, byTopic[topic] = append(topics, topic), name
	}
	publish.Check(ctx, list, c.Kafka.Kafka, c.Name, topics)
	if c.encoding().Registry {
		client, err := c.registry()
		if err == nil {
			err = client.Ping(ctx)
		}
		list.Try("schema registry", "it answers", err)
	}
}

// checkTables returns the tables that are captured. logging is set if the server has a binlog to ask about.
func checkTables(list *check.List, c *Config, server *source.Server, conn *mysqlconn.Conn, logging bool) (tables []schema.Name) {
	all, err := source.Tables(conn)
	var names, captured []string
	for _, name := range all {
		if names = append(names, name.String()); c.matches(name) {
			tables, captured = append(tables, name), append(captured, name.String())
		}
	}
	if !list.Try("tables", strings.TrimSuffix(fmt.Sprintf("%d match: %s", len(tables), check.Some(captured)), ": "), err) {
		return nil
	}
	if len(tables) > sequence.MaxTables {
		list.Try("tables", "", sequence.TooManyTables(tables[sequence.MaxTables]))
		return nil
	}
	for _, pattern := range c.Source.Tables {
		list.Matches("source.tables", pattern, names)
	}
	for i, rule := range c.Rules {
		list.Matches(fmt.Sprintf("rules[%d].match", i), rule.Match, captured)
	}
	for i, name := range tables {
		if !logging || i > 0 && name.DB == tables[i-1].DB { // they are sorted, so each database is checked once
			continue
		}
		if err := server.CheckLogged(conn, name.DB); err != nil {
			list.Try("binlog filters", "", err)
		}
	}
	if len(tables) > 0 && list.Try("grant SELECT", "the tables can be read", server.CheckReadable(conn, tables)) {
		checkShapes(list, c, server, conn, tables)
	}
	checkNames(list, tables)
	return tables
}

// checkShapes compiles the rules, and finds the tables without a key.
func checkShapes(list *check.List, c *Config, server *source.Server, conn *mysqlconn.Conn, tables []schema.Name) {
	keyed, err := server.Keyed(conn)
	var keyless []string
	for _, name := range tables {
		if (rules.Set{Rules: c.Rules}).Fingerprint(name) != "" {
			found, err := server.Describe(conn, name, "")
			if err == nil && found.Shape != nil {
				var plan *rules.Plan
				plan, err = c.rules().Compile(found.Shape)
				if plan != nil && !plan.Shape.Keyless() {
					keyed[name], err = true, checkNamedKey(list, conn, plan.Shape)
				}
			}
			if mysqlconn.Code(err) != mysql.ER_LOCK_WAIT_TIMEOUT {
				list.Try("rules of "+name.String(), "they fit its columns", err)
			}
		}
		if !keyed[name] {
			keyless = append(keyless, name.String())
		}
	}
	if err != nil || keyless == nil {
		list.Try("keys", "every table has one", err)
		return
	}
	list.Advise(false, "keys", "no key in "+check.Some(keyless),
		"a primary key, for speed: such a table is copied exactly, but through one partition, and its snapshot starts again after a stop",
		"run ALTER TABLE … ADD PRIMARY KEY, or name a key in rules")
}

// checkNamedKey warns of a published key that MySQL does not keep unique, which only a rule can have chosen.
func checkNamedKey(list *check.List, conn *mysqlconn.Conn, published *schema.Table) error {
	var columns []string
	for _, i := range published.KeyColumns() {
		columns = append(columns, published.Columns[i].Name)
	}
	unique, err := source.Unique(conn, published.Name, columns)
	if err == nil && !unique {
		list.Advise(false, "key of "+published.Name.String(), "no unique index on "+strings.Join(columns, ", "),
			"a key that no two published rows ever share, or they become one row in the target", "add a UNIQUE index, or name more columns in the rule's key")
	}
	return err
}

// checkNames warns of the tables that apply's default template would give one target.
func checkNames(list *check.List, tables []schema.Name) {
	first := map[string]schema.Name{}
	var colliding []string
	for _, name := range tables {
		if other, taken := first[strings.ToLower(name.Table)]; taken {
			colliding = append(colliding, other.String()+" and "+name.String())
		} else {
			first[strings.ToLower(name.Table)] = name
		}
	}
	if colliding != nil {
		list.Advise(false, "name collisions", "one default target for "+check.Some(colliding), "a target for each, unless apply has that already",
			"in apply.yaml, set target.table to public.st_${database_name}_${table_name}, or add a route with merge: true")
	}
}
