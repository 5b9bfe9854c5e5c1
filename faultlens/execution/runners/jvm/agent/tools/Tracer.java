package faultlens.tools;

import faultlens.boot.Agent;
import faultlens.boot.Steps;
import java.util.HashMap;
import java.util.Map;
import org.objectweb.asm.ClassReader;
import org.objectweb.asm.ClassVisitor;
import org.objectweb.asm.ClassWriter;
import org.objectweb.asm.MethodVisitor;
import org.objectweb.asm.Opcodes;

/**
 * Makes a class tell {@link Steps} of each call, line and return. A line is told before it runs, so
 * one that throws is not missed. No member is added, so reflection finds the class unchanged.
 */
public final class Tracer implements Agent.Rewriter, Opcodes {
    private static final String STEPS = "faultlens/boot/Steps";

    @Override
    public byte[] rewrite(String name, byte[] code) {
        ClassReader reader = new ClassReader(code);
        Survey survey = new Survey();
        reader.accept(survey, ClassReader.SKIP_FRAMES);
        if (survey.source == null || (reader.getAccess() & ACC_SYNTHETIC) != 0) {
            return null;
        }
        String file = name.substring(0, name.lastIndexOf('/') + 1) + survey.source;
        ClassWriter writer = new ClassWriter(reader, 0);
        reader.accept(new ClassVisitor(ASM9, writer) {
            @Override
            public MethodVisitor visitMethod(
                    int access, String method, String type, String signature, String[] thrown) {
                MethodVisitor body = super.visitMethod(access, method, type, signature, thrown);
                Integer slot = survey.locals.get(method + type);
                boolean onlyForwards = LineVisitor.onlyForwards(access, method);
                return slot == null || onlyForwards ? body : new Body(body, file, method, slot);
            }
        }, ClassReader.EXPAND_FRAMES);
        return writer.toByteArray();
    }

    /** What must be known before a method is rewritten. */
    private static final class Survey extends ClassVisitor {
        final Map<String, Integer> locals = new HashMap<>();
        String source;

        Survey() {
            super(ASM9);
        }

        @Override
        public void visitSource(String file, String debug) {
            source = file;
        }

        @Override
        public MethodVisitor visitMethod(
                int access, String method, String type, String signature, String[] thrown) {
            return new MethodVisitor(ASM9) {
                @Override
                public void visitMaxs(int stack, int count) {
                    locals.put(method + type, count);
                }
            };
        }
    }

    /** Keeps the call's height in the added variable. */
    private static final class Body extends LineVisitor {
        private final String file;
        private final String method;

        Body(MethodVisitor target, String file, String method, int slot) {
            super(target, slot, INTEGER);
            this.file = file;
            this.method = method;
        }

        @Override
        public void visitCode() {
            mv.visitCode();
            mv.visitLdcInsn(method);
            mv.visitMethodInsn(INVOKESTATIC, STEPS, "enter", "(Ljava/lang/String;)I", false);
            mv.visitVarInsn(ISTORE, slot);
        }

        @Override
        void beforeLine(int line) {
            mv.visitLdcInsn(Steps.register(file, line));
            mv.visitVarInsn(ILOAD, slot);
            mv.visitMethodInsn(INVOKESTATIC, STEPS, "line", "(II)V", false);
        }

        @Override
        void beforeReturn(int opcode) {
            mv.visitVarInsn(ILOAD, slot);
            mv.visitMethodInsn(INVOKESTATIC, STEPS, "leave", "(I)V", false);
        }
    }
}
