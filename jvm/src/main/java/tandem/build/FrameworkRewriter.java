package tandem.build;

import static org.objectweb.asm.Opcodes.ACC_FINAL;
import static org.objectweb.asm.Opcodes.ACC_INTERFACE;
import static org.objectweb.asm.Opcodes.ACC_NATIVE;
import static org.objectweb.asm.Opcodes.ACC_STATIC;
import static org.objectweb.asm.Opcodes.INVOKESTATIC;
import static org.objectweb.asm.Opcodes.RETURN;

import java.io.IOException;
import java.io.InputStream;
import java.util.Arrays;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.objectweb.asm.ClassReader;
import org.objectweb.asm.ClassWriter;
import org.objectweb.asm.Opcodes;
import org.objectweb.asm.Type;
import org.objectweb.asm.tree.AbstractInsnNode;
import org.objectweb.asm.tree.ClassNode;
import org.objectweb.asm.tree.FieldInsnNode;
import org.objectweb.asm.tree.InsnList;
import org.objectweb.asm.tree.InsnNode;
import org.objectweb.asm.tree.LdcInsnNode;
import org.objectweb.asm.tree.MethodInsnNode;
import org.objectweb.asm.tree.MethodNode;
import org.robolectric.Shadows;
import org.robolectric.interceptors.AndroidInterceptors;
import org.robolectric.internal.bytecode.ClassDetails;
import org.robolectric.internal.bytecode.ClassInstrumentor;
import org.robolectric.internal.bytecode.ClassNodeProvider;
import org.robolectric.internal.bytecode.InstrumentationConfiguration;
import org.robolectric.internal.bytecode.Interceptors;
import org.robolectric.internal.bytecode.MethodRef;
import tandem.hooks.LibcoreCalls;
import tandem.hooks.TimeCalls;
import tandem.launch.Redirects;
import tandem.patch.AppPatches;
import tandem.patch.LooperPatches;
import tandem.patch.ResourcePatches;
import tandem.patch.SystemPatches;
import tandem.patch.ViewPatches;
import tandem.patch.WebPatches;
import tandem.process.Statics;

/**
 * Rewrites Android's classes, once, at set-up. Only those that have a shadow get Robolectric's
 * instrumentation, which is slow and shows in stack traces; the others run as they were written.
 */
final class FrameworkRewriter {
  private static final Pattern ANDROID_TYPE = Pattern.compile("L((?:com/)?android/[^;]+);");

  private final Map<String, byte[]> classes;
  private final Set<String> shadowed = new HashSet<>();
  private final Set<String> imitating = new HashSet<>();
  private final Set<String> intercepted = new HashSet<>();
  private final InstrumentationConfiguration instrumentation;
  private final Redirects redirects = new Redirects(TimeCalls.class, LibcoreCalls.class);
  private final Patcher patcher =
      new Patcher(
          List.of(
              AppPatches.class,
              LooperPatches.class,
              ResourcePatches.class,
              SystemPatches.class,
              ViewPatches.class,
              WebPatches.class));

  /** {@code classes} holds Android's and the shadows, by their internal names. */
  FrameworkRewriter(Map<String, byte[]> classes) {
    this.classes = classes;
    Shadows provider = new Shadows();
    for (Map.Entry<String, String> shadow : provider.getShadows()) {
      shadowed.add(shadow.getKey());
      if (ShadowChoice.isImitated(shadow.getKey())) {
        imitating.add(shadow.getValue());
      }
    }
    provider.getShadowPickerMap().keySet().forEach(name -> shadowed.add(name.replace('$', '.')));

    InstrumentationConfiguration.Builder builder = InstrumentationConfiguration.newBuilder();
    for (MethodRef method : new Interceptors(AndroidInterceptors.all()).getAllMethodRefs()) {
      if (!method.className.startsWith("android.") && !method.methodName.equals("refersTo")) {
        builder.addInterceptedMethod(method);
        intercepted.add(method.className.replace('.', '/') + "." + method.methodName);
      }
    }
    intercepted.remove("java/lang/System.arraycopy");
    builder.addClassNameTranslation("sun.misc.Cleaner", "java.lang.ref.Cleaner$Cleanable");
    instrumentation = builder.build();
  }

  Set<String> unusedPatches() {
    return patcher.unused();
  }

  byte[] rewrite(String internalName) {
    String name = internalName.replace('/', '.');
    ClassNode type = new ClassNode();
    new ClassReader(classes.get(internalName)).accept(type, ClassReader.SKIP_FRAMES);
    boolean isShadow = name.startsWith("org.robolectric.");
    if (isShadow) {
      hideLaterApi(type);
    }
    patcher.apply(type);
    boolean needsInterceptor = redirectCalls(type) && !isShadow;
    boolean hasShadow = ShadowChoice.isShadowed(name) && shadowed.contains(name.replace('$', '.'));
    for (MethodNode method : type.methods) {
      if ((method.access & ACC_NATIVE) != 0 && !hasShadow) {
        Patcher.replaceBody(method, null);
      }
    }
    if (Statics.belongToProcess(name) || imitating.contains(name)) {
      trackStatics(type);
    }
    byte[] bytes = write(type);
    return hasShadow || needsInterceptor ? instrument(bytes) : bytes;
  }

