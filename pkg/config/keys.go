package config

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
)

// checkKeys reports each key of a YAML mapping that the struct type lacks. Letter case is ignored.
func checkKeys(mapping map[string]any, structType reflect.Type, prefix string) error {
	known := fields(structType)
	seen := map[string]string{}
	var problems []error
	for _, key := range slices.Sorted(maps.Keys(mapping)) {
		lower := strings.ToLower(key)
		if first, twice := seen[lower]; twice {
			problems = append(problems, fmt.Errorf("%q and %q are the same key: keep one", prefix+first, prefix+key))
		}
		seen[lower] = key
		field, ok := known[lower]
		nested, isMapping := mapping[key].(map[string]any)
		switch {
		case !ok:
			problems = append(problems, unknownKey(prefix, key, structType))
		case isMapping && len(fields(field)) > 0:
			problems = append(problems, checkKeys(nested, field, prefix+lower+"."))
		case field.Kind() == reflect.Slice && len(fields(field.Elem())) > 0:
			entries, isList := mapping[key].([]any)
			if !isList {
				entries = []any{mapping[key]}
			}
			for i, entry := range entries {
				if nested, isMapping := entry.(map[string]any); isMapping {
					problems = append(problems, checkKeys(nested, field.Elem(), fmt.Sprintf("%s%s[%d].", prefix, lower, i)))
				}
			}
		}
	}
	return errors.Join(problems...)
}

// sectionOwners names the service for each top-level section that only one has.
var sectionOwners = map[string]string{"source": "capture", "target": "apply"}

func unknownKey(prefix, key string, structType reflect.Type) error {
	if name, _, joined := strings.Cut(key, ":"); joined { // the rest is a value, and may be a password
		return fmt.Errorf("put a space after the colon of %q", prefix+name)
	}
	lower := strings.ToLower(key)
	if owner, ok := sectionOwners[prefix+lower]; ok {
		return fmt.Errorf("unknown key %q: this looks like the file for %s, and each service has its own", key, owner)
	}
	nearest := slices.MinFunc(paths(structType), func(a, b string) int { return keyDistance(lower, a) - keyDistance(lower, b) })
	hint := ""
	if strings.Contains(nearest, ".") {
		hint = " (each dot is one level of indentation)"
	}
	return fmt.Errorf("unknown key %q: the nearest known one is %q%s", prefix+key, prefix+nearest, hint)
}

// fields returns a struct's keys and their types. It is empty for any other type.
func fields(t reflect.Type) map[string]reflect.Type {
	known := map[string]reflect.Type{}
	if t.Kind() != reflect.Struct {
		return known
	}
	for field := range t.Fields() {
		switch tag := field.Tag.Get("koanf"); tag {
		case "":
		case ",squash":
			maps.Copy(known, fields(field.Type))
		default:
			known[tag] = field.Type
		}
	}
	return known
}

// paths returns the dotted keys below a struct, sorted.
func paths(t reflect.Type) []string {
	var all []string
	for key, field := range fields(t) {
		all = append(all, key)
		for _, below := range paths(field) {
			all = append(all, key+"."+below)
		}
	}
	slices.Sort(all)
	return all
}
