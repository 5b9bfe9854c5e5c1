package faultlens.boot;

import java.io.File;
import java.io.IOException;
import java.lang.instrument.ClassFileTransformer;
import java.lang.instrument.Instrumentation;
import java.net.URI;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.Paths;
import java.security.CodeSource;
import java.security.ProtectionDomain;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/**
 * Observes JUnit and TestNG from inside the test JVM, since no listener can be given to every build
 * from its command line. This package is on the boot class path and needs only Java 8.
 */
public final class Agent implements ClassFileTransformer {
    /** Implemented in faultlens.tools, with libraries that the tests must not see. */
    public interface Rewriter {
        byte[] rewrite(String name, byte[] code) throws Exception;
    }

    static Rewriter tracer;
    static boolean isRecording;
    private static Path plan;
    private static ClassLoader tools;

    private final Path root = Paths.get(read("root").get(0));
    private final List<String> caches = read("caches");
    private final Set<String> own = new HashSet<>(read("own"));

    public static void premain(String folder, Instrumentation instrumentation) throws Exception {
        plan = Paths.get(folder);
        List<URL> path = new ArrayList<>();
        for (String entry : read("tools")) {
            path.add(new File(entry).toURI().toURL());
        }
        tools = new URLClassLoader(path.toArray(new URL[0]), null);
        isRecording = !read("record").isEmpty();
        if (isRecording) {
            Printer.prepare(instrumentation);
        }
        if (isRecording || !read("trace").isEmpty()) {
            tracer = tool(isRecording ? "Recorder" : "Tracer");
            // Lines cannot be told apart between tests that run at once.
            System.setProperty("junit.jupiter.execution.parallel.enabled", "false");
        }
        instrumentation.addTransformer(new Agent());
    }

    @Override
    public byte[] transform(
            ClassLoader loader, String name, Class<?> old, ProtectionDomain domain, byte[] code) {
        if (name == null || loader == null || loader == tools || old != null) {
            return null;
        }
        try {
            if (Tests.HOOKS.containsKey(name)) {
                return tool("Hooks").rewrite(name, code);
            }
            Path origin = tracer != null || own.contains(name) ? origin(domain) : null;
            if (origin != null && isCached(origin)) {
                if (own.contains(name)) {
                    Journal.write("foreign", "name", name, "origin", origin.toString());
                }
            } else if (origin != null && tracer != null && origin.startsWith(root)) {
                return tracer.rewrite(name, code);
            }
        } catch (Exception | LinkageError error) {
            Journal.write("unobserved", "name", name, "cause", error.toString());
        }
        return null;
    }

    /** One part of the plan, which has a file for each and a line for each value. */
    static List<String> read(String part) {
        try {
            return Files.readAllLines(plan.resolve(part));
        } catch (IOException error) {
            throw new IllegalStateException(error);
        }
    }

    static Path journals() {
        return plan.resolve("journals");
    }

    private static Rewriter tool(String name) throws ReflectiveOperationException {
        return (Rewriter) tools.loadClass("faultlens.tools." + name).getConstructor().newInstance();
    }

    private boolean isCached(Path file) {
        for (String cache : caches) {
            if (file.startsWith(cache)) {
                return true;
            }
        }
        return false;
    }

    private static Path origin(ProtectionDomain domain) {
        CodeSource source = domain == null ? null : domain.getCodeSource();
        URL url = source == null ? null : source.getLocation();
        if (url == null || !url.getProtocol().equals("file")) {
            return null;
        }
        try {
            return Paths.get(URI.create(url.toString())).normalize();
        } catch (IllegalArgumentException notEscaped) {
            return Paths.get(url.getPath()).normalize();
        }
    }
}
