package faultlens.boot;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * The lines that traced classes run. Those of the test's own thread are also put in order: across
 * threads, an order would mean nothing.
 */
public final class Steps {
    // The height of a call that is not followed.
    private static final int ELSEWHERE = -1;
    private static final Map<String, Integer> IDS = new HashMap<>();
    private static final List<Line> RUN = new ArrayList<>();
    private static volatile Line[] lines = new Line[1024];

    private static Thread followed;
    private static String testMethod;
    private static long step;
    // The line that each open call is at, outermost first.
    private static Line[] calls = new Line[64];
    private static int open;
    private static int testHeight = ELSEWHERE;

    private Steps() {}

    public static synchronized int register(String file, int number) {
        Integer id = IDS.get(file + ":" + number);
        if (id == null) {
            IDS.put(file + ":" + number, id = IDS.size());
            Line[] grown = id < lines.length ? lines : Arrays.copyOf(lines, 2 * id);
            grown[id] = new Line(file, number);
            lines = grown;
        }
        return id;
    }

    /** Returns the height of this call, which its lines and its return pass back. */
    public static int enter(String method) {
        if (Thread.currentThread() != followed) {
            return ELSEWHERE;
        }
        if (open == calls.length) {
            calls = Arrays.copyOf(calls, 2 * open);
        }
        if (testHeight == ELSEWHERE && method.equals(testMethod)) {
            testHeight = open;
        }
        calls[open] = null;
        return open++;
    }

    public static void line(int id, int height) {
        Line line = lines[id];
        if (!line.hasRun) {
            noteRun(line);
        }
        if (isOpen(height)) {
            unwindTo(height + 1);
            calls[height] = line;
            Line statement = testHeight == ELSEWHERE ? null : calls[testHeight];
            int depth = height - Math.max(testHeight, 0);
            line.visit(++step, depth, statement == null ? 0 : statement.number);
        }
    }

    public static void leave(int height) {
        if (isOpen(height)) {
            unwindTo(height + 1);
            close(height);
        }
    }

    static void follow(String method) {
        followed = Thread.currentThread();
        testMethod = method;
        step = 0;
        close(0);
    }

    /** By package and file name: the facts of each line that the test's thread ran. */
    static synchronized Map<String, List<Object>> visits() {
        unwindTo(0);
        Map<String, List<Object>> files = new HashMap<>();
        for (Line line : RUN) {
            if (line.hits > 0) {
                List<Integer> statements = new ArrayList<>();
                line.statements.stream().forEach(statements::add);
                within(files, line).add(Arrays.asList(line.number, line.first, line.last, line.hits,
                        line.depth, line.raised, statements));
            }
        }
        return files;
    }

    /** By package and file name: the lines run since the last call. */
    static synchronized Map<String, List<Object>> harvest() {
        followed = null;
        Map<String, List<Object>> files = new HashMap<>();
        for (Line line : RUN) {
            within(files, line).add(line.number);
            line.hasRun = false;
            line.hits = 0;
        }
        RUN.clear();
        return files;
    }

    private static List<Object> within(Map<String, List<Object>> files, Line line) {
        return files.computeIfAbsent(line.file, file -> new ArrayList<>());
    }

    private static synchronized void noteRun(Line line) {
        if (!line.hasRun) {
            RUN.add(line);
            line.hasRun = true;
        }
    }

    private static boolean isOpen(int height) {
        return height != ELSEWHERE && height < open && Thread.currentThread() == followed;
    }

    /** Calls that ended without a return were ended by an exception, which reached their caller. */
    private static void unwindTo(int count) {
        if (open > count) {
            for (int height = Math.max(count - 1, 0); height < open; height++) {
                if (calls[height] != null) {
                    calls[height].raised = true;
                }
            }
            close(count);
        }
    }

    private static void close(int height) {
        open = height;
        if (testHeight >= height) {
            testHeight = ELSEWHERE;
        }
    }

    private static final class Line {
        final String file;
        final int number;
        final BitSet statements = new BitSet(0);
        boolean hasRun;
        boolean raised;
        long first;
        long last;
        long hits;
        int depth;

        Line(String file, int number) {
            this.file = file;
            this.number = number;
        }

        void visit(long now, int below, int statement) {
            if (hits++ == 0) {
                first = now;
                depth = below;
                raised = false;
                statements.clear();
            }
            last = now;
            depth = Math.min(depth, below);
            statements.set(statement);
        }
    }
}
