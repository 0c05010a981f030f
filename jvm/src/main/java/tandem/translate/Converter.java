package tandem.translate;

import static org.objectweb.asm.Opcodes.ACC_ABSTRACT;
import static org.objectweb.asm.Opcodes.ACC_NATIVE;
import static org.objectweb.asm.Opcodes.ATHROW;
import static org.objectweb.asm.Opcodes.DUP;
import static org.objectweb.asm.Opcodes.INVOKESPECIAL;
import static org.objectweb.asm.Opcodes.INVOKESTATIC;
import static org.objectweb.asm.Opcodes.NEW;
import static org.objectweb.asm.Opcodes.V1_5;

import com.googlecode.d2j.dex.Dex2Asm;
import com.googlecode.d2j.node.DexClassNode;
import com.googlecode.d2j.node.DexFileNode;
import com.googlecode.d2j.node.DexMethodNode;
import com.googlecode.dex2jar.ir.IrMethod;
import java.util.Map;
import java.util.concurrent.ConcurrentSkipListMap;
import org.objectweb.asm.ClassWriter;
import org.objectweb.asm.MethodTooLargeException;
import org.objectweb.asm.MethodVisitor;
import org.objectweb.asm.tree.ClassNode;
import org.objectweb.asm.tree.MethodNode;

/**
 * dex2jar, set up for a JVM whose verifier is off. A method that cannot be translated throws a
 * {@link VerifyError} when it is called, which is never taken for the app's fault.
 */
final class Converter extends Dex2Asm {
  /** The class files by their internal names. */
  Map<String, byte[]> convert(DexFileNode code) {
    Map<String, Clz> nesting = collectClzInfo(code);
    Map<String, byte[]> classes = new ConcurrentSkipListMap<>();
    code.clzs.parallelStream().forEach(type -> convert(code, type, nesting, classes));
    return classes;
  }

  private void convert(
      DexFileNode code, DexClassNode type, Map<String, Clz> nesting, Map<String, byte[]> classes) {
    ClassNode converted = new ClassNode();
    try {
      Offsets.giveAsLines(type);
      convertClass(code, type, name -> converted, nesting);
      converted.sourceFile = type.source;
      classes.put(converted.name, write(converted));
    } catch (RuntimeException failure) {
      // The class is left out, so the app fails to link if it ever needs it.
      System.err.println("cannot translate " + type.className + ": " + failure);
    }
  }

  /** For this version ASM sizes each stack from the code, and needs no frames. */
  private static byte[] write(ClassNode type) {
    type.version = V1_5;
    while (true) {
      try {
        ClassWriter writer = new ClassWriter(ClassWriter.COMPUTE_MAXS);
        type.accept(writer);
        return writer.toByteArray();
      } catch (MethodTooLargeException large) {
        for (MethodNode method : type.methods) {
          if (method.name.equals(large.getMethodName())
              && method.desc.equals(large.getDescriptor())) {
            fail(method, type.name, "it is too large for a JVM");
          }
        }
      }
    }
  }

  @Override
  public void convertCode(DexMethodNode method, MethodVisitor out, ClzCtx context) {
    MethodNode code =
        new MethodNode(0, method.method.getName(), method.method.getDesc(), null, null);
    try {
      super.convertCode(method, code, context);
    } catch (RuntimeException | StackOverflowError failure) {
      fail(code, method.method.getOwner(), failure.toString());
    }
    code.tryCatchBlocks.forEach(block -> block.accept(out));
    code.instructions.accept(out);
  }

  private static void fail(MethodNode method, String owner, String reason) {
    method.access &= ~(ACC_ABSTRACT | ACC_NATIVE);
    method.instructions.clear();
    method.tryCatchBlocks.clear();
    method.localVariables = null;
    method.visitTypeInsn(NEW, "java/lang/VerifyError");
    method.visitInsn(DUP);
    String message =
        "a method that cannot be translated, " + owner + "." + method.name + ": " + reason;
    method.visitLdcInsn(message.substring(0, Math.min(message.length(), 500)));
    method.visitMethodInsn(
        INVOKESTATIC,
        "tandem/hooks/ProcessCalls",
        "lacks",
        "(Ljava/lang/String;)Ljava/lang/String;",
        false);
    method.visitMethodInsn(
        INVOKESPECIAL, "java/lang/VerifyError", "<init>", "(Ljava/lang/String;)V", false);
    method.visitInsn(ATHROW);
  }

  /**
   * dex2jar's passes, without the one that joins an allocation to its constructor call. R8
   * allocates a class and calls an ancestor's constructor, and that pass would allocate the
   * ancestor.
   */
  @Override
  public void optimize(IrMethod method) {
    T_CLEAN_LABEL.transform(method);
    prune(method);
    T_ZERO.transform(method);
    if (T_NPE.transformReportChanged(method)) {
      prune(method);
    }
    T_FILL_ARRAY.transform(method);
    T_AGG.transform(method);
    T_MULTI_ARRAY.transform(method);
    T_VOID_INVOKE.transform(method);
    prune(method);
    T_TYPE.transform(method);
    T_UNSSA.transform(method);
    T_IR_2_J_REG_ASSIGN.transform(method);
    T_TRIM_EX.transform(method);
  }

  private static void prune(IrMethod method) {
    T_DEAD_CODE.transform(method);
    T_REMOVE_LOCAL.transform(method);
    T_REMOVE_CONST.transform(method);
  }
}
