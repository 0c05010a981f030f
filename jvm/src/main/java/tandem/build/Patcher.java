package tandem.build;

import static org.objectweb.asm.Opcodes.ACC_NATIVE;
import static org.objectweb.asm.Opcodes.ACC_PRIVATE;
import static org.objectweb.asm.Opcodes.ACC_STATIC;
import static org.objectweb.asm.Opcodes.ACC_SYNTHETIC;
import static org.objectweb.asm.Opcodes.ACONST_NULL;
import static org.objectweb.asm.Opcodes.DCONST_0;
import static org.objectweb.asm.Opcodes.FCONST_0;
import static org.objectweb.asm.Opcodes.ICONST_0;
import static org.objectweb.asm.Opcodes.ILOAD;
import static org.objectweb.asm.Opcodes.INVOKESTATIC;
import static org.objectweb.asm.Opcodes.IRETURN;
import static org.objectweb.asm.Opcodes.LCONST_0;
import static org.objectweb.asm.Opcodes.NOP;

import java.lang.reflect.Method;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import org.objectweb.asm.Type;
import org.objectweb.asm.tree.AbstractInsnNode;
import org.objectweb.asm.tree.ClassNode;
import org.objectweb.asm.tree.InsnList;
import org.objectweb.asm.tree.InsnNode;
import org.objectweb.asm.tree.MethodInsnNode;
import org.objectweb.asm.tree.MethodNode;
import org.objectweb.asm.tree.VarInsnNode;
import tandem.patch.Patch;

/** Applies the {@link Patch} methods to Android's classes. */
final class Patcher {
  private static final Type OBJECT = Type.getType(Object.class);

  /** By {@code package.Class#name}, after that of the caller if only its calls are patched. */
  private final Map<String, Method> patches = new HashMap<>();

  private final Set<String> unused = new TreeSet<>();

  Patcher(List<Class<?>> holders) {
    for (Class<?> holder : holders) {
      for (Method method : holder.getDeclaredMethods()) {
        Patch patch = method.getAnnotation(Patch.class);
        for (String target : patch == null ? new String[0] : patch.value()) {
          patches.put(patch.in() + target, method);
        }
      }
    }
    unused.addAll(patches.keySet());
  }

  /** The patches that have fitted nothing so far. */
  synchronized Set<String> unused() {
    return Set.copyOf(unused);
  }

  void apply(ClassNode type) {
    for (MethodNode method : List.copyOf(type.methods)) {
      String name = name(type.name, method.name);
      for (AbstractInsnNode instruction : method.instructions) {
        if (instruction instanceof MethodInsnNode call) {
          patchCall(type, name, call);
        }
      }
      List<Type> arguments = arguments(type.name, method.desc, (method.access & ACC_STATIC) != 0);
      Method patch = find(name, arguments);
      if (patch != null && patch.getAnnotation(Patch.class).before()) {
        method.instructions.insert(invocation(patch));
      } else if (patch != null) {
        replaceBody(method, patch);
      }
    }
  }

  private void patchCall(ClassNode type, String caller, MethodInsnNode call) {
    String key = caller + name(call.owner, call.name);
    if (!patches.containsKey(key)) {
      return;
    }
    List<Type> arguments = arguments(call.owner, call.desc, call.getOpcode() == INVOKESTATIC);
    Method patch = find(key, arguments);
    if (patch != null) {
      // The bridge takes all the values off the stack, and passes on those that the patch wants.
      String descriptor =
          Type.getMethodDescriptor(Type.getReturnType(call.desc), arguments.toArray(Type[]::new));
      String name = call.name + "$patch" + type.methods.size();
      MethodNode bridge =
          new MethodNode(ACC_PRIVATE | ACC_STATIC | ACC_SYNTHETIC, name, descriptor, null, null);
      replaceBody(bridge, patch);
      type.methods.add(bridge);
      call.setOpcode(INVOKESTATIC);
      call.owner = type.name;
      call.name = name;
      call.desc = descriptor;
      call.itf = false;
    }
  }

  private synchronized Method find(String key, List<Type> arguments) {
    Method patch = patches.get(key);
    if (patch == null || patch.getParameterCount() > arguments.size()) {
      return null;
    }
    Type[] wanted = Type.getArgumentTypes(patch);
    for (int i = 0; i < wanted.length; i++) {
      boolean takesAny = wanted[i].equals(OBJECT) && arguments.get(i).getSort() >= Type.ARRAY;
      if (!takesAny && !wanted[i].equals(arguments.get(i))) {
        return null;
      }
    }
    unused.remove(key);
    return patch;
  }

  /** With no patch, the method does nothing. */
  static void replaceBody(MethodNode method, Method patch) {
    Type result = Type.getReturnType(method.desc);
    method.access &= ~ACC_NATIVE;
    method.instructions = patch == null ? new InsnList() : invocation(patch);
    method.tryCatchBlocks = new ArrayList<>();
    method.localVariables = null;
    if (patch == null || patch.getReturnType() == void.class) {
      method.instructions.add(new InsnNode(zero(result)));
    }
    method.instructions.add(new InsnNode(result.getOpcode(IRETURN)));
  }

  private static int zero(Type type) {
    return switch (type.getSort()) {
      case Type.VOID -> NOP;
      case Type.LONG -> LCONST_0;
      case Type.FLOAT -> FCONST_0;
      case Type.DOUBLE -> DCONST_0;
      case Type.OBJECT, Type.ARRAY -> ACONST_NULL;
      default -> ICONST_0;
    };
  }

  private static InsnList invocation(Method patch) {
    InsnList code = new InsnList();
    int slot = 0;
    for (Type parameter : Type.getArgumentTypes(patch)) {
      code.add(new VarInsnNode(parameter.getOpcode(ILOAD), slot));
      slot += parameter.getSize();
    }
    String holder = Type.getInternalName(patch.getDeclaringClass());
    code.add(
        new MethodInsnNode(INVOKESTATIC, holder, patch.getName(), Type.getMethodDescriptor(patch)));
    return code;
  }

  private static List<Type> arguments(String owner, String descriptor, boolean isStatic) {
    List<Type> arguments = new ArrayList<>(List.of(Type.getArgumentTypes(descriptor)));
    if (!isStatic) {
      arguments.add(0, Type.getObjectType(owner));
    }
    return arguments;
  }

  private static String name(String owner, String method) {
    return owner.replace('/', '.') + "#" + method;
  }
}
