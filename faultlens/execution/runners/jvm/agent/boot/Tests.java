package faultlens.boot;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** Follows tests and their containers as JUnit starts and finishes them. */
public final class Tests {
    /** By class of JUnit's: its methods, each with the method here that it calls first. */
    public static final Map<String, Map<String, String>> HOOKS = new HashMap<>();

    static {
        String platform = "org/junit/platform/launcher/core/ExecutionListenerAdapter";
        hook(platform, "executionStarted", "started");
        hook(platform, "executionFinished", "finished");
        String notifier = "org/junit/runner/notification/RunNotifier";
        hook(notifier, "fireTestStarted", "started");
        hook(notifier, "fireTestFinished", "finished");
        hook(notifier, "fireTestSuiteStarted", "started");
        hook(notifier, "fireTestSuiteFinished", "finished");
        hook(notifier, "fireTestFailure", "failed");
        hook("org/junit/platform/engine/TestExecutionResult", "failed", "failed");
        hook("org/junit/platform/commons/util/ReflectionUtils", "invokeMethod", "invoking");
        hook("org/junit/runners/model/FrameworkMethod", "invokeExplosively", "invoking");
    }

    private static final List<Node> OPEN = new ArrayList<>();
    private static final ThreadLocal<Node> CURRENT = new InheritableThreadLocal<>();
    private static List<String> fatal;
    private static long lastEvent;

    private Tests() {}

    public static synchronized void started(Object subject) throws ReflectiveOperationException {
        if (fatal == null) {
            fatal = Agent.read("fatal");
            Journal.write("hello", "java", System.getProperty("java.version"));
            new Watchdog().start();
        }
        Node node = new Node(subject, CURRENT.get());
        // The platform runs JUnit 4 tests through JUnit 4, which reports them a second time.
        if (!node.isPlatform && !OPEN.isEmpty() && OPEN.get(0).isPlatform) {
            return;
        }
        for (Node other : OPEN) {
            if (other.isTest && node.isTest) {
                other.overlaps = node.overlaps = true;
            }
        }
        OPEN.add(node);
        CURRENT.set(node);
        Journal.write("start", "key", node.key, "owner", node.owner, "method", node.method,
                "name", node.name, "title", node.title);
        if (Agent.isRecording && node.isTest) {
            Recording.start();
        } else if (Agent.tracer != null && node.isTest) {
            // JUnit 4 counts the parameters in brackets as part of a method's name.
            Steps.follow(String.valueOf(node.method).replaceFirst("(?s)[(\\[].*", ""));
        }
        lastEvent = System.nanoTime();
    }

    public static synchronized void finished(Object subject) {
        for (Node node : OPEN) {
            if (node.subject.equals(subject)) {
                OPEN.remove(node);
                CURRENT.set(node.parent);
                Object visits = node.hasFailed && !node.overlaps ? Steps.visits() : null;
                Object lines = Steps.harvest();
                Object recorded = Agent.isRecording && node.isTest ? Recording.stop() : null;
                Journal.write(node.isTest ? "result" : "end", "key", node.key,
                        "lines", node.overlaps ? null : lines, "visits", visits,
                        "recorded", node.overlaps ? null : recorded);
                lastEvent = System.nanoTime();
                return;
            }
        }
    }

    public static void failed(Object unused) {
        Node node = CURRENT.get();
        if (node != null) {
            node.hasFailed = true;
        }
    }

    /** A test that took its process down fails at once in the next, so that the rest can run. */
    public static void invoking(Object unused) {
        Node node = CURRENT.get();
        if (node != null && fatal.contains(node.key)) {
            throw new IllegalStateException("faultlens-fatal-" + fatal.indexOf(node.key));
        }
    }

    private static void hook(String owner, String method, String target) {
        if (!HOOKS.containsKey(owner)) {
            HOOKS.put(owner, new HashMap<String, String>());
        }
        HOOKS.get(owner).put(method, target);
    }

    /** A JUnit 4 Description or a platform TestDescriptor, read by reflection. */
    private static final class Node {
        final long start = System.nanoTime();
        final Thread thread = Thread.currentThread();
        final Object subject;
        final Node parent;
        final boolean isPlatform;
        final boolean isTest;
        final String key;
        final String title;
        String name;
        String owner;
        String method;
        boolean overlaps;
        boolean hasFailed;

        Node(Object subject, Node parent) throws ReflectiveOperationException {
            this.subject = subject;
            this.parent = parent;
            Class<?> type = subject.getClass();
            isPlatform = !type.getName().equals("org.junit.runner.Description");
            if (isPlatform) {
                // Engines implement it in classes that are not public.
                type = type.getClassLoader().loadClass("org.junit.platform.engine.TestDescriptor");
            }
            isTest = (Boolean) ask(type, subject, "isTest");
            title = (String) ask(type, subject, "getDisplayName");
            String id = isPlatform ? ask(type, subject, "getUniqueId").toString() : title;
            key = id.replaceAll("[^ -~]", "?") + id.hashCode();
            if (isPlatform) {
                name = (String) ask(type, subject, "getLegacyReportingName");
                locate(((Optional<?>) ask(type, subject, "getSource")).orElse(null));
            } else {
                owner = (String) ask(type, subject, "getClassName");
                name = method = (String) ask(type, subject, "getMethodName");
            }
        }

        private void locate(Object source) throws ReflectiveOperationException {
            String kind = source == null ? "" : source.getClass().getSimpleName();
            if (kind.equals("MethodSource") || kind.equals("ClassSource")) {
                owner = (String) ask(source.getClass(), source, "getClassName");
            } else if (parent != null) {
                owner = parent.owner;
                method = parent.method;
            }
            if (kind.equals("MethodSource")) {
                method = (String) ask(source.getClass(), source, "getMethodName");
            }
        }

        private static Object ask(Class<?> type, Object subject, String getter)
                throws ReflectiveOperationException {
            return type.getMethod(getter).invoke(subject);
        }
    }

    /** Ends the process when a test runs too long, since Java cannot stop a single thread. */
    private static final class Watchdog extends Thread {
        private final List<String> limits = Agent.read("limits");
        private final List<String> hung = Agent.read("hung");

        Watchdog() {
            super("faultlens-watchdog");
            setDaemon(true);
        }

        @Override
        public void run() {
            while (true) {
                try {
                    Thread.sleep(200);
                } catch (InterruptedException byATest) {
                    continue;
                }
                check();
            }
        }

        private void check() {
            synchronized (Tests.class) {
                for (Node node : OPEN) {
                    // A container is timed only between its tests, which is when its hooks run.
                    if (node.isTest || node == OPEN.get(OPEN.size() - 1)) {
                        double limit = Double.parseDouble(limits.get(hung.contains(node.key) ? 1 : 0));
                        if (System.nanoTime() - (node.isTest ? node.start : lastEvent) > limit * 1e9) {
                            halt(node, limit);
                        }
                    }
                }
            }
        }

        private void halt(Node node, double limit) {
            StringBuilder frames = new StringBuilder();
            for (StackTraceElement frame : node.thread.getStackTrace()) {
                if (!frame.getClassName().startsWith("faultlens.boot.")) {
                    frames.append("\tat ").append(frame).append('\n');
                }
            }
            Journal.write("hang", "key", node.key, "limit", limit, "frames", frames.toString());
            Runtime.getRuntime().halt(124);
        }
    }
}
