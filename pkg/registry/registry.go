package registry

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/sr"
)

const (
	// settingsKey is where both services keep their Settings.
	settingsKey = "kafka.schema_registry"
	timeout     = 15 * time.Second
	// maxAnswer is far above the schema of a table with MySQL's 4,096 columns.
	maxAnswer = 16 << 20
)

// Client registers and fetches Avro schemas, and remembers the answers. It is safe for concurrent use.
type Client struct {
	api     *sr.Client
	address string   // without the login
	secrets []string // to keep out of errors

	mu      sync.Mutex // guards the maps
	ids     map[registration]int
	schemas map[int]string
}

type registration struct{ subject, schema string }

// New returns a client. It makes no request.
func New(settings Settings) (*Client, error) {
	const example = "http://host:8081"
	if err := settings.URL.Require(settingsKey, example, "http", "https"); err != nil {
		return nil, err
	}
	encryption, err := settings.TLS.Load(settingsKey + ".tls")
	if err != nil {
		return nil, err
	}
	full := settings.URL.Secret()
	password, _ := full.User.Password()
	c := &Client{
		address: (&url.URL{Scheme: full.Scheme, Host: full.Host, Path: full.Path}).String(),
		secrets: []string{password, settings.Token}, ids: map[registration]int{}, schemas: map[int]string{},
	}
	options := []sr.ClientOpt{sr.URLs(c.address), sr.UserAgent("millrace"), sr.BearerToken(settings.Token), sr.HTTPClient(&http.Client{
		Timeout:   timeout,
		Transport: bounded{&http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: encryption, IdleConnTimeout: timeout}},
		// Following a redirect would turn a POST into a GET.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	})}
	if full.User != nil {
		options = append(options, sr.BasicAuth(full.User.Username(), password))
	}
	c.api, err = sr.NewClient(options...)
	return c, err
}

// bounded limits the size of answers.
type bounded struct{ http.RoundTripper }

func (b bounded) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := b.RoundTripper.RoundTrip(request)
	if err == nil {
		response.Body = http.MaxBytesReader(nil, response.Body, maxAnswer)
	}
	return response, err
}

// Ping checks the address and the login.
func (c *Client) Ping(ctx context.Context) error {
	// The prefix keeps the answer short where it is understood.
	if _, err := c.api.Subjects(sr.WithParams(ctx, sr.SubjectPrefix("millrace-ping"))); err != nil {
		return c.explain(err, "list subjects", "")
	}
	return nil
}

// Register returns the ids of a topic's schemas under the subjects <topic>-key and <topic>-value. An empty schema has the id 0.
func (c *Client) Register(ctx context.Context, topic, key, value string) (keyID, valueID int, err error) {
	if keyID, err = c.register(ctx, registration{topic + "-key", key}); err != nil {
		return 0, 0, err
	}
	valueID, err = c.register(ctx, registration{topic + "-value", value})
	return keyID, valueID, err
}

func (c *Client) register(ctx context.Context, r registration) (int, error) {
	if r.schema == "" {
		return 0, nil
	}
	return cached(c, c.ids, r, func() (int, error) {
		const anyID, anyVersion = -1, -1
		id, err := c.api.RegisterSchema(ctx, r.subject, sr.Schema{Schema: r.schema}, anyID, anyVersion)
		if err == nil && id <= 0 {
			err = errNoID
		}
		if err != nil {
			return 0, c.explain(err, "register "+r.subject, r.subject)
		}
		return id, nil
	})
}

// Schema returns the text of the schema with an id.
func (c *Client) Schema(ctx context.Context, id int) (string, error) {
	return cached(c, c.schemas, id, func() (string, error) {
		found, err := c.api.SchemaByID(ctx, id)
		if err != nil {
			return "", c.explain(err, fmt.Sprintf("fetch schema %d", id), "")
		}
		if found.Type != sr.TypeAvro || len(found.References) > 0 {
			return "", fmt.Errorf("schema %d at %s is not Avro, or refers to other schemas: write the topic with an Avro converter that registers whole schemas", id, c.address)
		}
		return found.Schema, nil
	})
}

// cached returns what is known of a key, or else asks. It does not hold the lock meanwhile: asking twice is harmless.
func cached[K comparable, V any](c *Client, known map[K]V, key K, ask func() (V, error)) (V, error) {
	c.mu.Lock()
	value, found := known[key]
	c.mu.Unlock()
	if found {
		return value, nil
	}
	value, err := ask()
	if err == nil {
		c.mu.Lock()
		known[key] = value
		c.mu.Unlock()
	}
	return value, err
}
