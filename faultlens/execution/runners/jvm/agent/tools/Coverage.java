package faultlens.tools;

import faultlens.boot.Agent;
import java.io.IOException;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.jacoco.core.analysis.Analyzer;
import org.jacoco.core.data.ExecutionData;
import org.jacoco.core.data.ExecutionDataStore;
import org.jacoco.core.instr.Instrumenter;
import org.objectweb.asm.Opcodes;

/** Lines per test, through JaCoCo's library. */
public final class Coverage implements Agent.Tracer {
    private final Map<Long, Traced> classes = new ConcurrentHashMap<>();

    @Override
    public byte[] rewrite(String name, byte[] code) throws IOException {
        return new Instrumenter((id, unused, count, method) -> {
            classes.putIfAbsent(id, new Traced(id, name, code, count));
            method.visitLdcInsn(id);
            method.visitMethodInsn(
                    Opcodes.INVOKESTATIC, "faultlens/boot/Agent", "probes", "(J)[Z", false);
            return 2;
        }).instrument(code, name);
    }

    @Override
    public boolean[] probes(long classId) {
        return classes.get(classId).probes;
    }

    @Override
    public Map<String, List<Integer>> harvest() throws IOException {
        Map<String, List<Integer>> files = new HashMap<>();
        for (Traced traced : classes.values()) {
            BitSet lines = traced.harvest();
            if (!lines.isEmpty()) {
                lines.stream().forEach(files.computeIfAbsent(traced.file, f -> new ArrayList<>())::add);
            }
        }
        return files;
    }

    private static final class Traced {
        final long id;
        final String name;
        final byte[] code;
        final boolean[] probes;
        final Map<BitSet, BitSet> linesOfProbes = new HashMap<>();
        String file;

        Traced(long id, String name, byte[] code, int count) {
            this.id = id;
            this.name = name;
            this.code = code;
            probes = new boolean[count];
        }

        BitSet harvest() throws IOException {
            BitSet hit = new BitSet();
            for (int probe = 0; probe < probes.length; probe++) {
                if (probes[probe]) {
                    probes[probe] = false;
                    hit.set(probe);
                }
            }
            if (hit.isEmpty() || linesOfProbes.size() < probes.length) {
                return hit.isEmpty() ? hit : lines(hit);
            }
            // Tests take many ways through this class. Probe by probe, the cost stops growing.
            BitSet lines = new BitSet();
            for (int probe : hit.stream().toArray()) {
                BitSet one = new BitSet();
                one.set(probe);
                lines.or(lines(one));
            }
            return lines;
        }

        private BitSet lines(BitSet hit) throws IOException {
            if (!linesOfProbes.containsKey(hit)) {
                linesOfProbes.put(hit, analyse(hit));
            }
            return linesOfProbes.get(hit);
        }

        private BitSet analyse(BitSet hit) throws IOException {
            ExecutionData only = new ExecutionData(id, name, probes.length);
            hit.stream().forEach(probe -> only.getProbes()[probe] = true);
            ExecutionDataStore store = new ExecutionDataStore();
            store.put(only);
            BitSet lines = new BitSet();
            new Analyzer(store, found -> {
                file = name.substring(0, name.lastIndexOf('/') + 1) + found.getSourceFileName();
                for (int line = found.getFirstLine(); line <= found.getLastLine(); line++) {
                    if (found.getLine(line).getInstructionCounter().getCoveredCount() > 0) {
                        lines.set(line);
                    }
                }
            }).analyzeClass(code, name);
            return lines;
        }
    }
}
