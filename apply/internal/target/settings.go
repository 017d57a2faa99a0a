package target

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/millrace-cdc/millrace/pkg/config"
	"github.com/millrace-cdc/millrace/pkg/mysqlconn"
)

// Settings is the target section of the configuration.
type Settings struct {
	URL config.URL `koanf:"url"`
	// TLS is for MySQL. PostgreSQL's URL has parameters for it.
	TLS         config.TLS  `koanf:"tls"`
	Writers     int         `koanf:"writers"`
	OnDDL       OnDDL       `koanf:"on_ddl"`
	Consistency Consistency `koanf:"consistency"`
	Options     `koanf:",squash"`
}

// DefaultSettings returns the settings without a URL.
func DefaultSettings() Settings {
	return Settings{Writers: 3, OnDDL: FollowDDL, Consistency: ByKey, Options: Options{
		Table: Template{table: "st_${table_name}"}, NameCase: Lower, SchemaSaveMode: CreateSchema, DataSaveMode: AppendData,
	}}
}

// Options say where and how tables are written. A route's own take the place of those in the target section.
type Options struct {
	Table          Template       `koanf:"table"`
	NameCase       NameCase       `koanf:"name_case"`
	SchemaSaveMode SchemaSaveMode `koanf:"schema_save_mode"`
	DataSaveMode   DataSaveMode   `koanf:"data_save_mode"`
	CustomSQL      string         `koanf:"custom_sql"`
	SoftDelete     *bool          `koanf:"soft_delete"`
	ExtraColumns   []ExtraColumn  `koanf:"extra_columns"`
}

// Route is one entry of routes. The first that matches a table counts.
type Route struct {
	Match   config.Pattern `koanf:"match"`
	Options `koanf:",squash"`
	Merge   bool `koanf:"merge"`
	// Types gives target types by source column.
	Types map[string]TypeName `koanf:"types"`
}

// over returns the route with defaults for the options that it leaves out.
func (r Route) over(defaults Options) Route {
	r.Options = Options{
		cmp.Or(r.Table, defaults.Table), cmp.Or(r.NameCase, defaults.NameCase), cmp.Or(r.SchemaSaveMode, defaults.SchemaSaveMode),
		cmp.Or(r.DataSaveMode, defaults.DataSaveMode), cmp.Or(r.CustomSQL, defaults.CustomSQL), cmp.Or(r.SoftDelete, defaults.SoftDelete), r.ExtraColumns,
	}
	if r.ExtraColumns == nil {
		r.ExtraColumns = defaults.ExtraColumns
	}
	return r
}

// IsMySQL reports whether the target is MySQL, and not PostgreSQL.
func (s Settings) IsMySQL() bool { return s.URL.Secret() != nil && s.URL.Secret().Scheme == "mysql" }

// defaultSchema is where a template without a schema puts its table.
func (s Settings) defaultSchema() string {
	if s.IsMySQL() {
		return strings.TrimPrefix(s.URL.Secret().Path, "/")
	}
	return "public"
}

// Validate checks the settings and the routes.
func (s Settings) Validate(routes []Route) error {
	problems := []error{
		s.URL.Require("target.url", "postgres://user:password@host:5432/database or mysql://user:password@host:3306/database", "postgres", "postgresql", "mysql"),
		config.Between("target.writers", s.Writers, 1, 64),
		s.validate("target"),
	}
	if s.IsMySQL() {
		problems = append(problems, mysqlconn.Settings{URL: s.URL, TLS: s.TLS}.Validate("target"))
		if s.defaultSchema() == "" {
			problems = append(problems, errors.New("target.url names no database: write mysql://user:password@host:3306/database"))
		}
	} else if s.TLS != (config.TLS{}) {
		problems = append(problems, errors.New("target.tls is for a MySQL target: for PostgreSQL, put sslmode=verify-full and sslrootcert into target.url"))
	}
	for i, route := range routes {
		key := fmt.Sprintf("routes[%d]", i)
		if route.Match.String() == "" {
			problems = append(problems, fmt.Errorf(`%s.match is missing: give a pattern that matches a whole db.table, such as 'shop_\d+\.orders'`, key))
		}
		if route.CustomSQL != "" || route.DataSaveMode == CustomProcessing {
			problems = append(problems, route.over(s.Options).validate(key))
		}
	}
	return errors.Join(problems...)
}

func (o Options) validate(key string) error {
	if (o.DataSaveMode == CustomProcessing) != (o.CustomSQL != "") {
		return fmt.Errorf("%s.custom_sql and data_save_mode: custom_processing go together: give both or neither", key)
	}
	return nil
}

// TypeName is a type of the target database. It goes into SQL unquoted, so nothing but a type's name is accepted.
type TypeName string

var typeName = regexp.MustCompile(`^[a-z_][a-z0-9_]*(\.[a-z_][a-z0-9_]*)?( precision| varying)?(\(\d+(, ?\d+)?\))?( unsigned| with time zone| without time zone)?(\[\])?$`)

// UnmarshalText checks the name.
func (t *TypeName) UnmarshalText(text []byte) error {
	if *t = TypeName(strings.ToLower(strings.TrimSpace(string(text)))); !typeName.MatchString(string(*t)) {
		return fmt.Errorf("is %q: give just a type, such as boolean, uuid or numeric(12,2)", text)
	}
	return nil
}
