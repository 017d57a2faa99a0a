package integration

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// acl allows a user one operation on a resource whose name is the job's plus suffix. A final * makes that a prefix.
type acl struct {
	user      string
	operation kmsg.ACLOperation
	resource  kmsg.ACLResourceType
	suffix    string
}

// statusTopic is the one that a service can do without, with a warning.
const statusTopic = "-millrace-status"

// readMarkers is the one that capture can do without, with a warning, as long as Kafka loses no marker.
var readMarkers = acl{captureUser, kadm.OpRead, kmsg.ACLResourceTypeTopic, ".*"}

// leastACLs are enough, as every secure pipeline shows, and none is spare, as testMissingACLs shows.
var leastACLs = []acl{
	{captureUser, kadm.OpWrite, kmsg.ACLResourceTypeTransactionalId, ""},
	{captureUser, kadm.OpCreate, kmsg.ACLResourceTypeTopic, ".*"},
	{captureUser, kadm.OpDescribeConfigs, kmsg.ACLResourceTypeTopic, ".*"},
	{captureUser, kadm.OpWrite, kmsg.ACLResourceTypeTopic, ".*"},
	readMarkers,
	{captureUser, kadm.OpCreate, kmsg.ACLResourceTypeTopic, "-millrace-*"},
	{captureUser, kadm.OpDescribeConfigs, kmsg.ACLResourceTypeTopic, "-millrace-*"},
	{captureUser, kadm.OpWrite, kmsg.ACLResourceTypeTopic, "-millrace-control"},
	{captureUser, kadm.OpWrite, kmsg.ACLResourceTypeTopic, "-millrace-state"},
	{captureUser, kadm.OpWrite, kmsg.ACLResourceTypeTopic, "-millrace-cuts"},
	{captureUser, kadm.OpWrite, kmsg.ACLResourceTypeTopic, statusTopic},
	{captureUser, kadm.OpRead, kmsg.ACLResourceTypeTopic, "-millrace-*"},

	{applyUser, kadm.OpRead, kmsg.ACLResourceTypeGroup, "-millrace"},
	{applyUser, kadm.OpRead, kmsg.ACLResourceTypeTopic, ".*"},
	{applyUser, kadm.OpRead, kmsg.ACLResourceTypeTopic, "-millrace-*"},
	{applyUser, kadm.OpWrite, kmsg.ACLResourceTypeTopic, statusTopic},

	{resyncUser, kadm.OpWrite, kmsg.ACLResourceTypeTopic, "-millrace-requests"},
}

func (s *secureServers) checksACLs() bool { return s.kafka.Fake() == nil }

// grant creates ACLs for the job, and waits until the broker knows them.
func (j secureJob) grant(acls []acl) {
	j.t.Helper()
	if !j.servers.checksACLs() {
		return
	}
	client, err := kgo.NewClient(kgo.SeedBrokers(j.servers.kafka.Brokers...))
	must(j.t, err)
	defer client.Close()
	request := kmsg.NewPtrCreateACLsRequest()
	for _, a := range acls {
		creation := kmsg.CreateACLsRequestCreation{
			Principal: "User:" + a.user, Host: "*", PermissionType: kmsg.ACLPermissionTypeAllow, Operation: a.operation,
			ResourceType: a.resource, ResourceName: j.name + a.suffix, ResourcePatternType: kadm.ACLPatternLiteral,
		}
		if prefix, ok := strings.CutSuffix(creation.ResourceName, "*"); ok {
			creation.ResourceName, creation.ResourcePatternType = prefix, kadm.ACLPatternPrefixed
		}
		request.Creations = append(request.Creations, creation)
	}
	response, err := request.RequestWith(j.t.Context(), client)
	must(j.t, err)
	for _, result := range response.Results {
		must(j.t, kerr.ErrorForCode(result.ErrorCode))
	}
	for _, c := range request.Creations {
		query := kmsg.NewPtrDescribeACLsRequest()
		query.Principal, query.PermissionType, query.Operation = &c.Principal, c.PermissionType, c.Operation
		query.ResourceType, query.ResourceName, query.ResourcePatternType = c.ResourceType, &c.ResourceName, c.ResourcePatternType
		j.await("an ACL on "+c.ResourceName, func() error {
			found, err := query.RequestWith(j.t.Context(), client)
			must(j.t, err)
			return unless(len(found.Resources) > 0, "the broker does not list it")
		})
	}
}

func (s *secureServers) testMissingACLs(t *testing.T) {
	t.Parallel()
	for i, missing := range leastACLs {
		t.Run(fmt.Sprintf("%s %s %s%s", missing.user, missing.operation, missing.resource, missing.suffix), func(t *testing.T) {
			t.Parallel()
			j := s.newJob(t, "plain")
			j.grant(slices.Delete(slices.Clone(leastACLs), i, i+1))
			if missing == readMarkers {
				j.wantWarningOfMarkers()
				return
			}
			refused := j.startInNeedOf(missing)
			if missing.suffix == statusTopic {
				refused.awaitOutput("cannot store")
			} else {
				refused.awaitExit(1)
			}
			refused.mustPrint(missing.resource.String()+"_AUTHORIZATION_FAILED", "ACL")
		})
	}
}

// wantWarningOfMarkers kills capture until the last commit of a run has rows, and not only a position.
func (j secureJob) wantWarningOfMarkers() {
	j.t.Helper()
	capture := j.startCapture()
	j.startApply()
	j.await("a warning", func() error {
		j.exec("UPDATE items SET name = LEFT(UUID(), 8)")
		j.awaitEqual("items")
		capture.kill()
		capture = j.startCapture()
		capture.awaitStreaming()
		return unless(capture.logged(`msg="cannot check that Kafka has the last commit whole"`), "there is none")
	})
	capture.mustPrint("TOPIC_AUTHORIZATION_FAILED", "ACL")
	j.exec("DELETE FROM items LIMIT 1")
	j.awaitEqual("items")
}

// startInNeedOf starts the command of an ACL's user, at a point where that ACL matters.
func (j secureJob) startInNeedOf(a acl) *service {
	j.t.Helper()
	if a.user == captureUser {
		return j.startCapture()
	}
	j.startCapture().awaitSnapshot("items")
	if a.user == applyUser {
		return j.startApply()
	}
	return j.startResync("--all")
}
