import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import io.apicurio.registry.utils.converter.avro.AvroData;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.net.HttpURLConnection;
import java.net.URI;
import java.nio.ByteBuffer;
import java.util.HashMap;
import java.util.Map;
import org.apache.avro.Schema;
import org.apache.avro.generic.GenericDatumReader;
import org.apache.avro.generic.GenericDatumWriter;
import org.apache.avro.io.DecoderFactory;
import org.apache.avro.io.EncoderFactory;
import org.apache.kafka.connect.data.SchemaAndValue;
import org.apache.kafka.connect.errors.DataException;
import org.apache.kafka.connect.storage.Converter;

/** Avro in Confluent's framing. Apicurio's AvroData maps the types and Apache Avro makes the bytes. */
public class RegistryConverter implements Converter {
    static final ObjectMapper JSON = new ObjectMapper();

    final AvroData data = new AvroData(100);
    private final Map<Schema, Integer> ids = new HashMap<>();
    private String url;
    private String suffix;

    @Override
    public void configure(Map<String, ?> settings, boolean isKey) {
        url = (String) settings.get("schema.registry.url");
        suffix = isKey ? "-key" : "-value";
    }

    @Override
    public byte[] fromConnectData(String topic, org.apache.kafka.connect.data.Schema connectSchema, Object value) {
        if (value == null) {
            return null;
        }
        Schema schema = data.fromConnectSchema(connectSchema);
        Object datum = data.fromConnectData(connectSchema, value);
        int id = ids.computeIfAbsent(schema, s -> ask(url + "/subjects/" + topic + suffix + "/versions", s).get("id").asInt());
        var out = new ByteArrayOutputStream();
        out.writeBytes(ByteBuffer.allocate(5).put((byte) 0).putInt(id).array());
        try {
            new GenericDatumWriter<>(schema).write(datum,
                    EncoderFactory.get().directBinaryEncoder(out, null));
        } catch (IOException e) {
            throw new DataException(e);
        }
        return out.toByteArray();
    }

    @Override
    public SchemaAndValue toConnectData(String topic, byte[] bytes) {
        if (bytes[0] != 0) {
            throw new DataException("unknown magic byte");
        }
        Schema schema = fetch(url + "/schemas/ids/" + ByteBuffer.wrap(bytes).getInt(1));
        try {
            var decoder = DecoderFactory.get().binaryDecoder(bytes, 5, bytes.length - 5, null);
            Object datum = new GenericDatumReader<>(schema).read(null, decoder);
            if (!decoder.isEnd()) {
                throw new DataException("bytes are left");
            }
            return data.toConnectData(schema, datum);
        } catch (IOException e) {
            throw new DataException(e);
        }
    }

    static Schema fetch(String url) {
        return new Schema.Parser().parse(ask(url, null).get("schema").asText());
    }

    /** Posts a schema, or without one gets. */
    static JsonNode ask(String url, Schema schema) {
        try {
            var connection = (HttpURLConnection) URI.create(url).toURL().openConnection();
            if (schema != null) {
                connection.setDoOutput(true);
                connection.setRequestProperty("Content-Type", "application/vnd.schemaregistry.v1+json");
                JSON.writeValue(connection.getOutputStream(), Map.of("schema", schema.toString()));
            }
            return JSON.readTree(connection.getInputStream());
        } catch (IOException e) {
            throw new DataException(e);
        }
    }
}
