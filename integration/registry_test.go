package integration

import (
	"encoding/binary"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/hamba/avro/v2"
	"github.com/twmb/franz-go/pkg/sr"
	"github.com/twmb/franz-go/pkg/sr/srfake"
)

const registryKey = "kafka.schema_registry"

// testRegistry is a schema registry whose answers a test can replace.
type testRegistry struct {
	url    string
	status atomic.Int64 // of every answer, unless 0
}

// useRegistry starts a registry and gives it to both services.
func (j *job) useRegistry() *testRegistry {
	r, handler := &testRegistry{}, srfake.NewRegistry().Handler()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if status := int(r.status.Load()); status != 0 {
			w.WriteHeader(status)
			_, _ = io.WriteString(w, `{"error_code": 1, "message": "the registry's reason"}`)
			return
		}
		handler.ServeHTTP(w, request)
	}))
	j.t.Cleanup(server.Close)
	r.url, j.capture.More[registryKey], j.apply.More[registryKey] = server.URL, server.URL, server.URL
	return r
}

func (j *job) registryClient(address string) *sr.Client {
	j.t.Helper()
	client, err := sr.NewClient(sr.URLs(address))
	must(j.t, err)
	return client
}

// registered returns a decoder of Confluent's framing.
func (j *job) registered(address string) func([]byte) ([]byte, error) {
	client := j.registryClient(address)
	return func(data []byte) ([]byte, error) {
		if len(data) < 5 || data[0] != 0 {
			return nil, fmt.Errorf("% .10x is not Confluent's framing", data)
		}
		found, err := client.SchemaByID(j.t.Context(), int(binary.BigEndian.Uint32(data[1:])))
		if err != nil {
			return nil, err
		}
		schema, err := avro.ParseWithCache(found.Schema, "", new(avro.SchemaCache))
		if err != nil {
			return nil, err
		}
		return avroToJSON(schema, data[5:])
	}
}

func TestRegistryFramesAvroThroughAnOutage(t *testing.T) {
	t.Parallel()
	j := newJob(t, gtid)
	registry := j.useRegistry()
	j.createItems("items", 1)
	j.exec("CREATE TABLE notes (text VARCHAR(9))", "INSERT INTO notes VALUES ('a')")
	capture := j.startCapture()
	j.startApply()
	j.awaitEqual()

	registry.status.Store(http.StatusServiceUnavailable)
	j.exec("ALTER TABLE items ADD size INT NOT NULL", "INSERT INTO items VALUES (2, 'new', 5)")
	capture.awaitOutput("status 503")
	registry.status.Store(0)
	j.awaitEqual()
	j.wantMessages("items",
		`r key={"id":1} before=null after={"id":1,"name":"item 1"}`,
		`c key={"id":2} before=null after={"id":2,"name":"new","size":5}`)

	subjects, err := j.registryClient(registry.url).Subjects(t.Context())
	must(t, err)
	if slices.Sort(subjects); !slices.Equal(subjects, []string{j.topic("items") + "-key", j.topic("items") + "-value", j.topic("notes") + "-value"}) {
		t.Errorf("the subjects are %v", subjects)
	}
}

func TestRegistryRefusalStopsCaptureAndLosesNothing(t *testing.T) {
	t.Parallel()
	j := newJob(t, plain)
	registry := j.useRegistry()
	j.createItems("items", 1)
	capture := j.startCapture()
	j.startApply()
	j.awaitEqual()

	registry.status.Store(http.StatusConflict)
	capture.mayExit = true
	j.exec("ALTER TABLE items MODIFY id VARCHAR(9)", "INSERT INTO items VALUES ('b', 'new')")
	capture.awaitExit(1)
	capture.mustPrint("the registry's reason", "/config/"+j.topic("items")+"-key")
	registry.status.Store(0)
	j.startCapture()
	j.awaitEqual()
}
