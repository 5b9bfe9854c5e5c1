package faultlens.tools;

import faultlens.boot.Code;
import java.util.ArrayList;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import org.objectweb.asm.Label;
import org.objectweb.asm.MethodVisitor;
import org.objectweb.asm.Opcodes;
import org.objectweb.asm.Type;

/**
 * A first reading of a method: its variables, and which of them each line mentions.
 *
 * <p>A place in the code is the number of labels before it, which is the same at every reading.
 */
final class MethodSurvey extends MethodVisitor implements Opcodes {
    final Code code;
    final boolean isConstructor;
    // The arguments come first.
    final List<Local> locals = new ArrayList<>();
    int slots;
    // Which of the method's calls of a constructor is `super()` or `this()`, counted from 1.
    int superCall;

    private final Map<Label, Integer> labels = new IdentityHashMap<>();
    private final List<Use> uses = new ArrayList<>();
    private int line;
    private int unconstructed;
    private int constructions;
    private int superCalls;

    MethodSurvey(Code code, int access, String type) {
        super(ASM9);
        this.code = code;
        isConstructor = code.name.equals("<init>");
        int slot = 0;
        if ((access & ACC_STATIC) == 0) {
            locals.add(new Local("this", Type.getObjectType(code.owner), slot++, 0, Integer.MAX_VALUE));
        }
        int number = 0;
        for (Type argument : Type.getArgumentTypes(type)) {
            locals.add(new Local("arg" + number++, argument, slot, 0, Integer.MAX_VALUE));
            slot += argument.getSize();
        }
    }

    /** Groovy's constructors choose among several calls of `super()`. */
    boolean isFit() {
        return code.line > 0 && superCalls == (isConstructor ? 1 : 0);
    }

    /** The variable that an instruction names. Its scope begins only after its first assignment. */
    Local localAt(int place, int slot, int opcode) {
        Local found = null;
        for (Local local : locals) {
            boolean isStored = local.type.getOpcode(ISTORE) == opcode && local.from <= place + 1;
            boolean isLoaded = local.type.getOpcode(ILOAD) == opcode && local.from <= place;
            if (local.slot == slot && place < local.to && (isStored || isLoaded)) {
                found = found == null || local.from > found.from ? local : found;
            }
        }
        return found;
    }

    @Override
    public void visitLabel(Label label) {
        labels.put(label, labels.size() + 1);
    }

    @Override
    public void visitLineNumber(int number, Label start) {
        line = number;
        code.line = code.line == 0 ? number : code.line;
    }

    @Override
    public void visitVarInsn(int opcode, int slot) {
        uses.add(new Use(opcode, slot, null));
    }

    @Override
    public void visitIincInsn(int slot, int increment) {
        uses.add(new Use(ILOAD, slot, null));
    }

    @Override
    public void visitFieldInsn(int opcode, String owner, String name, String type) {
        // Reading another class's static field might start that class.
        if (name.indexOf('$') < 0 && (opcode >= GETFIELD || owner.equals(code.owner))) {
            uses.add(new Use(opcode, -1, owner + "." + name));
        }
    }

    @Override
    public void visitTypeInsn(int opcode, String type) {
        unconstructed += opcode == NEW ? 1 : 0;
    }

    @Override
    public void visitMethodInsn(int opcode, String owner, String name, String type, boolean isOf) {
        if (name.equals("<init>")) {
            constructions++;
            if (unconstructed > 0) {
                unconstructed--;
            } else {
                superCall = constructions;
                superCalls++;
            }
        }
    }

    @Override
    public void visitLocalVariable(
            String name, String type, String signature, Label from, Label to, int slot) {
        if (!labels.containsKey(from) || !labels.containsKey(to)) {
            return;
        }
        for (Local local : locals) {
            if (local.isArgument && local.slot == slot && labels.get(from) == 1) {
                local.name = name;
                return;
            }
        }
        locals.add(new Local(name, Type.getType(type), slot, labels.get(from), labels.get(to)));
    }

    @Override
    public void visitMaxs(int stack, int count) {
        slots = count;
        for (Local local : locals) {
            local.number = code.declare(local.name, local.type.getDescriptor(), local.isArgument);
        }
        List<Local> ofLine = new ArrayList<>();
        for (int i = 0; i < uses.size(); i++) {
            Use use = uses.get(i);
            if (i > 0 && uses.get(i - 1).line != use.line) {
                ofLine.clear();
            }
            if (use.field != null) {
                mentionField(use, ofLine);
                continue;
            }
            Local local = localAt(use.place, use.slot, use.opcode);
            if (local != null) {
                ofLine.add(local);
                // Nearly every line has `this`, which is costly to print. Its fields say more.
                if (!local.name.equals("this")) {
                    code.mention(use.line, local.number, null);
                }
            }
        }
    }

    /** A field counts as that of each variable before it on the line that is of its class. */
    private void mentionField(Use use, List<Local> before) {
        int dot = use.field.indexOf('.');
        String owner = "L" + use.field.substring(0, dot) + ";";
        String name = use.field.substring(dot + 1);
        if (use.opcode < GETFIELD) {
            code.mention(use.line, Code.STATIC, name);
            return;
        }
        for (Local local : before) {
            if (local.type.getDescriptor().equals(owner)) {
                code.mention(use.line, local.number, name);
            }
        }
    }

    static final class Local {
        final Type type;
        final int slot;
        final int from;
        final int to;
        final boolean isArgument;
        String name;
        int number;

        Local(String name, Type type, int slot, int from, int to) {
            this.name = name;
            this.type = type;
            this.slot = slot;
            this.from = from;
            this.to = to;
            isArgument = from == 0;
        }
    }

    private final class Use {
        final int place = labels.size();
        final int line = MethodSurvey.this.line;
        final int opcode;
        final int slot;
        final String field;

        Use(int opcode, int slot, String field) {
            this.opcode = opcode;
            this.slot = slot;
            this.field = field;
        }
    }
}
