package tandem.process;

import static org.objectweb.asm.Opcodes.ASM9;
import static org.objectweb.asm.Opcodes.BALOAD;
import static org.objectweb.asm.Opcodes.DUP;
import static org.objectweb.asm.Opcodes.GETSTATIC;
import static org.objectweb.asm.Opcodes.IFEQ;
import static org.objectweb.asm.Opcodes.INVOKEINTERFACE;
import static org.objectweb.asm.Opcodes.INVOKESPECIAL;
import static org.objectweb.asm.Opcodes.INVOKESTATIC;
import static org.objectweb.asm.Opcodes.V1_8;

import java.util.HashSet;
import java.util.Set;
import org.objectweb.asm.ClassReader;
import org.objectweb.asm.ClassVisitor;
import org.objectweb.asm.ClassWriter;
import org.objectweb.asm.Label;
import org.objectweb.asm.MethodTooLargeException;
import org.objectweb.asm.MethodVisitor;
import org.objectweb.asm.Type;
import tandem.build.ShadowChoice;
import tandem.hooks.LibcoreCalls;
import tandem.hooks.Methods;
import tandem.hooks.ProcessCalls;
import tandem.hooks.TimeCalls;
import tandem.launch.Redirects;

/** Makes one of the app's classes call the hooks, and stop when its process is killed. */
final class AppRewriter extends ClassVisitor {
  private static final String KILLED = Type.getInternalName(Killed.class);
  private static final String METHODS = Type.getInternalName(Methods.class);
  private static final Redirects REDIRECTS =
      new Redirects(TimeCalls.class, LibcoreCalls.class, ProcessCalls.class);

  private final AppCode code;
  private final Set<String> tooLarge;
  private String className;

  private AppRewriter(ClassVisitor next, AppCode code, Set<String> tooLarge) {
    super(ASM9, next);
    this.code = code;
    this.tooLarge = tooLarge;
  }

  static byte[] rewrite(byte[] translated, AppCode code) {
    Set<String> tooLarge = new HashSet<>();
    while (true) {
      try {
        ClassWriter writer = new ClassWriter(0);
        new ClassReader(translated).accept(new AppRewriter(writer, code, tooLarge), 0);
        byte[] bytes = writer.toByteArray();
        // Interfaces may have code only from this version on, but ASM would then write frames.
        bytes[7] = V1_8;
        return bytes;
      } catch (MethodTooLargeException large) {
        if (!tooLarge.add(large.getMethodName() + large.getDescriptor())) {
          throw new VerifyError(large.getMessage());
        }
      }
    }
  }

  @Override
  public void visit(
      int version, int access, String name, String signature, String parent, String[] interfaces) {
    className = name;
    super.visit(version, access, name, signature, parent, interfaces);
  }

  @Override
  public MethodVisitor visitMethod(
      int access, String name, String descriptor, String signature, String[] thrown) {
    MethodVisitor next = super.visitMethod(access, name, descriptor, signature, thrown);
    boolean hasRoom = !tooLarge.contains(name + descriptor);
    return new Body(
        hasRoom ? new ExtraProbes(next) : next, className + "." + name + descriptor, hasRoom);
  }

  private final class Body extends MethodVisitor {
    private final Set<Label> passed = new HashSet<>();
    private final String method;
    private final boolean hasRoom;

    Body(MethodVisitor next, String method, boolean hasRoom) {
      super(ASM9, next);
      this.method = method;
      this.hasRoom = hasRoom;
    }

    @Override
    public void visitCode() {
      super.visitCode();
      stopIfKilled();
      if (hasRoom) {
        noteEntry(Methods.number(method));
      }
    }

    private void noteEntry(int number) {
      Label noted = new Label();
      super.visitFieldInsn(GETSTATIC, METHODS, "wanted", "[Z");
      super.visitLdcInsn(number);
      super.visitInsn(BALOAD);
      super.visitJumpInsn(IFEQ, noted);
      super.visitLdcInsn(number);
      super.visitMethodInsn(INVOKESTATIC, METHODS, "entered", "(I)V", false);
      super.visitLabel(noted);
    }

    @Override
    public void visitLabel(Label label) {
      passed.add(label);
      super.visitLabel(label);
    }

    @Override
    public void visitJumpInsn(int opcode, Label target) {
      if (passed.contains(target)) {
        stopIfKilled();
      }
      super.visitJumpInsn(opcode, target);
    }

    private void stopIfKilled() {
      if (hasRoom) {
        Label alive = new Label();
        super.visitFieldInsn(GETSTATIC, KILLED, "flag", "Z");
        super.visitJumpInsn(IFEQ, alive);
        super.visitMethodInsn(INVOKESTATIC, KILLED, "unwind", "()V", false);
        super.visitLabel(alive);
      }
    }

    @Override
    public void visitMethodInsn(int opcode, String owner, String name, String type, boolean itf) {
      Redirects.Target target = REDIRECTS.find(declarer(opcode, owner, name, type), name, type);
      if (target != null) {
        super.visitMethodInsn(
            INVOKESTATIC, target.owner(), target.name(), target.descriptor(), false);
        return;
      }
      if (owner.equals("java/lang/System") && name.equals("arraycopy")) {
        type = "(Ljava/lang/Object;ILjava/lang/Object;II)V";
      }
      if (name.equals("<init>")) {
        // R8 may name a constructor that a class only inherits, which the JVM does not look for.
        owner = code.resolve(owner, name, type);
      }
      // DEX does not say whether a static or a super call names an interface, and the JVM must
      // know.
      boolean isDirect =
          opcode == INVOKESTATIC || (opcode == INVOKESPECIAL && !name.equals("<init>"));
      boolean onInterface = opcode == INVOKEINTERFACE || (isDirect && code.isInterface(owner));
      super.visitMethodInsn(opcode, owner, name, type, onInterface);
      boolean isImitated = hasRoom && ShadowChoice.isImitated(owner.replace('/', '.'));
      if (isImitated && type.endsWith(")Ljava/util/List;")) {
        String gaps = Type.getInternalName(Gaps.class);
        super.visitMethodInsn(
            INVOKESTATIC, gaps, "orEmpty", "(Ljava/util/List;)Ljava/util/List;", false);
      } else if (isImitated && Type.getReturnType(type).getSort() >= Type.ARRAY) {
        super.visitInsn(DUP);
        super.visitLdcInsn(owner.replace('/', '.') + "." + name);
        super.visitMethodInsn(
            INVOKESTATIC,
            Type.getInternalName(Gaps.class),
            "answered",
            "(Ljava/lang/Object;Ljava/lang/String;)V",
            false);
      }
    }

    /** A subclass of {@code Thread} calls {@code sleep} under its own name. */
    private String declarer(int opcode, String owner, String name, String type) {
      if (opcode != INVOKESTATIC || !name.equals("sleep")) {
        return owner;
      }
      return code.resolve(owner, name, type)
          .replace("android/os/HandlerThread", "java/lang/Thread");
    }

    @Override
    public void visitMaxs(int stack, int locals) {
      super.visitMaxs(stack + 2, locals);
    }
  }
}
