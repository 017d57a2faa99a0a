package config

import (
	"errors"
	"fmt"
	"net/url"
	"os"
	"reflect"
	"regexp"
	"strings"
	"time"
)

var placeholder = regexp.MustCompile(`\$\{((?i)env|file):([^}]*)\}`)

// expandHook replaces placeholders in every string of the file, and turns YAML's other scalars into text.
func expandHook(_, to reflect.Type, value any) (any, error) {
	var text string
	switch v := value.(type) {
	case string:
		return expand(v, takesURL(to))
	case time.Time: // YAML reads an unquoted time as one
		text = v.Format(time.RFC3339)
	case int, uint64, float64, bool: // as text, 2.5 and true are refused where a whole number belongs
		text = fmt.Sprint(v)
	default:
		return value, nil
	}
	if to == reflect.TypeFor[string]() { // the spelling is lost: YAML has turned 007 into 7, and a date into its midnight
		return nil, errors.New("must be text: put it in quotes")
	}
	return text, nil
}

// takesURL reports whether text for a type is a URL: it is one, or a section that can be given by its first key alone.
func takesURL(t reflect.Type) bool {
	return t == reflect.TypeFor[URL]() || t.Kind() == reflect.Struct && t.NumField() > 0 && takesURL(t.Field(0).Type)
}

// expand replaces ${env:NAME} and ${file:PATH}. In a URL, what lands in the
// user, the password or a parameter is escaped, so that any password works as it is.
func expand(text string, isURL bool) (string, error) {
	var out strings.Builder
	var problems []error
	done := 0
	for _, at := range placeholder.FindAllStringSubmatchIndex(text, -1) {
		value, err := lookUp(strings.ToLower(text[at[2]:at[3]]), text[at[4]:at[5]])
		problems = append(problems, err)
		before, after := text[:at[0]], text[at[1]:]
		inLogin, inParameters := strings.Contains(after, "@"), strings.Contains(before, "?")
		if isURL && strings.Contains(before, "://") && (inLogin || inParameters) {
			value = strings.ReplaceAll(url.QueryEscape(value), "+", "%20") // in a login, + is no space
		}
		out.WriteString(text[done:at[0]] + value)
		done = at[1]
	}
	return out.String() + text[done:], errors.Join(problems...)
}

func lookUp(kind, name string) (string, error) {
	if kind == "file" {
		content, err := os.ReadFile(name)
		return strings.TrimRight(string(content), "\r\n"), err
	}
	value, ok := os.LookupEnv(name)
	if !ok {
		return "", fmt.Errorf("needs the environment variable %s, which is not set", name)
	}
	return value, nil
}