  /** Reflection on a class fails if any of its members names a type that is missing. */
  private void hideLaterApi(ClassNode shadow) {
    String anyType = Type.getDescriptor(Object.class);
    shadow.methods.removeIf(method -> namesLaterApi(method.desc));
    shadow.fields.stream()
        .filter(field -> namesLaterApi(field.desc))
        .forEach(field -> field.desc = anyType);
    for (MethodNode method : shadow.methods) {
      for (AbstractInsnNode instruction : method.instructions) {
        if (instruction instanceof FieldInsnNode access && namesLaterApi(access.desc)) {
          access.desc = anyType;
        }
      }
    }
  }

  private boolean namesLaterApi(String descriptor) {
    Matcher types = ANDROID_TYPE.matcher(descriptor);
    return types.results().anyMatch(type -> !classes.containsKey(type.group(1)));
  }

  /** Says whether any call is left that only one of Robolectric's interceptors can serve. */
  private boolean redirectCalls(ClassNode type) {
    boolean needsInterceptor = false;
    for (MethodNode method : type.methods) {
      for (AbstractInsnNode instruction : method.instructions) {
        if (!(instruction instanceof MethodInsnNode call)) {
          continue;
        }
        Redirects.Target target = redirects.find(call.owner, call.name, call.desc);
        if (target != null) {
          call.setOpcode(INVOKESTATIC);
          call.owner = target.owner();
          call.name = target.name();
          call.desc = target.descriptor();
          call.itf = false;
        } else if (call.owner.equals("java/lang/System") && call.name.equals("arraycopy")) {
          // Android has an overload for each type of array.
          call.desc = "(Ljava/lang/Object;ILjava/lang/Object;II)V";
        }
        needsInterceptor |= intercepted.contains(call.owner + "." + call.name);
      }
    }
    return needsInterceptor;
  }

  /** Has the class tell {@link Statics} when it is initialised. */
  private static void trackStatics(ClassNode type) {
    boolean hasState =
        type.fields.stream()
            .anyMatch(
                field ->
                    (field.access & ACC_STATIC) != 0
                        && ((field.access & ACC_FINAL) == 0
                            || (field.desc.startsWith("L") && field.value == null)));
    if (!hasState || (type.access & ACC_INTERFACE) != 0) {
      return;
    }
    MethodNode initialiser =
        type.methods.stream().filter(it -> it.name.equals("<clinit>")).findAny().orElse(null);
    if (initialiser == null) {
      initialiser = new MethodNode(ACC_STATIC, "<clinit>", "()V", null, null);
      initialiser.instructions.add(new InsnNode(RETURN));
      type.methods.add(initialiser);
    }
    if (Statics.holdsThreads(type.name.replace('/', '.'))) {
      MethodNode copy = new MethodNode(ACC_STATIC, Statics.INITIALISER, "()V", null, null);
      initialiser.accept(copy);
      type.methods.add(copy);
      type.fields.forEach(field -> field.access &= field.value == null ? ~ACC_FINAL : ~0);
    }
    AbstractInsnNode[] code = initialiser.instructions.toArray();
    for (AbstractInsnNode end :
        Arrays.stream(code).filter(it -> it.getOpcode() == RETURN).toList()) {
      InsnList report = new InsnList();
      report.add(new LdcInsnNode(Type.getObjectType(type.name)));
      report.add(
          new MethodInsnNode(
              INVOKESTATIC,
              Type.getInternalName(Statics.class),
              "initialised",
              "(Ljava/lang/Class;)V"));
      initialiser.instructions.insertBefore(end, report);
    }
  }

  /** The verifier is off, so no frames are written. */
  static byte[] write(ClassNode type) {
    // ASM sizes the stacks of later versions from their frames, and of this one from their code.
    int version = type.version;
    type.version = Opcodes.V1_5;
    ClassWriter writer = new ClassWriter(ClassWriter.COMPUTE_MAXS);
    type.accept(writer);
    byte[] bytes = writer.toByteArray();
    bytes[7] = (byte) Math.max(version & 0xff, Opcodes.V1_8);
    return bytes;
  }

  private byte[] instrument(byte[] bytes) {
    ClassNodeProvider provider =
        new ClassNodeProvider() {
          @Override
          protected byte[] getClassBytes(String name) throws ClassNotFoundException {
            String internalName = name.replace('.', '/');
            byte[] known = classes.get(internalName);
            if (known != null) {
              return known;
            }
            try (InputStream jdk = ClassLoader.getSystemResourceAsStream(internalName + ".class")) {
              if (jdk == null) {
                throw new ClassNotFoundException(name);
              }
              return jdk.readAllBytes();
            } catch (IOException failure) {
              throw new ClassNotFoundException(name, failure);
            }
          }
        };
    return new ClassInstrumentor().instrument(new ClassDetails(bytes), instrumentation, provider);
  }
}
