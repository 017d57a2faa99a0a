package integration

import (
	"net/http"
	"slices"
	"strings"
	"testing"
)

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
	j.await("capture to meet the outage", func() error { return unless(strings.Contains(capture.output(), "status 503"), "not logged") })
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
