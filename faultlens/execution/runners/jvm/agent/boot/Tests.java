package faultlens.boot;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Follows tests and their containers as JUnit or TestNG starts and finishes them. */
public final class Tests {
    /** By class of the framework's: its methods, each with the method here that it calls first. */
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
        // TestNG 6, and where 7 has moved them.
        hook("org/testng/internal/Invoker", "runTestListeners", "announced");
        hook("org/testng/internal/MethodInvocationHelper", "invokeMethod", "invoking");
        hook("org/testng/internal/TestListenerHelper", "runTestListeners", "announced");
        hook("org/testng/internal/invokers/MethodInvocationHelper", "invokeMethod", "invoking");
    }

    // Of TestNG's ITestResult.
    private static final int FAILURE = 2;
    private static final int STARTED = 16;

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
        // The platform runs other tests through their own framework, which reports them a second time.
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

    /** TestNG tells the start and the end of a test by its status, and may tell either twice. */
    public static synchronized void announced(Object result) throws ReflectiveOperationException {
        Node node = CURRENT.get();
        boolean isOpen = node != null && node.subject == result;
        int status = (Integer) Node.ask("org.testng.ITestResult", result, "getStatus");
        if (status == STARTED && !isOpen && !Node.isJUnitInTestNg(result)) {
            started(result);
        } else if (status != STARTED && isOpen) {
            node.hasFailed = status == FAILURE;
            finished(result);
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
