package tandem.process;

import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.zip.ZipEntry;
import java.util.zip.ZipFile;
import org.objectweb.asm.ClassReader;
import org.objectweb.asm.Opcodes;
import org.objectweb.asm.tree.ClassNode;

/** The app's translated classes. Each is made ready once, and serves every process. */
public final class AppCode {
  private record Outline(String parent, Set<String> methods) {}

  private final ZipFile jar;
  private final ZipFile framework;
  private final Map<String, byte[]> ready = new ConcurrentHashMap<>();
  private final Map<String, Outline> outlines = new ConcurrentHashMap<>();
  private final Map<String, Boolean> interfaces = new ConcurrentHashMap<>();

  public AppCode(Path jar, Path framework) throws IOException {
    this.jar = new ZipFile(jar.toFile());
    this.framework = new ZipFile(framework.toFile());
  }

  /** Whether Android itself has a class of this internal name, outside {@code java.*}. */
  boolean isInFramework(String name) {
    return !name.startsWith("org/robolectric/") && framework.getEntry(name + ".class") != null;
  }

  /** Build tools put stubs of Android's newer classes in an APK, and Android's own come first. */
  boolean has(String name) {
    return jar.getEntry(name + ".class") != null
        && !isInFramework(name)
        && !name.startsWith("java/");
  }

  /** Null if the app has no such class. */
  byte[] load(String name) {
    byte[] known = ready.get(name);
    byte[] translated = known == null ? read(jar, name) : null;
    if (translated != null) {
      known = AppRewriter.rewrite(translated, this);
      ready.put(name, known);
    }
    return known;
  }

  boolean isInterface(String name) {
    return interfaces.computeIfAbsent(
        name,
        unknown -> {
          byte[] bytes = isInFramework(name) ? read(framework, name) : read(jar, name);
          if (bytes != null) {
            return (new ClassReader(bytes).getAccess() & Opcodes.ACC_INTERFACE) != 0;
          }
          try {
            ClassLoader jdk = ClassLoader.getPlatformClassLoader();
            return Class.forName(name.replace('/', '.'), false, jdk).isInterface();
          } catch (ClassNotFoundException missing) {
            return false;
          }
        });
  }

  /** The first class from {@code owner} upwards that declares a method or is not the app's. */
  String resolve(String owner, String method, String descriptor) {
    String name = owner;
    // A damaged APK can have a cycle of superclasses.
    for (int depth = 0; depth < 100 && has(name); depth++) {
      Outline outline = outlines.computeIfAbsent(name, this::outline);
      if (outline.methods().contains(method + descriptor)) {
        break;
      }
      name = outline.parent();
    }
    return name;
  }

  private Outline outline(String name) {
    ClassNode type = new ClassNode();
    new ClassReader(read(jar, name)).accept(type, ClassReader.SKIP_CODE);
    return new Outline(
        type.superName, Set.copyOf(type.methods.stream().map(it -> it.name + it.desc).toList()));
  }

  private static byte[] read(ZipFile archive, String name) {
    ZipEntry entry = archive.getEntry(name + ".class");
    if (entry == null) {
      return null;
    }
    try (InputStream content = archive.getInputStream(entry)) {
      return content.readAllBytes();
    } catch (IOException failure) {
      throw new UncheckedIOException(failure);
    }
  }
}
