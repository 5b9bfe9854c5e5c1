package faultlens.boot;

import java.lang.instrument.Instrumentation;
import java.lang.reflect.Array;
import java.lang.reflect.Field;
import java.lang.reflect.Modifier;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicReference;
import java.util.regex.Pattern;

/**
 * Prints values without running the project's code. An object is read field by field, and only
 * those classes of the JDK are asked anything that cannot pass the question on.
 */
final class Printer {
    static final Object MISSING = new Object();

    private static final int LONGEST = 1000;
    private static final int LONGEST_INNER_TEXT = 200;
    private static final int DEPTH = 4;
    private static final int ITEMS = 40;
    private static final Pattern WORD = Pattern.compile("[ -~]{6}");
    private static final Pattern SPEAKS_FOR_ITSELF = Pattern.compile(
            "java\\.math\\..*|java\\.time\\.[A-Z]\\w*|java\\.io\\.File|sun\\.nio\\.fs\\.\\w+Path"
            + "|java\\.net\\.URI|java\\.util\\.(UUID|Locale|Date|Currency|regex\\.Pattern"
            + "|Optional(Int|Long|Double)|concurrent\\.atomic\\.Atomic(Integer|Long|Boolean))");
    private static final Pattern HOLDS_ITS_ITEMS = Pattern.compile(
            "java\\.util\\.((Array|Linked)List|ArrayDeque|PriorityQueue|(Linked)?Hash(Map|Set)"
            + "|Tree(Map|Set)|EnumMap|\\w+EnumSet|Arrays\\$ArrayList|ArrayList\\$SubList"
            + "|(Linked)?HashMap\\$\\w*(Set|Values)|ImmutableCollections\\$\\w+"
            + "|Collections\\$(Empty|Singleton)\\w+"
            + "|concurrent\\.(ConcurrentHashMap|ConcurrentLinked\\w+|CopyOnWriteArray\\w+))");
    private static final Pattern HAS_NO_ORDER = Pattern.compile(".*(\\.Hash|tHash|s\\$(Set|Map)).*");
    // The names of lambdas, proxies and mocks go on with a number that differs from run to run.
    private static final Pattern MADE_UP = Pattern.compile("(\\$\\$|\\$Mockito|/|(?<=\\$Proxy)).*");
    // By name, since hashing a class would change the identity hashes that the test's objects get.
    private static final Map<String, Shape> SHAPES = new ConcurrentHashMap<>();

    private final List<Object> within = new ArrayList<>();

    private Printer() {}

    /** Opens java.util, to this package alone, so that a wrapper's collection can be looked at. */
    static void prepare(Instrumentation instrumentation) {
        try {
            Object base = Class.class.getMethod("getModule").invoke(Object.class);
            Object own = Class.class.getMethod("getModule").invoke(Printer.class);
            Set<?> none = Collections.emptySet();
            Map<?, ?> opens = Collections.singletonMap("java.util", Collections.singleton(own));
            Instrumentation.class.getMethod("redefineModule",
                            base.getClass(), Set.class, Map.class, Map.class, Set.class, Map.class)
                    .invoke(instrumentation,
                            base, none, Collections.emptyMap(), opens, none, Collections.emptyMap());
        } catch (ReflectiveOperationException javaEight) {
            // It has no modules, and so nothing is closed.
        }
    }

    static String printed(Object value) {
        try {
            return shortened(new Printer().print(value, LONGEST), LONGEST);
        } catch (ReflectiveOperationException | RuntimeException | LinkageError error) {
            // Another thread may change it meanwhile.
            return "\u2026";
        }
    }

    /** As "Type: message". */
    static String headline(Throwable error) {
        String message = "\u2026";
        try {
            if (error.getClass().getMethod("getMessage").getDeclaringClass().getClassLoader() == null) {
                message = error.getMessage();
            }
        } catch (NoSuchMethodException | LinkageError unreadable) {
            // Its type must do.
        }
        return shortened(shapeOf(error.getClass()).name + (message == null ? "" : ": " + message), LONGEST);
    }

