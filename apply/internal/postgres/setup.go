package postgres

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/millrace-cdc/millrace/pkg/check"
	"github.com/millrace-cdc/millrace/pkg/service"
)

// SetUp implements target.Database. It takes a lock, since two CREATE TABLE IF NOT EXISTS at once can still collide.
func (c *Conn) SetUp(ctx context.Context) error {
	own := c.job.Own
	if exists, err := c.exists(ctx, own("marks")); err != nil || exists {
		return err
	}
	if err := c.Begin(ctx, false); err != nil {
		return err
	}
	err := c.Lock(ctx, "set up")
	if err == nil {
		err = c.createIn(ctx, c.job.Home(),
			`CREATE TABLE IF NOT EXISTS `+own("jobs")+` (consumer_group text, subset text, version integer NOT NULL, control_topic_id text NOT NULL,
				control_offset bigint NOT NULL, skipped_to bigint NOT NULL, cut_topic_id text NOT NULL, cut_offset bigint NOT NULL, PRIMARY KEY (consumer_group, subset))`,
			`CREATE TABLE IF NOT EXISTS `+own("tables")+` (consumer_group text, topic text COLLATE "C", epoch bigint NOT NULL,
				target text NOT NULL, record text NOT NULL, PRIMARY KEY (consumer_group, topic), UNIQUE (target, consumer_group, topic))`,
			`CREATE TABLE IF NOT EXISTS `+own("marks")+` (consumer_group text, topic text COLLATE "C", partition integer,
				next_offset bigint NOT NULL, epoch bigint NOT NULL, PRIMARY KEY (consumer_group, topic, partition)) WITH (fillfactor = 50)`)
	}
	return cmp.Or(err, c.End(ctx, err == nil))
}

// createIn runs statements that create tables in a schema, after creating that if it is missing.
func (c *Conn) createIn(ctx context.Context, namespace string, statements ...string) error {
	found, err := c.Query(ctx, "SELECT FROM pg_namespace WHERE nspname = $1", namespace)
	if err == nil && len(found) == 0 {
		if err = c.Lock(ctx, "set up"); err == nil {
			err = c.exec(ctx, "CREATE SCHEMA IF NOT EXISTS "+quote(namespace))
		}
	}
	if err == nil {
		err = c.exec(ctx, statements...)
	}
	if sqlState(err) == insufficientPrivilege {
		return fmt.Errorf("the PostgreSQL user may not create tables in the schema %s: %s", namespace, c.grantHint(namespace))
	}
	return err
}

func (c *Conn) grantHint(namespace string) string {
	return fmt.Sprintf("run CREATE SCHEMA IF NOT EXISTS %s; GRANT USAGE, CREATE ON SCHEMA %[1]s TO %s", quote(namespace), quote(c.db.Config().User))
}

func (c *Conn) exists(ctx context.Context, quotedName string) (bool, error) {
	found, err := c.Query(ctx, "SELECT WHERE to_regclass($1) IS NOT NULL", quotedName)
	if sqlState(err) == insufficientPrivilege {
		return false, fmt.Errorf("the PostgreSQL user may not use the schema of %s: run GRANT USAGE, CREATE ON SCHEMA to %s", quotedName, quote(c.db.Config().User))
	}
	return len(found) > 0, err
}

// Check implements target.Database.
func (c *Conn) Check(ctx context.Context, list *check.List, schemas []string) {
	server := c.db.PgConn()
	encoding := server.ParameterStatus("server_encoding")
	list.Need(encoding == "UTF8" || encoding == "SQL_ASCII", "database encoding", encoding, "UTF8, to hold all of MySQL's text", "create the database with ENCODING 'UTF8'")
	if server.ParameterStatus("in_hot_standby") == "on" {
		list.Try("PostgreSQL", "", service.Passing(errors.New("it is a read-only standby: point target.url at the primary")))
	}
	for _, namespace := range schemas {
		rows, err := c.Query(ctx, `SELECT coalesce((SELECT has_schema_privilege(oid, 'USAGE') AND has_schema_privilege(oid, 'CREATE') FROM pg_namespace WHERE nspname = $1),
			has_database_privilege(current_database(), 'CREATE'))`, namespace)
		if subject := "schema " + namespace; err != nil || rows[0][0] == "t" {
			list.Try(subject, "the user may create tables", err)
		} else {
			list.Need(false, subject, "that the user may not create tables", "USAGE and CREATE", c.grantHint(namespace))
		}
	}
}
