package tandem.process;

import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.net.URL;
import java.net.URLClassLoader;
import java.util.List;
import org.robolectric.util.ReflectionHelpers;

/**
 * Loads the app's classes for one process, so that the next starts with fresh static fields. The
 * app sees the JDK and Android, and none of the runtime's own libraries.
 */
final class AppLoader extends URLClassLoader {
  private static final List<String> JDK_PACKAGES =
      List.of("java.", "javax.", "jdk.", "sun.", "org.w3c.dom.", "org.xml.sax.");

  /** Android still gives older apps Apache's HTTP client and JUnit. */
  private static final List<String> LEGACY_PACKAGES =
      List.of(
          "junit.", "org.apache.http.", "org.apache.commons.codec.", "org.apache.commons.logging.");

  static {
    registerAsParallelCapable();
  }

  private final AppCode code;
  private final Class<?> killed;

  /** The APKs serve the app's Java resources. */
  AppLoader(AppCode code, URL[] apks) {
    super(apks, getPlatformClassLoader());
    this.code = code;
    try (InputStream original = Killed.class.getResourceAsStream("Killed.class")) {
      byte[] bytes = original.readAllBytes();
      killed = defineClass(Killed.class.getName(), bytes, 0, bytes.length);
    } catch (IOException failure) {
      throw new UncheckedIOException(failure);
    }
  }

  /** From now on the app's code throws wherever it runs. */
  void kill() {
    ReflectionHelpers.setStaticField(killed, "flag", true);
  }

  @Override
  protected Class<?> loadClass(String name, boolean resolve) throws ClassNotFoundException {
    synchronized (getClassLoadingLock(name)) {
      Class<?> loaded = findLoadedClass(name);
      return loaded != null ? loaded : find(name);
    }
  }

  private Class<?> find(String name) throws ClassNotFoundException {
    String internalName = name.replace('.', '/');
    if (name.startsWith("tandem.hooks.")
        || name.equals(Gaps.class.getName())
        || name.equals(Extras.class.getName())
        || code.isInFramework(internalName)) {
      return getSystemClassLoader().loadClass(name);
    }
    if (JDK_PACKAGES.stream().anyMatch(name::startsWith)) {
      try {
        return getParent().loadClass(name);
      } catch (ClassNotFoundException notInJdk) {
        // Apps bring some packages under javax, such as javax.inject.
      }
    }
    byte[] bytes = name.startsWith("java.") ? null : code.load(internalName);
    if (bytes == null && LEGACY_PACKAGES.stream().anyMatch(name::startsWith)) {
      return getSystemClassLoader().loadClass(name);
    } else if (bytes == null) {
      throw new ClassNotFoundException(name);
    }
    return defineClass(name, bytes, 0, bytes.length);
  }
}
