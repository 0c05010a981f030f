package tandem.system;

import android.content.pm.ApplicationInfo;
import android.content.pm.PackageParser;
import android.content.pm.Signature;
import android.util.ArraySet;
import java.io.File;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.URL;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import tandem.process.AppCode;

/** The app's files and its parsed manifest. */
@SuppressWarnings("deprecation")
public final class InstalledApp {
  public static final int UID = 10_150;

  public final String name;
  final PackageParser.Package manifest;
  final AppCode code;
  final URL[] apks;

  /** The root of the device's files: "/" in the sandbox. */
  final Path root;

  /** {@code folder} holds the base APK and its splits, and nothing else. */
  public InstalledApp(Path folder, AppCode code, Path root)
      throws IOException, PackageParser.PackageParserException {
    this.manifest = parse(folder.toFile());
    this.name = manifest.packageName;
    this.code = code;
    this.root = root;
    List<URL> urls = new ArrayList<>();
    for (String apk : manifest.getAllCodePaths()) {
      urls.add(Path.of(apk).toUri().toURL());
    }
    apks = urls.toArray(URL[]::new);

    ApplicationInfo info = manifest.applicationInfo;
    info.uid = UID;
    info.setCodePath(manifest.codePath);
    info.setBaseCodePath(manifest.baseCodePath);
    info.setSplitCodePaths(manifest.splitCodePaths);
    info.setResourcePath(manifest.codePath);
    info.setBaseResourcePath(manifest.baseCodePath);
    info.setSplitResourcePaths(manifest.splitCodePaths);
    info.nativeLibraryDir = folder.resolve("lib").toString();
    info.processName = name;
    info.seInfo = "default";
    // Signatures are not checked, but apps read their own.
    manifest.mSigningDetails =
        new PackageParser.SigningDetails(
            new Signature[] {new Signature("00")}, 2, new ArraySet<>(), null);
  }

  private static PackageParser.Package parse(File file)
      throws PackageParser.PackageParserException {
    PackageParser parser = new PackageParser();
    parser.setCallback(PackageService::hasFeature);
    return parser.parsePackage(file, 0);
  }

  int targetApi() {
    return manifest.applicationInfo.targetSdkVersion;
  }

  /** Android makes these when it installs or clears an app. */
  void makeFolders() {
    try {
      for (String folder :
          List.of(
              "data/user/0/" + name + "/cache", "data/user_de/0/" + name, "storage/emulated/0")) {
        Files.createDirectories(root.resolve(folder));
      }
    } catch (IOException failure) {
      throw new UncheckedIOException(failure);
    }
  }
}
