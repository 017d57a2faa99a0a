// Package config loads a service's YAML file strictly: an unknown key or a
// value of the wrong type is an error that names the fix.
//
// Load parses the file, compares its keys with the struct's koanf tags, replaces
// placeholders while it decodes, and then calls Validate. The package also has the
// values and sections that both services share. No error repeats what may be a password.
package config
