import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.apache.avro.Schema;
import org.apache.avro.SchemaCompatibility;
import org.apache.avro.generic.GenericData;
import org.apache.avro.generic.GenericRecord;
import org.apache.avro.message.BinaryMessageDecoder;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;
import org.apache.kafka.connect.data.SchemaAndValue;
import org.apache.kafka.connect.json.JsonConverter;

/**
 * Judges what capture wrote, with Java's own libraries.
 *
 * <pre>
 * read BROKER TOPIC json | registry URL | single SCHEMA…   prints each key and value on a line, through JsonConverter
 * compatible URL SUBJECT                                  prints whether each version can read the one before
 * </pre>
 */
public class Judge {
    interface Reader {
        SchemaAndValue read(byte[] bytes) throws IOException;
    }

    public static void main(String[] args) throws IOException {
        if (args[0].equals("read")) {
            print(args[1], args[2], reader(args[3], List.of(args).subList(4, args.length)));
        } else {
            compatible(args[1] + "/subjects/" + args[2] + "/versions");
        }
    }

    static JsonConverter json() {
        var converter = new JsonConverter();
        converter.configure(Map.of("replace.null.with.default", "false"), false);
        return converter;
    }

    static Reader reader(String format, List<String> more) {
        var json = json();
        var avro = new RegistryConverter();
        switch (format) {
            case "json":
                return bytes -> json.toConnectData("", bytes);
            case "registry":
                avro.configure(Map.of("schema.registry.url", more.get(0)), false);
                return bytes -> avro.toConnectData("", bytes);
            default:
                var decoder = new BinaryMessageDecoder<GenericRecord>(new GenericData(), null);
                more.forEach(text -> decoder.addSchema(new Schema.Parser().parse(text)));
                return bytes -> {
                    GenericRecord record = decoder.decode(bytes);
                    return avro.data.toConnectData(record.getSchema(), record);
                };
        }
    }

    static void print(String broker, String topic, Reader reader) throws IOException {
        var json = json();
        var partition = new TopicPartition(topic, 0);
        Map<String, Object> settings = Map.of("bootstrap.servers", broker, "isolation.level", "read_committed", "auto.offset.reset", "earliest");
        try (var consumer = new KafkaConsumer<>(settings, new ByteArrayDeserializer(), new ByteArrayDeserializer())) {
            consumer.assign(List.of(partition));
            long end = consumer.endOffsets(List.of(partition)).get(partition);
            while (consumer.position(partition) < end) {
                for (var record : consumer.poll(Duration.ofMillis(100))) {
                    for (byte[] bytes : new byte[][] {record.key(), record.value()}) {
                        SchemaAndValue read = bytes == null ? null : reader.read(bytes);
                        System.out.write(read == null ? "null".getBytes() : json.fromConnectData(topic, read.schema(), read.value()));
                        System.out.println();
                    }
                }
            }
        }
    }

    static void compatible(String versions) {
        Schema before = null;
        for (var version : RegistryConverter.ask(versions, null)) {
            Schema schema = RegistryConverter.fetch(versions + "/" + version);
            if (before != null) {
                System.out.println(SchemaCompatibility.checkReaderWriterCompatibility(schema, before).getType());
            }
            before = schema;
        }
    }
}
