package tandem.build;

import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.stream.Stream;

/** Makes the files that a device runs from, out of the fetched parts and our own classes. */
public final class Assemble {
  /** Parts of Android's jar that no app's process loads. */
  private static final List<String> LEFT_OUT =
      List.of(
          "android/car/",
          "com/android/car/",
          "com/android/server/",
          "com/google/errorprone/",
          "com/google/security/",
          "java/");

  private Assemble() {}

  /** Takes the folders of the parts, of our compiled classes, and of the result. */
  public static void main(String[] arguments) throws IOException {
    Path parts = Path.of(arguments[0]);
    Path out = Path.of(arguments[2]);
    Path android = parts.resolve("android-all.jar");
    packOwnClasses(Path.of(arguments[1]), out);
    rewriteFramework(android, parts.resolve("shadows-framework.jar"), out.resolve("framework.jar"));
    Jars.write(out.resolve("framework-res.apk"), Jars.read(android, Assemble::isResource));
    unpackNativeRuntime(parts.resolve("nativeruntime-dist-compat.jar"), out.resolve("native"));
  }

  private static boolean isResource(String name) {
    return name.startsWith("res/")
        || name.startsWith("assets/")
        || name.equals("resources.arsc")
        || name.equals("AndroidManifest.xml");
  }

  private static void packOwnClasses(Path classes, Path out) throws IOException {
    Map<String, byte[]> hooks = new TreeMap<>();
    Map<String, byte[]> others = new TreeMap<>();
    try (Stream<Path> files = Files.walk(classes)) {
      for (Path file : files.filter(Files::isRegularFile).toList()) {
        String name = classes.relativize(file).toString();
        (name.startsWith("tandem/hooks/") ? hooks : others).put(name, Files.readAllBytes(file));
      }
    }
    String manifest = "Premain-Class: tandem.launch.Agent\nCan-Retransform-Classes: true\n";
    others.put("META-INF/MANIFEST.MF", manifest.getBytes(StandardCharsets.UTF_8));
    Jars.write(out.resolve("hooks.jar"), hooks);
    Jars.write(out.resolve("tandem.jar"), others);
  }

  private static void rewriteFramework(Path android, Path shadows, Path out) throws IOException {
    Map<String, byte[]> files =
        new ConcurrentSkipListMap<>(
            Jars.read(
                android,
                name ->
                    !isResource(name)
                        && !name.startsWith("META-INF/")
                        && LEFT_OUT.stream().noneMatch(name::startsWith)));
    files.putAll(Jars.read(shadows, name -> !name.startsWith("META-INF/")));
    Map<String, byte[]> classes = new TreeMap<>();
    files.forEach(
        (name, bytes) -> {
          if (name.endsWith(".class")) {
            classes.put(name.substring(0, name.length() - ".class".length()), bytes);
          }
        });
    FrameworkRewriter rewriter = new FrameworkRewriter(classes);
    List.copyOf(classes.keySet()).parallelStream()
        .forEach(name -> files.put(name + ".class", rewriter.rewrite(name)));
    if (!rewriter.unusedPatches().isEmpty()) {
      throw new IllegalStateException("these patches fit no method: " + rewriter.unusedPatches());
    }
    Jars.write(out, files);
  }

  private static void unpackNativeRuntime(Path archive, Path out) throws IOException {
    boolean isMac = System.getProperty("os.name").toLowerCase(Locale.ROOT).contains("mac");
    String processor = System.getProperty("os.arch").equals("aarch64") ? "aarch64" : "x86_64";
    String library = "native/" + (isMac ? "mac/" : "linux/") + processor + "/";
    List<String> wanted = List.of("fonts/", "hyphen-data/", "icu/", library);
    for (Map.Entry<String, byte[]> file :
        Jars.read(archive, name -> wanted.stream().anyMatch(name::startsWith)).entrySet()) {
      Path path = out.resolve(file.getKey().replace(library, ""));
      Files.createDirectories(path.getParent());
      Files.write(path, file.getValue());
    }
  }
}
