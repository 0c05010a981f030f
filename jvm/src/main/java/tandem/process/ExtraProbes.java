package tandem.process;

import static org.objectweb.asm.Opcodes.ACONST_NULL;
import static org.objectweb.asm.Opcodes.ASM9;
import static org.objectweb.asm.Opcodes.DUP;
import static org.objectweb.asm.Opcodes.DUP2;
import static org.objectweb.asm.Opcodes.DUP2_X1;
import static org.objectweb.asm.Opcodes.DUP2_X2;
import static org.objectweb.asm.Opcodes.DUP_X2;
import static org.objectweb.asm.Opcodes.INVOKESTATIC;
import static org.objectweb.asm.Opcodes.INVOKEVIRTUAL;
import static org.objectweb.asm.Opcodes.POP;
import static org.objectweb.asm.Opcodes.POP2;

import org.objectweb.asm.MethodVisitor;
import org.objectweb.asm.Type;

/** Tells {@link Extras} of each call that asks an Intent or a Bundle for an extra. */
final class ExtraProbes extends MethodVisitor {
  private static final String EXTRAS = Type.getInternalName(Extras.class);

  /** By the size of what follows the key: how to copy the receiver and the key to the top. */
  private static final int[][] COPIES = {{DUP2}, {DUP_X2, POP, DUP2_X1}, {DUP2_X2, POP2, DUP2_X2}};

  ExtraProbes(MethodVisitor next) {
    super(ASM9, next);
  }

  private static boolean takesKey(String owner, String name, String type) {
    boolean asks =
        switch (owner) {
          case "android/content/Intent" -> name.matches("(get.*|has)Extra");
          case "android/os/Bundle", "android/os/BaseBundle" -> name.matches("get.*|containsKey");
          default -> false;
        };
    return asks && type.startsWith("(Ljava/lang/String;") && Type.getArgumentCount(type) <= 2;
  }

  @Override
  public void visitMethodInsn(int opcode, String owner, String name, String type, boolean itf) {
    boolean isWhole = owner.equals("android/content/Intent") && name.equals("getExtras");
    if (opcode != INVOKEVIRTUAL || !(isWhole || takesKey(owner, name, type))) {
      super.visitMethodInsn(opcode, owner, name, type, itf);
      return;
    }
    int sizeAfterKey = (Type.getArgumentsAndReturnSizes(type) >> 2) - 2;
    for (int copy : isWhole ? new int[] {DUP, ACONST_NULL} : COPIES[sizeAfterKey]) {
      super.visitInsn(copy);
    }
    super.visitLdcInsn(name);
    String asking = "(Ljava/lang/Object;Ljava/lang/String;Ljava/lang/String;)V";
    super.visitMethodInsn(INVOKESTATIC, EXTRAS, "asking", asking, false);
    super.visitMethodInsn(opcode, owner, name, type, itf);
    if (type.endsWith(")Landroid/os/Bundle;")) {
      super.visitInsn(DUP);
      super.visitMethodInsn(INVOKESTATIC, EXTRAS, "given", "(Ljava/lang/Object;)V", false);
    }
  }

  @Override
  public void visitMaxs(int stack, int locals) {
    super.visitMaxs(stack + 3, locals);
  }
}
