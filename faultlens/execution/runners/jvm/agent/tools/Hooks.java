package faultlens.tools;

import faultlens.boot.Agent;
import faultlens.boot.Tests;
import java.util.Map;
import org.objectweb.asm.ClassReader;
import org.objectweb.asm.ClassVisitor;
import org.objectweb.asm.ClassWriter;
import org.objectweb.asm.MethodVisitor;
import org.objectweb.asm.Opcodes;

/** Makes a few of a framework's methods pass their first argument to {@link Tests} before they run. */
public final class Hooks implements Agent.Rewriter, Opcodes {
    @Override
    public byte[] rewrite(String name, byte[] code) {
        Map<String, String> targets = Tests.HOOKS.get(name);
        ClassWriter writer = new ClassWriter(ClassWriter.COMPUTE_MAXS);
        new ClassReader(code).accept(new ClassVisitor(ASM9, writer) {
            @Override
            public MethodVisitor visitMethod(
                    int access, String method, String type, String signature, String[] thrown) {
                MethodVisitor body = super.visitMethod(access, method, type, signature, thrown);
                return !targets.containsKey(method) ? body : new MethodVisitor(ASM9, body) {
                    @Override
                    public void visitCode() {
                        super.visitCode();
                        visitVarInsn(ALOAD, (access & ACC_STATIC) == 0 ? 1 : 0);
                        visitMethodInsn(INVOKESTATIC, "faultlens/boot/Tests", targets.get(method),
                                "(Ljava/lang/Object;)V", false);
                    }
                };
            }
        }, 0);
        return writer.toByteArray();
    }
}
