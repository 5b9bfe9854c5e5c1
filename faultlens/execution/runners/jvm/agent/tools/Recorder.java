package faultlens.tools;

import faultlens.boot.Agent;
import faultlens.boot.Code;
import java.util.HashMap;
import java.util.Map;
import org.objectweb.asm.ClassReader;
import org.objectweb.asm.ClassVisitor;
import org.objectweb.asm.ClassWriter;
import org.objectweb.asm.Label;
import org.objectweb.asm.MethodVisitor;
import org.objectweb.asm.Opcodes;
import org.objectweb.asm.Type;

/**
 * Makes a class tell {@link faultlens.boot.Call} of each call, line, assignment and end.
 *
 * <p>A variable is told of just after it is assigned, and never read elsewhere: only there is it
 * certain that the verifier allows that, whatever a compiler wrote in its table of variables.
 */
public final class Recorder implements Agent.Rewriter, Opcodes {
    private static final String CALL = "faultlens/boot/Call";
    private static final String OBJECT = "Ljava/lang/Object;";

    @Override
    public byte[] rewrite(String name, byte[] bytes) {
        ClassReader reader = new ClassReader(bytes);
        if ((reader.getAccess() & ACC_SYNTHETIC) != 0) {
            return null;
        }
        Map<String, MethodSurvey> surveys = new HashMap<>();
        reader.accept(new ClassVisitor(ASM9) {
            private String file;

            @Override
            public void visitSource(String source, String debug) {
                file = source == null ? null : name.substring(0, name.lastIndexOf('/') + 1) + source;
            }

            @Override
            public MethodVisitor visitMethod(
                    int access, String method, String type, String signature, String[] thrown) {
                if (file != null && !LineVisitor.onlyForwards(access, method)) {
                    Code code = new Code(file, name, method, Type.getReturnType(type).getDescriptor());
                    surveys.put(method + type, new MethodSurvey(code, access, type));
                }
                return surveys.get(method + type);
            }
        }, ClassReader.EXPAND_FRAMES);
        int version = reader.readUnsignedShort(6);
        ClassWriter writer = new ClassWriter(reader, 0);
        reader.accept(new ClassVisitor(ASM9, writer) {
            @Override
            public MethodVisitor visitMethod(
                    int access, String method, String type, String signature, String[] thrown) {
                MethodVisitor body = super.visitMethod(access, method, type, signature, thrown);
                MethodSurvey survey = surveys.get(method + type);
                boolean isFit = survey != null && survey.isFit() && version >= V1_5;
                return isFit ? new Body(body, survey, version) : body;
            }
        }, ClassReader.EXPAND_FRAMES);
        return writer.toByteArray();
    }

    /** Keeps the call in the added variable. It is null where nothing is recorded. */
    private static final class Body extends LineVisitor {
        private final MethodSurvey survey;
        private final int version;
        private final Label start = new Label();
        private int labels;
        private int constructions;

        Body(MethodVisitor target, MethodSurvey survey, int version) {
            super(target, survey.slots, CALL);
            this.survey = survey;
            this.version = version;
        }

        @Override
        public void visitCode() {
            mv.visitCode();
            mv.visitLdcInsn(Code.register(survey.code));
            mv.visitLdcInsn(Type.getObjectType(survey.code.owner));
            mv.visitMethodInsn(INVOKESTATIC, CALL, "enter", "(ILjava/lang/Class;)L" + CALL + ";", false);
            mv.visitVarInsn(ASTORE, slot);
            for (MethodSurvey.Local local : survey.locals) {
                if (local.isArgument && !(survey.isConstructor && local.slot == 0)) {
                    assigned(local);
                }
            }
            tell("begin", "");
            if (!survey.isConstructor) {
                mv.visitLabel(start);
            }
        }

        @Override
        public void visitLabel(Label label) {
            labels++;
            super.visitLabel(label);
        }

        @Override
        public void visitVarInsn(int opcode, int variable) {
            super.visitVarInsn(opcode, variable);
            if (opcode >= ISTORE && opcode <= ASTORE) {
                assigned(survey.localAt(labels, variable, opcode));
            }
        }

        @Override
        public void visitIincInsn(int variable, int increment) {
            super.visitIincInsn(variable, increment);
            assigned(survey.localAt(labels, variable, ISTORE));
        }

        @Override
        public void visitMethodInsn(
                int opcode, String owner, String name, String type, boolean isInterface) {
            super.visitMethodInsn(opcode, owner, name, type, isInterface);
            // Until `super()` has returned, `this` may be neither passed on nor under a handler.
            if (name.equals("<init>") && ++constructions == survey.superCall) {
                mv.visitLabel(start);
                assigned(survey.locals.get(0));
            }
        }

        @Override
        void beforeLine(int line) {
            mv.visitLdcInsn(line);
            tell("line", "I");
        }

        @Override
        void beforeReturn(int opcode) {
            if (opcode == RETURN) {
                mv.visitInsn(ACONST_NULL);
            } else {
                mv.visitInsn(opcode == LRETURN || opcode == DRETURN ? DUP2 : DUP);
            }
            tell("returned", opcode >= ARETURN ? OBJECT : "IJFD".charAt(opcode - IRETURN) + "");
        }

        @Override
        public void visitMaxs(int stack, int locals) {
            // Last in the table, so that the method's own handlers come first.
            Label end = new Label();
            mv.visitTryCatchBlock(start, end, end, null);
            mv.visitLabel(end);
            if (version >= V1_6) {
                visitFrame(F_NEW, 0, new Object[0], 1, new Object[] {"java/lang/Throwable"});
            }
            mv.visitInsn(DUP);
            tell("raised", "Ljava/lang/Throwable;");
            mv.visitInsn(ATHROW);
            super.visitMaxs(stack, locals);
        }

        private void assigned(MethodSurvey.Local local) {
            if (local != null) {
                int load = local.type.getOpcode(ILOAD);
                mv.visitVarInsn(load, local.slot);
                mv.visitLdcInsn(local.number);
                tell("assigned", (load == ALOAD ? OBJECT : "IJFD".charAt(load - ILOAD)) + "I");
            }
        }

        private void tell(String what, String parameters) {
            mv.visitVarInsn(ALOAD, slot);
            mv.visitMethodInsn(INVOKESTATIC, CALL, what, "(" + parameters + "L" + CALL + ";)V", false);
        }
    }
}
