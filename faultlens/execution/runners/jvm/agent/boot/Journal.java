package faultlens.boot;

import java.io.FileOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.charset.StandardCharsets;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** One line of JSON for each event, unbuffered, so that it survives the death of the process. */
final class Journal {
    private static OutputStream file;

    private Journal() {}

    static synchronized void write(String event, Object... namesAndValues) {
        Map<Object, Object> fields = new LinkedHashMap<>();
        fields.put("event", event);
        for (int i = 0; i < namesAndValues.length; i += 2) {
            fields.put(namesAndValues[i], namesAndValues[i + 1]);
        }
        StringBuilder line = new StringBuilder();
        append(line, fields);
        try {
            if (file == null) {
                // The names sort in the order that the processes began to write.
                String name = System.currentTimeMillis() + "-" + System.nanoTime();
                file = new FileOutputStream(Agent.journals().resolve(name).toFile());
            }
            file.write(line.append('\n').toString().getBytes(StandardCharsets.US_ASCII));
        } catch (IOException error) {
            throw new IllegalStateException(error);
        }
    }

    private static void append(StringBuilder out, Object value) {
        if (value instanceof Map) {
            String separator = "";
            out.append('{');
            for (Map.Entry<?, ?> entry : ((Map<?, ?>) value).entrySet()) {
                append(out.append(separator), entry.getKey());
                append(out.append(": "), entry.getValue());
                separator = ", ";
            }
            out.append('}');
        } else if (value instanceof List) {
            String separator = "";
            out.append('[');
            for (Object item : (List<?>) value) {
                append(out.append(separator), item);
                separator = ", ";
            }
            out.append(']');
        } else if (value instanceof String) {
            out.append('"');
            for (char c : ((String) value).toCharArray()) {
                if (c < ' ' || c > '~' || c == '"' || c == '\\') {
                    out.append("\\u").append(Integer.toHexString(0x10000 | c).substring(1));
                } else {
                    out.append(c);
                }
            }
            out.append('"');
        } else {
            // Null, numbers and booleans print as JSON.
            out.append(value);
        }
    }
}
