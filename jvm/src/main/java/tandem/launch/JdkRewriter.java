package tandem.launch;

import static org.objectweb.asm.Opcodes.ALOAD;
import static org.objectweb.asm.Opcodes.ASM9;
import static org.objectweb.asm.Opcodes.ASTORE;
import static org.objectweb.asm.Opcodes.DUP;
import static org.objectweb.asm.Opcodes.DUP_X2;
import static org.objectweb.asm.Opcodes.F_SAME;
import static org.objectweb.asm.Opcodes.ICONST_0;
import static org.objectweb.asm.Opcodes.IFEQ;
import static org.objectweb.asm.Opcodes.INVOKESTATIC;
import static org.objectweb.asm.Opcodes.NOP;
import static org.objectweb.asm.Opcodes.POP;
import static org.objectweb.asm.Opcodes.RETURN;

import java.lang.instrument.ClassFileTransformer;
import java.security.ProtectionDomain;
import java.util.List;
import org.objectweb.asm.ClassReader;
import org.objectweb.asm.ClassVisitor;
import org.objectweb.asm.ClassWriter;
import org.objectweb.asm.Label;
import org.objectweb.asm.MethodVisitor;
import tandem.hooks.TimeCalls;

/** Makes the JDK's threads, timers and sockets call the hooks. */
final class JdkRewriter implements ClassFileTransformer {
  private static final String TIME = "tandem/hooks/TimeCalls";
  private static final String PROCESS = "tandem/hooks/ProcessCalls";

  /** Prefixes of the classes that read the time, wait, or reach outside the process. */
  private static final List<String> REWRITTEN =
      List.of(
          "java/lang/ProcessBuilder",
          "java/net/InetAddress",
          "java/text/SimpleDateFormat",
          "java/time/Clock",
          "java/util/Calendar",
          "java/util/Date",
          "java/util/GregorianCalendar",
          "java/util/Timer",
          "java/util/concurrent/",
          "sun/nio/ch/NioSocketImpl",
          "sun/util/locale/provider/CalendarProviderImpl");

  private static final List<String> REWRITTEN_ALONE =
      List.of("java/lang/Runtime", "java/lang/Thread", "java/util/regex/Pattern", "sun/nio/ch/Net");

  /** The hooks use these themselves. */
  private static final List<String> LEFT_ALONE =
      List.of(
          "java/util/concurrent/ConcurrentHashMap",
          "java/util/concurrent/ThreadLocalRandom",
          "java/util/concurrent/atomic/");

  private final Redirects redirects = new Redirects(TimeCalls.class);

  static boolean rewrites(String name) {
    return REWRITTEN_ALONE.contains(name)
        || (hasPrefix(name, REWRITTEN) && !hasPrefix(name, LEFT_ALONE));
  }

  private static boolean hasPrefix(String name, List<String> prefixes) {
    for (int i = 0; i < prefixes.size(); i++) {
      if (name.startsWith(prefixes.get(i))) {
        return true;
      }
    }
    return false;
  }

  @Override
  public byte[] transform(
      ClassLoader loader, String name, Class<?> old, ProtectionDomain domain, byte[] bytes) {
    return loader == null && name != null && rewrites(name) ? rewrite(name, bytes) : null;
  }

  byte[] rewrite(String owner, byte[] bytes) {
    ClassReader reader = new ClassReader(bytes);
    ClassWriter writer = new ClassWriter(reader, 0);
    reader.accept(
        new ClassVisitor(ASM9, writer) {
          @Override
          public MethodVisitor visitMethod(
              int access, String name, String descriptor, String signature, String[] thrown) {
            MethodVisitor next = super.visitMethod(access, name, descriptor, signature, thrown);
            // The hooks fall back on the real Thread.sleep.
            boolean isSleep = owner.equals("java/lang/Thread") && name.startsWith("sleep");
            return isSleep ? next : new Hooked(next, owner.concat(".").concat(name), descriptor);
          }
        },
        0);
    return writer.toByteArray();
  }

  private final class Hooked extends MethodVisitor {
    private final String method;
    private final String descriptor;

    Hooked(MethodVisitor next, String method, String descriptor) {
      super(ASM9, next);
      this.method = method;
      this.descriptor = descriptor;
    }

    @Override
    public void visitCode() {
      super.visitCode();
      boolean takesText = descriptor.startsWith("(Ljava/lang/String;");
      switch (method) {
        case "java/lang/Thread.start" -> {
          visitVarInsn(ALOAD, 0);
          call(PROCESS, "starting", "(Ljava/lang/Thread;)V");
        }
        case "java/lang/Thread.dispatchUncaughtException" -> returnIfKilled();
        case "java/lang/Runtime.exit", "java/lang/Runtime.halt" -> call(PROCESS, "exiting", "()V");
        case "java/lang/ProcessBuilder.start" -> call(PROCESS, "spawning", "()V");
        case "sun/nio/ch/NioSocketImpl.create" -> {
          visitVarInsn(ALOAD, 0);
          call(PROCESS, "opening", "(Ljava/lang/Object;)V");
        }
        case "sun/nio/ch/Net.connect" -> call(PROCESS, "connecting", "()V");
        case "sun/nio/ch/NioSocketImpl.tryRead", "sun/nio/ch/NioSocketImpl.tryWrite" ->
            call(PROCESS, "transferring", "()V");
        case "java/net/InetAddress.getAllByName" -> {
          if (takesText) {
            visitVarInsn(ALOAD, 0);
            call(PROCESS, "resolving", "(Ljava/lang/String;)V");
          }
        }
        case "java/util/regex/Pattern.<init>" -> {
          visitVarInsn(ALOAD, 1);
          call("tandem/hooks/LibcoreCalls", "regex", "(Ljava/lang/String;)Ljava/lang/String;");
          visitVarInsn(ASTORE, 1);
        }
        default -> {}
      }
    }

    private void returnIfKilled() {
      Label alive = new Label();
      visitVarInsn(ALOAD, 0);
      visitVarInsn(ALOAD, 1);
      call(PROCESS, "uncaught", "(Ljava/lang/Thread;Ljava/lang/Throwable;)Z");
      visitJumpInsn(IFEQ, alive);
      visitInsn(RETURN);
      visitLabel(alive);
      visitFrame(F_SAME, 0, null, 0, null);
      visitInsn(NOP);
    }

    @Override
    public void visitMethodInsn(int opcode, String owner, String name, String type, boolean itf) {
      boolean isUnsafe = owner.equals("jdk/internal/misc/Unsafe");
      Redirects.Target target = redirects.find(owner, name, type);
      if (target != null) {
        call(target.owner(), target.name(), target.descriptor());
      } else if (isUnsafe && name.equals("park")) {
        call(TIME, "parking", "(ZJ)J");
        // Puts `false`, for a relative time, under the time that the hook gave.
        visitInsn(ICONST_0);
        visitInsn(DUP_X2);
        visitInsn(POP);
        super.visitMethodInsn(opcode, owner, name, type, itf);
        call(TIME, "unparked", "()V");
      } else {
        if (isUnsafe && name.equals("unpark")) {
          visitInsn(DUP);
          call(TIME, "unparking", "(Ljava/lang/Object;)V");
        }
        super.visitMethodInsn(opcode, owner, name, type, itf);
      }
    }

    @Override
    public void visitMaxs(int stack, int locals) {
      super.visitMaxs(stack + 2, locals);
    }

    private void call(String owner, String name, String type) {
      super.visitMethodInsn(INVOKESTATIC, owner, name, type, false);
    }
  }
}
