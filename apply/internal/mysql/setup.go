package mysql

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/millrace-cdc/millrace/apply/internal/target"
	"github.com/millrace-cdc/millrace/pkg/check"
	"github.com/millrace-cdc/millrace/pkg/mysqlconn"
	"github.com/millrace-cdc/millrace/pkg/service"
	"github.com/millrace-cdc/millrace/schema"
)

// SetUp implements target.Database. The marks come last, so they tell that all are there.
func (c *Conn) SetUp(ctx context.Context) error {
	home := c.job.Home()
	if exists, err := c.exists(ctx, target.Name{Schema: home, Table: "millrace_marks"}); err != nil || exists {
		return err
	}
	create := func(table, columns string) string {
		return "CREATE TABLE IF NOT EXISTS " + c.job.Own(table) + " (consumer_group varchar(255), " + columns + ")" + tableOptions + " COLLATE " + exact
	}
	err := c.createIn(ctx, home,
		create("jobs", `subset varchar(64), version int NOT NULL, control_topic_id text NOT NULL, control_offset bigint NOT NULL,
			skipped_to bigint NOT NULL, cut_topic_id text NOT NULL, cut_offset bigint NOT NULL, PRIMARY KEY (consumer_group, subset)`),
		create("tables", `topic varchar(255), epoch bigint NOT NULL, target varchar(300) NOT NULL, record longtext NOT NULL,
			PRIMARY KEY (consumer_group, topic), INDEX (target)`),
		create("marks", `topic varchar(255), "partition" int, next_offset bigint NOT NULL, epoch bigint NOT NULL, PRIMARY KEY (consumer_group, topic, "partition")`))
	if err != nil {
		return err
	}
	return c.useHome(ctx)
}

// createIn runs statements that create tables in a database, after creating that if it is missing.
func (c *Conn) createIn(ctx context.Context, database string, statements ...string) error {
	found, err := c.query(ctx, bind("SELECT 1 FROM information_schema.schemata WHERE schema_name = $1", database))
	if err != nil {
		return err
	}
	if len(found) == 0 {
		statements = slices.Insert(statements, 0, "CREATE DATABASE IF NOT EXISTS "+quote(database))
	}
	for _, sql := range statements {
		if err := c.ddl(ctx, sql); err != nil {
			return err
		}
	}
	return nil
}

// Check implements target.Database.
func (c *Conn) Check(ctx context.Context, list *check.List, schemas []string) {
	rows, err := c.query(ctx, "SELECT @@version, @@read_only, @@log_bin AND @@binlog_format = 'STATEMENT', @@lower_case_table_names, @@sql_require_primary_key, CURRENT_USER()")
	if err != nil {
		list.Try("MySQL", "", err)
		return
	}
	version, readOnly, byStatement, folding, needsKeys, user := rows[0][0], rows[0][1] == "1", rows[0][2] == "1", rows[0][3] != "0", rows[0][4] == "1", rows[0][5]
	if readOnly {
		err = service.Passing(errors.New("it is read-only: point target.url at the primary"))
	}
	list.Try("MySQL", version, err)
	if byStatement {
		list.Need(false, "the target's binlog_format", "STATEMENT", "ROW or MIXED, for READ COMMITTED", "run SET PERSIST binlog_format = ROW")
	}
	keeps := func(r target.Route) bool { return r.NameCase == target.KeepCase }
	if folding && (c.job.NameCase == target.KeepCase || slices.ContainsFunc(c.job.Routes, keeps)) {
		list.Need(false, "name_case", "keep, on a target with lower_case_table_names", "names that it tells apart", "choose lower or upper")
	}
	if needsKeys {
		list.Advise(false, "the target's sql_require_primary_key", "ON", "OFF, if a table has no key or a very long one", "run SET PERSIST sql_require_primary_key = OFF")
	}
	for _, database := range schemas {
		lacking, err := c.lackingPrivileges(ctx, database)
		if subject := "database " + database; err != nil || lacking == nil {
			list.Try(subject, "the user may create and write tables", err)
		} else {
			at := strings.LastIndexByte(user, '@')
			list.Need(false, subject, "that the user may not "+strings.Join(lacking, ", "), privileges,
				fmt.Sprintf("run GRANT %s ON %s.* TO %s@%s", privileges, schema.Quote(database), stringLiteral(user[:at]), stringLiteral(user[at+1:])))
		}
	}
}

// lackingPrivileges tries statements on a table that does not exist, which counts roles and patterns too, and changes nothing.
func (c *Conn) lackingPrivileges(ctx context.Context, database string) (lacking []string, err error) {
	table := target.Name{Schema: database}.Helper("probe").SQL()
	probes := map[string]string{
		"SELECT": "SELECT 1 FROM " + table, "INSERT": "INSERT INTO " + table + " VALUES ()", "UPDATE": "UPDATE " + table + " SET a = 1", "DELETE": "DELETE FROM " + table,
		"CREATE": "PREPARE probe FROM " + stringLiteral("CREATE TABLE "+table+" (a int)"), "ALTER": "ALTER TABLE " + table + " FORCE", "DROP": "TRUNCATE " + table,
	}
	for privilege := range strings.SplitSeq(privileges, ", ") {
		switch err := c.exec(ctx, probes[privilege]); {
		case slices.Contains(deniedCodes, mysqlconn.Code(err)):
			lacking = append(lacking, privilege)
		case err != nil && !errors.Is(err, target.ErrMissing):
			return nil, err
		}
	}
	return lacking, nil
}
