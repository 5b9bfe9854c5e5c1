package faultlens.boot;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** The events of one test, and the calls that its exceptions ended. */
final class Recording {
    // In events. Beyond its share a method is left out, or for one in focus first its lines. Beyond
    // the soft limit so is every method that is not in focus, and near the limit every one that has
    // had more than a little, so that the end of the test is still recorded.
    private static final int SHARE = 2_000;
    private static final int SHARE_IN_FOCUS = 8_000;
    private static final int LAST_SHARE = 200;
    private static final int SOFT_LIMIT = 12_000;
    private static final int LIMIT = 60_000;
    // Printing takes most of the time. A limit on it, unlike one on time, ends every run alike.
    private static final int MOST_PRINTED = 8_000_000;
    // So that a method with large values uses up its own share, and not the whole recording.
    private static final int PRINTED_PER_EVENT = 200;
    // Calls that are left out are still followed this long, for the values of a failure.
    private static final int MOST_UNRECORDED = 2_000_000;
    private static final int MOST_ERRORS = 20;
    private static final int MOST_FRAMES = 200;

    static volatile Recording current;

    private final ThreadLocal<Strand> strands = new ThreadLocal<>();
    private final Strand main = strand();
    private final List<Object> events = new ArrayList<>();
    private final List<Throwable> errors = new ArrayList<>();
    private final List<List<Call>> unwound = new ArrayList<>();
    private int calls;
    private int unrecorded;
    private boolean isFull;
    private long charged;
    long printed;

    static void start() {
        current = new Recording();
    }

    static Object stop() {
        Recording ended = current;
        current = null;
        return ended == null ? null : ended.written();
    }

    /** Null for a call that is not followed. */
    Call enter(Code code, Class<?> owner) {
        boolean isLeftOut = isFull || (code.countedIn == this && code.isSkipped);
        if (isLeftOut && unrecorded > MOST_UNRECORDED) {
            return null;
        }
        unrecorded += isLeftOut ? 1 : 0;
        Strand strand = strand();
        // Another thread does work that the test has handed it.
        Call caller = strand.top == null ? main.top : strand.top;
        return strand.isPrinting ? null : new Call(this, strand, code, owner, caller);
    }

    /** The id of a new call, or null if it is left out. */
    synchronized Integer admit(Code code) {
        if (code.countedIn != this) {
            code.countedIn = this;
            code.events = 0;
            code.isSkipped = false;
        }
        if (isFull || code.isSkipped) {
            return null;
        }
        boolean isCrowded = events.size() > SOFT_LIMIT || printed > MOST_PRINTED / 2;
        code.isSkipped = code.isInFocus
                ? code.events > 2 * share(code) : code.events > share(code) || isCrowded;
        if (code.isSkipped) {
            add(code, "skip", code.place());
            return null;
        }
        return calls++;
    }

    boolean isOpen() {
        return !isFull && current == this;
    }

    boolean wantsLines(Code code) {
        return code.events <= share(code);
    }

    private int share(Code code) {
        boolean isNearlyFull = events.size() > LIMIT * 2 / 3 || printed > MOST_PRINTED * 2 / 3;
        return isNearlyFull ? LAST_SHARE : code.isInFocus ? SHARE_IN_FOCUS : SHARE;
    }

    synchronized void add(Code code, Object... event) {
        if (isOpen()) {
            code.events += 1 + (printed - charged) / PRINTED_PER_EVENT;
            charged = printed;
            events.add(Arrays.asList(event));
            isFull = events.size() > LIMIT || printed > MOST_PRINTED;
        }
    }

    /** Returns whether the call's variables are to be read now. Some code throws all the time. */
    synchronized boolean unwind(Throwable error, Call call) {
        int index = errors.size() - 1;
        while (index >= 0 && errors.get(index) != error) {
            index--;
        }
        if (index < 0) {
            if (errors.size() == MOST_ERRORS) {
                errors.remove(0);
                unwound.remove(0);
            }
            index = errors.size();
            errors.add(error);
            unwound.add(new ArrayList<Call>());
        }
        List<Call> frames = unwound.get(index);
        if (frames.size() > MOST_FRAMES) {
            frames.remove(MOST_FRAMES);
        }
        frames.add(call);
        return printed < MOST_PRINTED;
    }

    private Strand strand() {
        if (strands.get() == null) {
            strands.set(new Strand());
        }
        return strands.get();
    }

    private synchronized Object written() {
        List<Object> unwindings = new ArrayList<>();
        for (int index = 0; index < errors.size(); index++) {
            List<Object> frames = new ArrayList<>();
            for (Call call : unwound.get(index)) {
                frames.add(call.frame());
            }
            Map<String, Object> unwinding = new HashMap<>();
            unwinding.put("error", Printer.headline(errors.get(index)));
            unwinding.put("frames", frames);
            unwindings.add(unwinding);
        }
        if (!isFull) {
            events.add(Arrays.asList("end"));
        }
        Map<String, Object> all = new HashMap<>();
        all.put("events", events);
        all.put("unwindings", unwindings);
        return all;
    }

    /** What one thread is doing. */
    static final class Strand {
        volatile Call top;
        // Reflection may call a class loader of the project's.
        boolean isPrinting;
    }
}
