package faultlens.boot;

import java.util.Arrays;
import java.util.Optional;

/** A test or a container, read by reflection from the object that its framework has for it. */
final class Node {
    private static final String DESCRIPTION = "org.junit.runner.Description";
    private static final String DESCRIPTOR = "org.junit.platform.engine.TestDescriptor";
    private static final String RESULT = "org.testng.ITestResult";

    final long start = System.nanoTime();
    final Thread thread = Thread.currentThread();
    final Object subject;
    final Node parent;
    final String key;
    boolean isPlatform;
    boolean isTest;
    String title;
    String name;
    String owner;
    String method;
    boolean overlaps;
    boolean hasFailed;

    Node(Object subject, Node parent) throws ReflectiveOperationException {
        this.subject = subject;
        this.parent = parent;
        String type = subject.getClass().getName();
        String id = type.equals(DESCRIPTION) ? readJUnit4()
                : type.startsWith("org.testng.") ? readTestNg() : readPlatform();
        key = id.replaceAll("[^ -~]", "?") + id.hashCode();
    }

    /** JUnit itself has reported such a test already. */
    static boolean isJUnitInTestNg(Object result) throws ReflectiveOperationException {
        return ask(RESULT, result, "getMethod").getClass().getName().startsWith("org.testng.junit.");
    }

    /** Through the type that declares the getter, since the object's own may not be public. */
    static Object ask(String type, Object subject, String getter)
            throws ReflectiveOperationException {
        return subject.getClass().getClassLoader().loadClass(type).getMethod(getter).invoke(subject);
    }

    private String readJUnit4() throws ReflectiveOperationException {
        isTest = (Boolean) ask(DESCRIPTION, subject, "isTest");
        owner = (String) ask(DESCRIPTION, subject, "getClassName");
        name = method = (String) ask(DESCRIPTION, subject, "getMethodName");
        return title = (String) ask(DESCRIPTION, subject, "getDisplayName");
    }

    private String readTestNg() throws ReflectiveOperationException {
        Object declared = ask(RESULT, subject, "getMethod");
        Object[] parameters = (Object[]) ask(RESULT, subject, "getParameters");
        isTest = true;
        owner = (String) ask("org.testng.IClass", ask(RESULT, subject, "getTestClass"), "getName");
        method = (String) ask("org.testng.ITestNGMethod", declared, "getMethodName");
        title = name = (String) ask(RESULT, subject, "getName");
        if (parameters != null && parameters.length > 0) {
            title += Arrays.toString(parameters);
        }
        // A parameter may be printed with its address, and a key must be the same in every run.
        Object row = ask("org.testng.ITestNGMethod", declared, "getCurrentInvocationCount");
        return owner + "#" + method + "#" + row;
    }

    private String readPlatform() throws ReflectiveOperationException {
        isPlatform = true;
        isTest = (Boolean) ask(DESCRIPTOR, subject, "isTest");
        title = (String) ask(DESCRIPTOR, subject, "getDisplayName");
        name = (String) ask(DESCRIPTOR, subject, "getLegacyReportingName");
        Object source = ((Optional<?>) ask(DESCRIPTOR, subject, "getSource")).orElse(null);
        String kind = source == null ? "" : source.getClass().getName();
        if (kind.endsWith(".MethodSource") || kind.endsWith(".ClassSource")) {
            owner = (String) ask(kind, source, "getClassName");
        } else if (parent != null) {
            owner = parent.owner;
            method = parent.method;
        }
        if (kind.endsWith(".MethodSource")) {
            method = (String) ask(kind, source, "getMethodName");
        }
        return ask(DESCRIPTOR, subject, "getUniqueId").toString();
    }
}