    static Object field(Class<?> type, Object holder, String name) {
        try {
            for (Field field : shapeOf(type).fields) {
                if (field.getName().equals(name)) {
                    return field.get(holder);
                }
            }
            return MISSING;
        } catch (IllegalAccessException | RuntimeException closed) {
            return MISSING;
        }
    }

    /** `room` is the number of characters that are left. */
    private String print(Object value, int room) throws ReflectiveOperationException {
        if (value instanceof String || value instanceof StringBuilder) {
            int longest = within.isEmpty() ? LONGEST : LONGEST_INNER_TEXT;
            return '"' + escaped(shortened((CharSequence) value, longest)) + '"';
        }
        // As a list, a secret would pass the redaction and still be there to read.
        String letters = lettersOf(value);
        if (WORD.matcher(letters).find()) {
            return value.getClass().getSimpleName() + " " + print(letters, room);
        }
        if (value instanceof Character) {
            return "'" + escaped(value.toString()) + "'";
        }
        if (value == null || value instanceof Enum) {
            return value == null ? "null" : ((Enum<?>) value).name();
        }
        if (value instanceof Class) {
            return shapeOf((Class<?>) value).name + ".class";
        }
        if (value instanceof Throwable) {
            return shortened(headline((Throwable) value), LONGEST_INNER_TEXT);
        }
        Shape shape = shapeOf(value.getClass());
        if (shape.isBox || shape.speaksForItself) {
            return shape.isBox ? value.toString() : shape.name + "(" + value + ")";
        }
        for (Object outer : within) {
            if (outer == value) {
                return "(circular)";
            }
        }
        within.add(value);
        String text = printHolder(value, shape, room);
        within.remove(within.size() - 1);
        return text;
    }

    private static String lettersOf(Object value) {
        if (!(value instanceof byte[] || value instanceof char[])) {
            return "";
        }
        int length = Math.min(Array.getLength(value), LONGEST + 1);
        return value instanceof char[]
                ? new String((char[]) value, 0, length)
                : new String((byte[]) value, 0, length, StandardCharsets.ISO_8859_1);
    }

    private String printHolder(Object value, Shape shape, int room) throws ReflectiveOperationException {
        List<String> parts = new ArrayList<>();
        if (value.getClass().isArray()) {
            int size = Array.getLength(value);
            while (parts.size() < size && fits(parts, room)) {
                room -= add(parts, print(Array.get(value, parts.size()), room));
            }
            return "[" + joined(parts, size) + "]";
        }
        if (shape.holdsItsItems) {
            boolean isMap = value instanceof Map;
            Collection<?> items = isMap ? ((Map<?, ?>) value).entrySet() : (Collection<?>) value;
            for (Iterator<?> rest = items.iterator(); rest.hasNext() && fits(parts, room); ) {
                Object item = rest.next();
                Map.Entry<?, ?> entry = isMap ? (Map.Entry<?, ?>) item : null;
                room -= add(parts, isMap
                        ? print(entry.getKey(), room) + ": " + print(entry.getValue(), room)
                        : print(item, room));
            }
            if (shape.hasNoOrder) {
                Collections.sort(parts);
            }
            return (isMap ? "{" : "[") + joined(parts, items.size()) + (isMap ? "}" : "]");
        }
        if (shape.wrapped != null) {
            return print(shape.wrapped.get(value), room);
        }
        if (value instanceof Optional || value.getClass() == AtomicReference.class) {
            Object held = value instanceof Optional
                    ? ((Optional<?>) value).orElse(null) : ((AtomicReference<?>) value).get();
            return shape.name + "(" + print(held, room) + ")";
        }
        for (Field field : shape.ownFields) {
            if (fits(parts, room)) {
                room -= add(parts, field.getName() + "=" + print(field.get(value), room));
            }
        }
        String fields = joined(parts, shape.ownFields.size());
        String hidden = !shape.hidesState ? "" : fields.isEmpty() ? "\u2026" : ", \u2026";
        return shape.name + "(" + fields + hidden + ")";
    }

