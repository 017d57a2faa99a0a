package source

// sessionSettings make results independent of the server's defaults. Text
// arrives unconverted, as it does in the binlog, so both take one path.
const sessionSettings = `SET NAMES utf8mb4, character_set_results = NULL, time_zone = '+00:00', autocommit = 1,
	sql_mode = 'ALLOW_INVALID_DATES', sql_select_limit = 18446744073709551615,
	sql_big_selects = 1, sql_auto_is_null = 0, max_sort_length = 16384, lock_wait_timeout = 1,
	` + Patient

// Settings that say how long the server waits for a capture that has frozen or lost its host.
const (
	// Patient is the default. It lets a session wait for Kafka.
	Patient = "net_write_timeout = 86400, wait_timeout = 2147483"
	// Impatient is for a session that holds locks between queries, which would hold up the source's users.
	Impatient = PromptReader + ", wait_timeout = 5"
	// PromptReader is enough where only a running query has locks.
	PromptReader = "net_write_timeout = 20"
)

// dialect is the SQL in which MySQL and MariaDB differ.
type dialect struct {
	identity   string // selects Server.UUID
	settings   string // sets up a session
	status     string // shows the end of the binlog
	collations string // lists id, name and character set
	setAdvice  string // tells a user how to give a variable a value for good
}

var mySQL = dialect{
	identity: "SELECT @@server_uuid",
	settings: sessionSettings + `, transaction_isolation = 'READ-COMMITTED', max_execution_time = 0, information_schema_stats_expiry = 0
		/*!80030 , show_gipk_in_create_table_and_information_schema = ON */`,
	status:     "SHOW BINARY LOG STATUS",
	collations: "SELECT id, collation_name, character_set_name FROM information_schema.collations",
	setAdvice:  "run SET PERSIST %s = %s",
}

var mariaDB = dialect{
	// MariaDB has no UUID. A server that is renamed counts as another, and its GTIDs carry the position over.
	identity: "SELECT CONCAT(@@global.server_id, '@', @@hostname, ':', @@port)",
	settings: sessionSettings + `, tx_isolation = 'READ-COMMITTED', max_statement_time = 0, max_recursive_iterations = 1000,
		query_cache_type = OFF, sql_quote_show_create = 1, idle_transaction_timeout = 0, idle_readonly_transaction_timeout = 0`,
	status: "SHOW MASTER STATUS",
	// Only this view has the ids of the uca1400 collations.
	collations: "SELECT id, full_collation_name, character_set_name FROM information_schema.collation_character_set_applicability",
	setAdvice:  "run SET GLOBAL %s = %s, and put that in the server's option file",
}
