package faultlens.tools;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.objectweb.asm.Handle;
import org.objectweb.asm.Label;
import org.objectweb.asm.MethodVisitor;
import org.objectweb.asm.Opcodes;

/** Puts code before each line of a method, which gains one local variable after its own. */
abstract class LineVisitor extends MethodVisitor implements Opcodes {
    final int slot;
    private final Object slotType;
    // A line's frame must come before any code, so its number waits for the first instruction.
    private final List<Integer> pending = new ArrayList<>();

    LineVisitor(MethodVisitor target, int slot, Object slotType) {
        super(ASM9, target);
        this.slot = slot;
        this.slotType = slotType;
    }

    /** The compiler gives such a method the line of its class's name. */
    static boolean onlyForwards(int access, String method) {
        return (access & ACC_BRIDGE) != 0 || method.startsWith("access$");
    }

    abstract void beforeLine(int line);

    abstract void beforeReturn(int opcode);

    @Override
    public void visitLineNumber(int line, Label start) {
        mv.visitLineNumber(line, start);
        pending.add(line);
    }

    @Override
    public void visitFrame(int type, int count, Object[] own, int height, Object[] stack) {
        List<Object> locals = new ArrayList<>(Arrays.asList(own).subList(0, count));
        int used = count;
        for (Object local : locals) {
            used += LONG.equals(local) || DOUBLE.equals(local) ? 1 : 0;
        }
        for (; used < slot; used++) {
            locals.add(TOP);
        }
        locals.add(slotType);
        mv.visitFrame(type, locals.size(), locals.toArray(), height, stack);
    }

    @Override
    public void visitMaxs(int stack, int locals) {
        mv.visitMaxs(stack + 4, locals + 1);
    }

    @Override
    public void visitInsn(int opcode) {
        told();
        if (opcode >= IRETURN && opcode <= RETURN) {
            beforeReturn(opcode);
        }
        mv.visitInsn(opcode);
    }

    @Override
    public void visitTypeInsn(int opcode, String type) {
        // Frames name a new object by the place of this instruction, so it must not move.
        (opcode == NEW ? mv : told()).visitTypeInsn(opcode, type);
        told();
    }

    @Override
    public void visitIntInsn(int opcode, int operand) {
        told().visitIntInsn(opcode, operand);
    }

    @Override
    public void visitVarInsn(int opcode, int variable) {
        told().visitVarInsn(opcode, variable);
    }

    @Override
    public void visitFieldInsn(int opcode, String owner, String name, String type) {
        told().visitFieldInsn(opcode, owner, name, type);
    }

    @Override
    public void visitMethodInsn(
            int opcode, String owner, String name, String type, boolean isInterface) {
        told().visitMethodInsn(opcode, owner, name, type, isInterface);
    }

    @Override
    public void visitInvokeDynamicInsn(String name, String type, Handle link, Object... given) {
        told().visitInvokeDynamicInsn(name, type, link, given);
    }

    @Override
    public void visitJumpInsn(int opcode, Label label) {
        told().visitJumpInsn(opcode, label);
    }

    @Override
    public void visitLdcInsn(Object value) {
        told().visitLdcInsn(value);
    }

    @Override
    public void visitIincInsn(int variable, int increment) {
        told().visitIincInsn(variable, increment);
    }

    @Override
    public void visitTableSwitchInsn(int min, int max, Label otherwise, Label... labels) {
        told().visitTableSwitchInsn(min, max, otherwise, labels);
    }

    @Override
    public void visitLookupSwitchInsn(Label otherwise, int[] keys, Label[] labels) {
        told().visitLookupSwitchInsn(otherwise, keys, labels);
    }

    @Override
    public void visitMultiANewArrayInsn(String type, int dimensions) {
        told().visitMultiANewArrayInsn(type, dimensions);
    }

    /** Where to write an instruction, once the lines that start at it are told. */
    private MethodVisitor told() {
        for (int line : pending) {
            beforeLine(line);
        }
        pending.clear();
        return mv;
    }
}
