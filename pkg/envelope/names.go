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

// TopicName returns <job>.<db>.<table>, escaped one-to-one.
func TopicName(job string, name schema.Name) string {
	return fitTopic(job + "." + escape(name.DB, "_-") + "." + escape(name.Table, "_-"))
}

// SecondTopicName is for a table whose TopicName Kafka refuses. Kafka cannot
// tell a dot from an underscore, so a_b.c and a.b_c may not both exist.
func SecondTopicName(job string, name schema.Name) string {
	return fitTopic(job + "." + escape(name.DB, "-") + "." + escape(name.Table, "-") + "." + digest(job+name.SQL()))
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
