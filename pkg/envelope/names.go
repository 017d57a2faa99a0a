package envelope

import (
	"crypto/sha256"
	"fmt"
	"regexp"
	"strings"

	"github.com/millrace-cdc/millrace/schema"
)

// maxTopicName is Kafka's limit.
const maxTopicName = 249

// TopicTemplate names the tables' topics. Its zero value is ${name}.${database_name}.${table_name}.
type TopicTemplate string

var (
	placeholder = regexp.MustCompile(`(?i)\$\{(name|database_name|table_name)\}`)
	topicText   = regexp.MustCompile(`^[A-Za-z0-9._-]*$`)
)

// UnmarshalText parses a template.
func (t *TopicTemplate) UnmarshalText(text []byte) error {
	template := placeholder.ReplaceAllStringFunc(string(text), strings.ToLower)
	if !strings.Contains(template, "${table_name}") || !topicText.MatchString(placeholder.ReplaceAllString(template, "")) {
		return fmt.Errorf("is %q: write ${table_name} with any of ${name}, ${database_name}, letters, digits, dots, - and _", text)
	}
	*t = TopicTemplate(template)
	return nil
}

// Name returns a table's topic. The table's names are escaped one-to-one.
func (t TopicTemplate) Name(job string, table schema.Name) string {
	return fitTopic(t.fill(job, table, "_-"))
}

// Second is for a table whose Name Kafka refuses. Kafka cannot
// tell a dot from an underscore, so a_b.c and a.b_c may not both exist.
func (t TopicTemplate) Second(job string, table schema.Name) string {
	return fitTopic(t.fill(job, table, "-") + "." + digest(job+table.SQL()))
}

func (t TopicTemplate) fill(job string, table schema.Name, allowed string) string {
	db, name := escape(table.DB, allowed), escape(table.Table, allowed)
	if t == "" {
		return job + "." + db + "." + name
	}
	return strings.NewReplacer("${name}", job, "${database_name}", db, "${table_name}", name).Replace(string(t))
}

func fitTopic(name string) string {
	if len(name) <= maxTopicName {
		return name
	}
	suffix := "." + digest(name)
	return name[:maxTopicName-len(suffix)] + suffix
}

func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return fmt.Sprintf("%x", sum[:8])
}

// avroName escapes one part of an Avro name, which cannot start with a digit.
func avroName(name string) string {
	if name != "" && name[0] >= '0' && name[0] <= '9' {
		return fmt.Sprintf("_x%02X", name[0]) + escape(name[1:], "_")
	}
	return escape(name, "_")
}

var escaped = regexp.MustCompile(`^_x[0-9A-F]{2}`)

// escape writes each byte that is no letter, digit or allowed character as _xHH.
// An underscore that would read as such an escape is escaped too.
func escape(name, allowed string) string {
	var out strings.Builder
	for i := range len(name) {
		c := name[i]
		plain := c >= 'a' && c <= 'z' || c >= 'A' && c <= 'Z' || c >= '0' && c <= '9' || strings.IndexByte(allowed, c) >= 0
		if plain && (c != '_' || !escaped.MatchString(name[i:])) {
			out.WriteByte(c)
		} else {
			fmt.Fprintf(&out, "_x%02X", c)
		}
	}
	return out.String()
}
