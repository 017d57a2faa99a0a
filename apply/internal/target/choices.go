package target

import (
	"github.com/millrace-cdc/millrace/pkg/config"
)

// OnDDL says how far the target follows the source's DDL.
type OnDDL string

// The choices.
const (
	FollowDDL OnDDL = "follow"
	// KeepData holds back what destroys data: a dropped column stays, and TRUNCATE is left out.
	KeepData  OnDDL = "keep_data"
	StopOnDDL OnDDL = "stop"
)

// UnmarshalText parses the choice.
func (c *OnDDL) UnmarshalText(text []byte) error {
	return config.Choose(c, text, FollowDDL, KeepData, StopOnDDL)
}

// Consistency says which states the target may pass through.
type Consistency string

// The choices.
const (
	ByKey         Consistency = "key"
	ByTransaction Consistency = "transaction"
)

// UnmarshalText parses the choice.
func (c *Consistency) UnmarshalText(text []byte) error {
	return config.Choose(c, text, ByKey, ByTransaction)
}

// NameCase is the letter case of target names.
type NameCase string

// The choices.
const (
	Lower    NameCase = "lower"
	Upper    NameCase = "upper"
	KeepCase NameCase = "keep"
)

// UnmarshalText parses the choice.
func (c *NameCase) UnmarshalText(text []byte) error {
	return config.Choose(c, text, Lower, Upper, KeepCase)
}

// SchemaSaveMode says what is done about a target table before its first row.
type SchemaSaveMode string

// The choices.
const (
	CreateSchema   SchemaSaveMode = "create_schema_when_not_exist"
	RecreateSchema SchemaSaveMode = "recreate_schema"
	RequireSchema  SchemaSaveMode = "error_when_schema_not_exist"
	// IgnoreSchema neither creates the table nor checks that it fits.
	IgnoreSchema SchemaSaveMode = "ignore"
)

// UnmarshalText parses the choice.
func (c *SchemaSaveMode) UnmarshalText(text []byte) error {
	return config.Choose(c, text, CreateSchema, RecreateSchema, RequireSchema, IgnoreSchema)
}

// DataSaveMode says what is done about the rows that a target table has before its first own.
type DataSaveMode string

// The choices.
const (
	AppendData DataSaveMode = "append_data"
	// AdoptData takes the rows for a copy of the source, so that a TRUNCATE or resync may remove them.
	AdoptData        DataSaveMode = "adopt_data"
	DropData         DataSaveMode = "drop_data"
	CustomProcessing DataSaveMode = "custom_processing"
	RefuseData       DataSaveMode = "error_when_data_exists"
)

// UnmarshalText parses the choice.
func (c *DataSaveMode) UnmarshalText(text []byte) error {
	return config.Choose(c, text, AppendData, AdoptData, DropData, CustomProcessing, RefuseData)
}

// ExtraColumn is a note on the last change of a row.
type ExtraColumn string

// The choices.
const (
	OpColumn         ExtraColumn = "op"
	CommitTimeColumn ExtraColumn = "commit_time"
)

// UnmarshalText parses the choice.
func (c *ExtraColumn) UnmarshalText(text []byte) error {
	return config.Choose(c, text, OpColumn, CommitTimeColumn)
}
