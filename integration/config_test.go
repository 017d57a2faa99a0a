package integration

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/knadh/koanf/parsers/yaml"
	"github.com/knadh/koanf/providers/rawbytes"
	"github.com/knadh/koanf/v2"

	"github.com/millrace-cdc/millrace/deploy/stack"
)

// captureConfig restates the documented keys that the tests set, rather than import the product's own.
type captureConfig struct {
	More   more   `json:"-"`
	Name   string `json:"name"`
	OnGap  string `json:"on_gap,omitempty"`
	Source struct {
		URL     string    `json:"url"`
		Tables  []string  `json:"tables"`
		Startup string    `json:"startup,omitempty"`
		TLS     tlsConfig `json:"tls,omitzero"`
	} `json:"source"`
	Snapshot struct {
		ChunkRows int `json:"chunk_rows,omitempty"`
	} `json:"snapshot,omitzero"`
	Kafka struct {
		Brokers    []string   `json:"brokers"`
		Format     string     `json:"format,omitempty"`
		Partitions int        `json:"partitions,omitempty"`
		TLS        tlsConfig  `json:"tls,omitzero"`
		SASL       saslConfig `json:"sasl,omitzero"`
	} `json:"kafka"`
}

type applyConfig struct {
	More  more   `json:"-"`
	Name  string `json:"name"`
	OnGap string `json:"on_gap,omitempty"`
	Kafka struct {
		Brokers []string   `json:"brokers"`
		Group   string     `json:"group,omitempty"`
		TLS     tlsConfig  `json:"tls,omitzero"`
		SASL    saslConfig `json:"sasl,omitzero"`
	} `json:"kafka"`
	Target struct {
		URL   string `json:"url"`
		OnDDL string `json:"on_ddl,omitempty"`
	} `json:"target"`
}

type tlsConfig struct {
	CAFile     string `json:"ca_file,omitempty"`
	CertFile   string `json:"cert_file,omitempty"`
	KeyFile    string `json:"key_file,omitempty"`
	ServerName string `json:"server_name,omitempty"`
}

type saslConfig struct {
	Mechanism string `json:"mechanism"`
	User      string `json:"user"`
	Password  string `json:"password"`
}

// passwordVariable carries the source's password to capture. Apply's is in its file, so both ways are in use.
const passwordVariable = "MYSQL_PASSWORD"

func sourceURL(s *source, user string) string {
	return "mysql://" + user + ":${env:" + passwordVariable + "}@" + s.Addr
}

func defaultConfigs(j *job) (c captureConfig, a applyConfig) {
	c.Name, a.Name, c.More, a.More = j.name, j.name, more{}, more{}
	c.Kafka.Brokers, a.Kafka.Brokers = kafka.Brokers, kafka.Brokers
	c.Source.URL = sourceURL(j.source, stack.SourceUser)
	c.Source.Tables = []string{j.name + `\..*`}
	a.Target.URL = j.target.SinkURL(j.name)
	return c, a
}

// more gives further keys by their dotted path, with values in YAML: more{"target.writers": "1", "rules": `[{match: 'a\.b', drop: [c]}]`}.
type more map[string]string

func (c captureConfig) further() more { return c.More }
func (c applyConfig) further() more   { return c.More }

func yamlOf[C interface{ further() more }](t *testing.T, config C) string {
	t.Helper()
	text, err := json.Marshal(config) // JSON is a subset of YAML
	must(t, err)
	k := koanf.New(".")
	must(t, k.Load(rawbytes.Provider(text), yaml.Parser()))
	for path, value := range config.further() {
		parsed, err := yaml.Parser().Unmarshal([]byte("value: " + value))
		must(t, err)
		must(t, k.Set(path, parsed["value"]))
	}
	text, err = json.MarshalIndent(k.Raw(), "", "  ")
	must(t, err)
	return string(text)
}

// configFile returns the path of a new file that holds text.
func configFile(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "config.yaml")
	must(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}
