package integration

import (
	"context"
	"encoding/binary"
	"io"
	"net"
	"slices"
	"sync"
	"testing"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/millrace-cdc/millrace/deploy/stack"
)

// lossyKafka is a broker that leaves out markers on request, as Apache Kafka 4.3 does after some crashes.
// All its traffic passes through here, also that from its coordinator to itself.
type lossyKafka struct {
	broker *kgo.Broker

	mu     sync.Mutex // guards what follows
	losses []*loss
}

// loss befalls the next transaction of a job that has a certain topic. Its fields are cleared as they come true.
type loss struct {
	job, topic string
	// markers are the topics that get no marker.
	markers []string
	// end keeps the producer's request to end the transaction from the broker, once begun is set and the markers of
	// the loss before are lost.
	end, begun bool
	after      *loss
	// lost is the marker that was left out.
	lost kmsg.WriteTxnMarkersRequestMarker
}

func startLossyKafka(t *testing.T) *lossyKafka {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	must(t, replaceKafka(t, stack.KafkaOptions{Proxy: listener.Addr().String(), Properties: []string{"inter.broker.listener.name=PLAINTEXT"}}))
	address := kafka.Brokers[0]
	direct, err := kgo.NewClient(kgo.SeedBrokers(address))
	must(t, err)
	t.Cleanup(direct.Close)
	k := &lossyKafka{broker: direct.SeedBrokers()[0]}
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go k.relay(t.Context(), client, address)
		}
	}()
	return k
}

func (k *lossyKafka) plan(l *loss) *loss {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.losses = append(k.losses, l)
	return l
}

// holds reports whether something is true of the losses by now.
func (k *lossyKafka) holds(condition func() bool) bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	return condition()
}

func (k *lossyKafka) relay(ctx context.Context, client net.Conn, address string) {
	defer func() { _ = client.Close() }()
	server, err := net.Dial("tcp", address)
	if err != nil {
		return
	}
	defer func() { _ = server.Close() }()
	go func() {
		_, _ = io.Copy(client, server)
		_ = client.Close()
	}()
	for err == nil {
		var size uint32
		if binary.Read(client, binary.BigEndian, &size) != nil {
			return
		}
		body := make([]byte, size)
		if _, err = io.ReadFull(client, body); err != nil {
			return
		}
		to := server
		switch id, request := parseRequest(body); request := request.(type) {
		case *kmsg.AddPartitionsToTxnRequest:
			k.begin(request)
		case *kmsg.EndTxnRequest:
			if k.keepsBack(request) {
				continue
			}
		case *kmsg.WriteTxnMarkersRequest: // the coordinator has no other request under way
			answer, err := k.writeMarkers(ctx, request)
			if err != nil {
				return
			}
			to, body = client, answer.AppendTo(append(kbin.AppendInt32(nil, id), 0))
		}
		_, err = to.Write(kbin.AppendBytes(nil, body))
	}
}

// parseRequest returns nil for a request that it cannot read.
func parseRequest(body []byte) (id int32, request kmsg.Request) {
	in := kbin.Reader{Src: body}
	if request = kmsg.RequestForKey(in.Int16()); request == nil {
		return 0, nil
	}
	request.SetVersion(in.Int16())
	id, _ = in.Int32(), in.NullableString()
	if request.IsFlexible() {
		kmsg.SkipTags(&in)
	}
	if request.ReadFrom(in.Src) != nil {
		return 0, nil
	}
	return id, request
}

// begin notes the topics that join a transaction. A producer asks in one form, and a broker on its behalf in another.
func (k *lossyKafka) begin(request *kmsg.AddPartitionsToTxnRequest) {
	var topics []string
	for _, topic := range request.Topics {
		topics = append(topics, topic.Topic)
	}
	for _, transaction := range request.Transactions {
		for _, topic := range transaction.Topics {
			topics = append(topics, topic.Topic)
		}
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	for _, l := range k.losses {
		l.begun = l.begun || slices.Contains(topics, l.topic) && (l.after == nil || l.after.markers == nil)
	}
}

func (k *lossyKafka) keepsBack(request *kmsg.EndTxnRequest) bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	i := slices.IndexFunc(k.losses, func(l *loss) bool { return l.job == request.TransactionalID && l.begun && l.end })
	if i >= 0 {
		k.losses[i].end = false
	}
	return i >= 0
}

// writeMarkers has the broker write those that are not to be lost, and answers as if it had written all.
func (k *lossyKafka) writeMarkers(ctx context.Context, request *kmsg.WriteTxnMarkersRequest) (kmsg.Response, error) {
	answer := &kmsg.WriteTxnMarkersResponse{Version: request.Version}
	for _, marker := range request.Markers {
		lost, result := k.lostOf(&marker), kmsg.WriteTxnMarkersResponseMarker{ProducerID: marker.ProducerID}
		for _, topic := range marker.Topics {
			if slices.Contains(lost, topic.Topic) {
				written := kmsg.WriteTxnMarkersResponseMarkerTopic{Topic: topic.Topic}
				for _, number := range topic.Partitions {
					written.Partitions = append(written.Partitions, kmsg.WriteTxnMarkersResponseMarkerTopicPartition{Partition: number})
				}
				result.Topics = append(result.Topics, written)
			}
		}
		marker.Topics = slices.DeleteFunc(marker.Topics, func(t kmsg.WriteTxnMarkersRequestMarkerTopic) bool { return slices.Contains(lost, t.Topic) })
		if len(marker.Topics) > 0 { // or the broker would not answer
			written, err := (&kmsg.WriteTxnMarkersRequest{Markers: []kmsg.WriteTxnMarkersRequestMarker{marker}}).RequestWith(ctx, k.broker)
			if err != nil {
				return nil, err
			}
			result.Topics = append(result.Topics, written.Markers[0].Topics...)
		}
		answer.Markers = append(answer.Markers, result)
	}
	return answer, nil
}

func (k *lossyKafka) lostOf(marker *kmsg.WriteTxnMarkersRequestMarker) (topics []string) {
	k.mu.Lock()
	defer k.mu.Unlock()
	for _, l := range k.losses {
		if l.begun && l.markers != nil && slices.ContainsFunc(marker.Topics, func(t kmsg.WriteTxnMarkersRequestMarkerTopic) bool { return t.Topic == l.topic }) {
			topics, l.markers, l.lost = l.markers, nil, *marker
			l.lost.Topics = where(marker.Topics, func(t kmsg.WriteTxnMarkersRequestMarkerTopic) bool { return slices.Contains(topics, t.Topic) })
			return topics
		}
	}
	return nil
}

// markLost writes a marker where one was lost, as `kafka-transactions.sh abort` does. offset is added to the producer's id.
func (k *lossyKafka) markLost(ctx context.Context, l *loss, committed bool, offset int64) error {
	marker := l.lost
	marker.Committed, marker.ProducerID = committed, marker.ProducerID+offset
	_, err := (&kmsg.WriteTxnMarkersRequest{Markers: []kmsg.WriteTxnMarkersRequestMarker{marker}}).RequestWith(ctx, k.broker)
	return err
}
