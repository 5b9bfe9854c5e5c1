package faultlens;

import java.io.ByteArrayOutputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.lang.instrument.ClassFileTransformer;
import java.lang.instrument.Instrumentation;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.security.ProtectionDomain;
import java.util.Arrays;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Random;

/**
 * An agent that seeds the JDK's unseeded generators. They take their seed from the clock, so their
 * references to System's clocks are pointed at this class. That needs no bytecode library.
 * Surefire's shuffle is pointed here in the same way.
 */
public final class Seeded implements ClassFileTransformer {
    private static final List<String> GENERATORS = Arrays.asList(
            "java/util/Random", "java/util/concurrent/ThreadLocalRandom",
            "java/util/SplittableRandom", "jdk/internal/util/random/RandomSupport");
    private static final String RUN_ORDER = "org/apache/maven/surefire/api/util/DefaultRunOrderCalculator";
    private static final int UTF8 = 1, LONG = 5, DOUBLE = 6, CLASS = 7, METHOD = 10;
    // The length of a constant after its tag, by the tag (JVM specification, 4.4).
    private static final int[] LENGTHS = {0, 2, 0, 4, 4, 8, 8, 2, 2, 4, 4, 4, 4, 0, 0, 3, 2, 4, 4, 2, 2};
    private static boolean isSeeded;
    private static long seed;

    public static void premain(String argument, Instrumentation jvm) throws Exception {
        isSeeded = argument != null && !argument.isEmpty();
        jvm.addTransformer(new Seeded(), true);
        if (isSeeded) {
            // Neighbouring seeds would give Random nearly the same first value.
            seed = Long.parseLong(argument) * 0x9e3779b97f4a7c15L;
            seed ^= seed >>> 32;
            jvm.retransformClasses(Random.class);
        }
    }

    /** The order that a seed gives depends on which classes are run, so a few have theirs named. */
    public static void shuffle(List<Class<?>> classes, Random random) {
        Collections.shuffle(classes, random);
        List<String> order = Arrays.asList(System.getProperty("faultlens.order", "").split(","));
        classes.sort(Comparator.comparingInt(each -> order.indexOf(each.getName().split("[$]")[0])));
    }

    public static long nanoTime() {
        return seed;
    }

    public static long currentTimeMillis() {
        return 1;
    }

    @Override
    public byte[] transform(ClassLoader loader, String name, Class<?> known, ProtectionDomain domain, byte[] code) {
        try {
            if (isSeeded && GENERATORS.contains(name)) {
                return repointed(code.clone(), "nanoTime", "currentTimeMillis");
            }
            return RUN_ORDER.equals(name) ? repointed(code.clone(), "shuffle") : null;
        } catch (IOException never) {
            return null;
        }
    }

    private static byte[] repointed(byte[] code, String... methods) throws IOException {
        ByteBuffer file = ByteBuffer.wrap(code);
        int count = file.getChar(8), end = 10;
        int[] places = new int[count];
        for (int index = 1; index < count; index++) {
            int tag = code[end];
            places[index] = end + 1;
            end += 1 + LENGTHS[tag] + (tag == UTF8 ? file.getChar(end + 1) : 0);
            index += tag == LONG || tag == DOUBLE ? 1 : 0;
        }
        for (int place : places) {
            if (place > 0 && code[place - 1] == METHOD) {
                int text = places[file.getChar(places[file.getChar(place + 2)])];
                String method = new String(code, text + 2, file.getChar(text), StandardCharsets.UTF_8);
                if (Arrays.asList(methods).contains(method)) {
                    file.putChar(place, (char) (count + 1));
                }
            }
        }
        file.putChar(8, (char) (count + 2));
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        DataOutputStream out = new DataOutputStream(bytes);
        out.write(code, 0, end);
        out.writeByte(UTF8);
        out.writeUTF("faultlens/Seeded");
        out.writeByte(CLASS);
        out.writeShort(count);
        out.write(code, end, code.length - end);
        return bytes.toByteArray();
    }
}
