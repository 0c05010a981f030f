package tandem.translate;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.objectweb.asm.Opcodes.ACC_PUBLIC;
import static org.objectweb.asm.Opcodes.ACC_STATIC;

import com.googlecode.d2j.Method;
import com.googlecode.d2j.node.DexFileNode;
import com.googlecode.d2j.reader.Op;
import com.googlecode.d2j.visitors.DexClassVisitor;
import com.googlecode.d2j.visitors.DexCodeVisitor;
import java.lang.invoke.MethodHandles;
import java.lang.reflect.InvocationTargetException;
import org.junit.jupiter.api.Test;

final class OffsetsTest {
  /** Where a method fails that has no lines, and divides by zero after five code units. */
  private static String frameOf(String name, String source) throws ReflectiveOperationException {
    String owner = "Ltandem/translate/" + name + ";";
    DexFileNode file = new DexFileNode();
    DexClassVisitor type = file.visit(ACC_PUBLIC, owner, "Ljava/lang/Object;", new String[0]);
    type.visitSource(source);
    Method method = new Method(owner, "a", new String[] {"I"}, "I");
    DexCodeVisitor code = type.visitMethod(ACC_PUBLIC | ACC_STATIC, method).visitCode();
    code.visitRegister(2);
    code.visitConstStmt(Op.CONST, 0, 70_000);
    code.visitStmt2R1N(Op.ADD_INT_LIT8, 0, 0, 1);
    code.visitStmt3R(Op.DIV_INT, 0, 0, 1);
    code.visitStmt1R(Op.RETURN, 0);
    byte[] translated = new Converter().convert(file).values().iterator().next();
    var divide = MethodHandles.lookup().defineClass(translated).getMethod("a", int.class);
    var thrown = assertThrows(InvocationTargetException.class, () -> divide.invoke(null, 0));
    return thrown.getCause().getStackTrace()[0].toString();
  }

  @Test
  void aMethodWithNoLinesShowsItsOffset() throws ReflectiveOperationException {
    assertEquals("tandem.translate.A.a(Unknown Source:5)", frameOf("A", null));
    assertEquals("tandem.translate.B.a(SourceFile:5)", frameOf("B", "SourceFile"));
    assertEquals("tandem.translate.C.a(C.java)", frameOf("C", "C.java"));
  }
}
