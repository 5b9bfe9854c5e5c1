package faultlens.boot;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** One call of a rewritten method, with a copy of its variables. The method calls what is public. */
public final class Call {
    // In `values`, where null means that nothing was assigned yet.
    private static final Object NULL = new Object();

    private final Recording recording;
    private final Recording.Strand strand;
    private final Code code;
    private final Class<?> owner;
    private final Call below;
    private final Integer recordedCaller;
    private final Object[] values;
    private Map<String, String> known;
    private Map<String, String> left;
    private Integer id;
    private int at;
    private boolean hasLines;

    Call(Recording recording, Recording.Strand strand, Code code, Class<?> owner, Call caller) {
        this.recording = recording;
        this.strand = strand;
        this.code = code;
        this.owner = owner;
        below = strand.top;
        recordedCaller = caller == null ? null : caller.id == null ? caller.recordedCaller : caller.id;
        values = new Object[code.variables.size()];
    }

    public static Call enter(int code, Class<?> owner) {
        Recording recording = Recording.current;
        return recording == null ? null : recording.enter(Code.numbered(code), owner);
    }

    public static void begin(Call call) {
        if (call != null) {
            call.begin();
        }
    }

    public static void line(int line, Call call) {
        if (call != null) {
            if (call.hasLines && line != call.at) {
                call.step(line);
            }
            call.at = line;
        }
    }

    public static void assigned(Object value, int variable, Call call) {
        if (call != null) {
            call.values[variable] = value == null ? NULL : value;
        }
    }

    public static void assigned(int value, int variable, Call call) {
        if (call != null) {
            call.values[variable] = value;
        }
    }

    public static void assigned(long value, int variable, Call call) {
        if (call != null) {
            call.values[variable] = value;
        }
    }

    public static void assigned(float value, int variable, Call call) {
        if (call != null) {
            call.values[variable] = value;
        }
    }

    public static void assigned(double value, int variable, Call call) {
        if (call != null) {
            call.values[variable] = value;
        }
    }

    public static void returned(Object value, Call call) {
        if (call != null && call.leave()) {
            // What a constructor makes is what its caller gets.
            Object result = call.code.name.equals("<init>") ? call.values[0] : value;
            boolean isVoid = call.code.result == 'V' && result == null;
            call.end("return", isVoid ? "void" : call.printed(result, call.code.result));
        }
    }

    public static void returned(int value, Call call) {
        if (call != null) {
            returned((Object) value, call);
        }
    }

    public static void returned(long value, Call call) {
        if (call != null) {
            returned((Object) value, call);
        }
    }

    public static void returned(float value, Call call) {
        if (call != null) {
            returned((Object) value, call);
        }
    }

    public static void returned(double value, Call call) {
        if (call != null) {
            returned((Object) value, call);
        }
    }

    public static void raised(Throwable error, Call call) {
        // With no stack or memory left, more work would only replace the error.
        if (call == null || error instanceof VirtualMachineError) {
            return;
        }
        if (call.recording.unwind(error, call)) {
            call.frame();
        }
        if (call.leave()) {
            call.end("raise", Printer.headline(error));
        }
    }

    /** Its method, its line, and its variables as they were when this was first asked. */
    List<Object> frame() {
        if (left == null) {
            left = read(code.variables, code.mentionedAt(at));
        }
        return Arrays.<Object>asList(code.place(), at, left);
    }

    private void begin() {
        strand.top = this;
        id = recording.admit(code);
        hasLines = id != null;
        if (hasLines) {
            Map<String, String> arguments = read(code.arguments, new ArrayList<Code.Name>());
            known = new HashMap<>(arguments);
            recording.add(code, "call", id, recordedCaller, code.place(), arguments);
        }
    }

    private void step(int line) {
        // A constructor that throws in `super()` does not tell of its end.
        strand.top = this;
        hasLines = recording.isOpen() && recording.wantsLines(code);
        if (hasLines) {
            recording.add(code, "line", id, line, changes(code.mentionedAt(line)));
        } else {
            recording.add(code, "cut", id);
        }
    }

    /** Returns whether its end is to be recorded. */
    private boolean leave() {
        strand.top = below;
        return id != null && recording.isOpen();
    }

    private void end(String kind, String result) {
        recording.add(code, kind, id, at, changes(code.arguments), result);
    }

    /** Of these names, and of those on the line that has just run. */
    private Map<String, String> changes(Iterable<Code.Name> names) {
        Map<String, String> now = read(code.mentionedAt(at), names);
        now.entrySet().removeAll(known.entrySet());
        known.putAll(now);
        return now;
    }

    private Map<String, String> read(Iterable<Code.Name> some, Iterable<Code.Name> more) {
        Map<String, String> texts = new LinkedHashMap<>();
        for (Iterable<Code.Name> names : Arrays.asList(some, more)) {
            for (Code.Name name : names) {
                Object value = name.variable == Code.STATIC ? owner : values[name.variable];
                if (value != null && name.field != null) {
                    value = value == NULL ? Printer.MISSING : field(value, name);
                } else if (value == null) {
                    continue;
                }
                if (value != Printer.MISSING) {
                    texts.put(name.text, printed(value == NULL ? null : value, name.type));
                }
            }
        }
        return texts;
    }

    private Object field(Object holder, Code.Name name) {
        strand.isPrinting = true;
        try {
            boolean isStatic = name.variable == Code.STATIC;
            return Printer.field(isStatic ? owner : holder.getClass(), holder, name.field);
        } finally {
            strand.isPrinting = false;
        }
    }

    private String printed(Object value, char type) {
        // The JVM passes these two as integers.
        if (value instanceof Integer && (type == 'Z' || type == 'C')) {
            int number = (Integer) value;
            value = type == 'Z' ? (Object) (number != 0) : (Object) (char) number;
        }
        strand.isPrinting = true;
        try {
            String text = Printer.printed(value);
            // Looking at a value has a cost too, however short its text.
            recording.printed += 20 + text.length();
            return text;
        } finally {
            strand.isPrinting = false;
        }
    }
}
