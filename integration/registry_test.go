package integration

import (
	"encoding/binary"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"sync/atomic"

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
