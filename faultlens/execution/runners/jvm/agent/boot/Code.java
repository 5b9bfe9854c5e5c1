package faultlens.boot;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** What is known of a recorded method before it runs: its variables, and where they are named. */
public final class Code {
    /** In place of a variable's number, for a static field of the method's class. */
    public static final int STATIC = -1;

    private static final List<String> FOCUS = Agent.read("focus");
    private static volatile Code[] all = new Code[1024];
    private static int count;

    public final String file;
    public final String owner;
    public final String name;
    public int line;
    final char result;
    final boolean isInFocus;
    final List<Name> variables = new ArrayList<>();
    final List<Name> arguments = new ArrayList<>();
    // The recording that the next two are about.
    Recording countedIn;
    int events;
    boolean isSkipped;
    private final Map<Integer, Map<String, Name>> mentions = new HashMap<>();

    public Code(String file, String owner, String name, String result) {
        this.file = file;
        this.owner = owner;
        this.name = name;
        this.result = result.charAt(0);
        isInFocus = FOCUS.contains(file.substring(file.lastIndexOf('/') + 1));
    }

    public static synchronized int register(Code code) {
        Code[] grown = count < all.length ? all : Arrays.copyOf(all, 2 * count);
        grown[count] = code;
        all = grown;
        return count++;
    }

    static Code numbered(int number) {
        return all[number];
    }

    /** Returns the variable's number. */
    public int declare(String text, String type, boolean isArgument) {
        Name variable = new Name(text, variables.size(), null, type.charAt(0));
        variables.add(variable);
        if (isArgument) {
            arguments.add(variable);
        }
        return variable.variable;
    }

    /** Notes that a line names a variable, or with `field` a field of it. */
    public void mention(int at, int variable, String field) {
        Name own = variable == STATIC ? null : variables.get(variable);
        String text = own == null ? field : own.text + "." + field;
        Name named = field == null ? own : new Name(text, variable, field, 'L');
        if (!mentions.containsKey(at)) {
            mentions.put(at, new LinkedHashMap<String, Name>());
        }
        mentions.get(at).put(variable + named.text, named);
    }

    Iterable<Name> mentionedAt(int at) {
        return mentions.containsKey(at) ? mentions.get(at).values() : Collections.<Name>emptyList();
    }

    List<Object> place() {
        return Arrays.<Object>asList(file, owner, name, line);
    }

    /** A variable, or a field of one. */
    static final class Name {
        final String text;
        final int variable;
        final String field;
        // The first letter of its type's descriptor.
        final char type;

        Name(String text, int variable, String field, char type) {
            this.text = text;
            this.variable = variable;
            this.field = field;
            this.type = type;
        }
    }
}
