package tandem.translate;

import com.googlecode.d2j.DexLabel;
import com.googlecode.d2j.node.DexClassNode;
import com.googlecode.d2j.node.DexCodeNode;
import com.googlecode.d2j.node.DexDebugNode;
import com.googlecode.d2j.node.DexMethodNode;
import com.googlecode.d2j.node.insn.DexLabelStmtNode;
import com.googlecode.d2j.node.insn.DexStmtNode;
import java.util.ArrayList;
import java.util.List;

/**
 * Where a method has no table of lines, ART's stack traces give the instruction's offset in its
 * place. R8 relies on that from API level 26, and its mapping file leads from offsets to lines.
 */
final class Offsets {
  private Offsets() {}

  /** Beside the name of a real source file, an offset would be taken for a line. */
  static void giveAsLines(DexClassNode type) {
    boolean isNameless =
        type.source == null
            || type.source.equals("SourceFile")
            || type.source.startsWith("r8-map-id-");
    if (!isNameless || type.methods == null) {
      return;
    }
    for (DexMethodNode method : type.methods) {
      if (method.codeNode != null && method.codeNode.debugNode == null) {
        giveAsLines(method.codeNode);
      }
    }
    if (type.source == null) {
      type.source = "Unknown Source";
    }
  }

  private static void giveAsLines(DexCodeNode code) {
    code.debugNode = new DexDebugNode();
    List<DexStmtNode> marked = new ArrayList<>();
    int offset = 0;
    for (DexStmtNode statement : code.stmts) {
      if (statement.op != null && statement.op.canThrow() && offset <= Character.MAX_VALUE) {
        DexLabel here = new DexLabel();
        code.debugNode.visitLineNumber(offset, here);
        marked.add(new DexLabelStmtNode(here));
      }
      marked.add(statement);
      offset += statement.op == null ? 0 : statement.op.format.size;
    }
    code.stmts = marked;
  }
}