    private boolean fits(List<String> parts, int room) {
        return room > 0 && parts.size() < ITEMS && within.size() <= DEPTH;
    }

    private static int add(List<String> parts, String part) {
        parts.add(part);
        return part.length() + 2;
    }

    private static String joined(List<String> parts, int size) {
        if (parts.size() < size) {
            parts.add("\u2026 " + (size - parts.size()) + " more");
        }
        return String.join(", ", parts);
    }

    /** Between words if it can be, since half a secret would not be known for one. */
    private static String shortened(CharSequence text, int longest) {
        if (text.length() <= longest) {
            return text.toString();
        }
        int end = longest - 1;
        while (end > 0 && isOfAWord(text.charAt(end - 1))) {
            end--;
        }
        return text.subSequence(0, end == 0 ? longest - 1 : end) + "\u2026";
    }

    private static boolean isOfAWord(char c) {
        return (c < 128 && Character.isLetterOrDigit(c)) || "_+/=-".indexOf(c) >= 0;
    }

    private static String escaped(String text) {
        StringBuilder out = new StringBuilder();
        for (char c : text.toCharArray()) {
            int special = "\"\\\n\r\t".indexOf(c);
            if (special >= 0) {
                out.append('\\').append("\"\\nrt".charAt(special));
            } else if (c < ' ' || Character.isSurrogate(c)) {
                out.append("\\u").append(Integer.toHexString(0x10000 | c).substring(1));
            } else {
                out.append(c);
            }
        }
        return out.toString();
    }

    private static Shape shapeOf(Class<?> type) {
        Shape shape = SHAPES.get(type.getName());
        if (shape == null || shape.type != type) {
            SHAPES.put(type.getName(), shape = new Shape(type));
        }
        return shape;
    }

    /** How the objects of one class are printed. */
    private static final class Shape {
        final Class<?> type;
        final String name;
        final boolean isBox;
        final boolean speaksForItself;
        final boolean holdsItsItems;
        final boolean hasNoOrder;
        // All that can be read, and those of them that are an object's own and written by people.
        final List<Field> fields = new ArrayList<>();
        final List<Field> ownFields = new ArrayList<>();
        Field wrapped;
        boolean hidesState;

        Shape(Class<?> type) {
            this.type = type;
            String full = type.getName();
            String plain = MADE_UP.matcher(full).replaceFirst("");
            name = plain.substring(plain.lastIndexOf('.') + 1).replace('$', '.');
            boolean isNumber = Number.class.isAssignableFrom(type) && full.startsWith("java.lang.");
            isBox = isNumber || type == Boolean.class;
            speaksForItself = SPEAKS_FOR_ITSELF.matcher(full).matches();
            boolean hasItems = Collection.class.isAssignableFrom(type) || Map.class.isAssignableFrom(type);
            holdsItsItems = hasItems && HOLDS_ITS_ITEMS.matcher(full).matches();
            hasNoOrder = HAS_NO_ORDER.matcher(full).matches();
            for (Class<?> part = type; part != null && part != Object.class; part = part.getSuperclass()) {
                try {
                    survey(part);
                } catch (RuntimeException | LinkageError closed) {
                    hidesState = true;
                }
            }
        }

        private void survey(Class<?> part) {
            boolean isWrapper = part.getName().startsWith("java.util.Collections$");
            boolean isJdk = part.getClassLoader() == null || part.getName().startsWith("java.");
            for (Field field : part.getDeclaredFields()) {
                boolean isStatic = Modifier.isStatic(field.getModifiers());
                if (isWrapper && field.getName().matches("[cm]")) {
                    field.setAccessible(true);
                    wrapped = field;
                } else if (isJdk || !plainlyNamed(part)) {
                    hidesState |= !isStatic;
                } else if (field.getName().indexOf('$') < 0) {
                    field.setAccessible(true);
                    fields.add(field);
                    if (!isStatic) {
                        ownFields.add(field);
                    }
                }
            }
        }

        private static boolean plainlyNamed(Class<?> part) {
            return !MADE_UP.matcher(part.getName()).find();
        }
    }
}
