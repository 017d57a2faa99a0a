package config

import (
	"errors"
	"fmt"
	"os"
	"reflect"
	"regexp"
	"strings"

	"github.com/go-viper/mapstructure/v2"
	"github.com/knadh/koanf/parsers/yaml"
	"github.com/knadh/koanf/providers/rawbytes"
	"github.com/knadh/koanf/v2"
)

// Error is a fault in the configuration or on the command line. It makes a service exit with 2.
type Error struct{ error }

// Errorf returns an Error.
func Errorf(format string, args ...any) error { return Error{fmt.Errorf(format, args...)} }

// File is a service's configuration.
type File interface {
	// Validate reports every value that is missing or out of range.
	Validate() error
}

// Load reads the file at path over the defaults that into already holds.
func Load(path string, into File) error { return loadNamed(path, into, true) }

// LoadPart is Load for the other service's file: it reads the keys that into has, and passes over the rest.
func LoadPart(path string, into File) error { return loadNamed(path, into, false) }

func loadNamed(path string, into File, strict bool) error {
	if path == "" {
		return Errorf("no configuration: pass --config FILE")
	}
	if err := load(path, into, strict); err != nil {
		return Errorf("%s: %w", path, err)
	}
	return nil
}

// quotedValue matches the part of a YAML error that repeats the file's text, which may be a password.
var quotedValue = regexp.MustCompile("`[^`]*`|'[^']{2,}'")

func load(path string, into File, strict bool) error {
	text, err := os.ReadFile(path)
	if err != nil {
		return errors.Unwrap(err) // without the path, which the caller adds
	}
	k := koanf.New(".")
	if err := k.Load(rawbytes.Provider(text), yaml.Parser()); err != nil {
		return fmt.Errorf("%s (the file must be UTF-8 YAML: `key: value` lines with a plain space after the colon, indented with spaces and not tabs, with patterns in single quotes and no ``` fence)",
			quotedValue.ReplaceAllString(err.Error(), "…"))
	}
	if strict {
		if err := checkKeys(k.Raw(), reflect.TypeOf(into).Elem(), ""); err != nil {
			return err
		}
	}
	err = k.UnmarshalWithConf("", into, koanf.UnmarshalConf{DecoderConfig: &mapstructure.DecoderConfig{
		WeaklyTypedInput: true, // a placeholder yields text, also where a number belongs
		DecodeHook: mapstructure.ComposeDecodeHookFunc(
			mapstructure.DecodeHookFuncType(expandHook), mapstructure.TextUnmarshallerHookFunc()),
	}})
	if err != nil {
		return errors.New(strings.TrimPrefix(err.Error(), "decoding failed due to the following error(s):\n\n"))
	}
	return into.Validate()
}
