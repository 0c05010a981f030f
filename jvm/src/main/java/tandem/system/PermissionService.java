package tandem.system;

import static android.content.pm.PackageManager.PERMISSION_DENIED;
import static android.content.pm.PackageManager.PERMISSION_GRANTED;

import android.content.pm.PermissionGroupInfo;
import android.content.pm.PermissionInfo;
import android.os.Build;
import java.util.Arrays;
import java.util.Map;
import java.util.Set;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Which permissions the app holds. The simulator keeps what the user has granted. */
@SuppressWarnings("deprecation")
final class PermissionService {
  private static final String PREFIX = "android.permission.";

  /** Holding the second brings the first with it. */
  private static final Map<String, String> IMPLIED_BY =
      Map.of(
          PREFIX + "ACCESS_COARSE_LOCATION", PREFIX + "ACCESS_FINE_LOCATION",
          PREFIX + "READ_EXTERNAL_STORAGE", PREFIX + "WRITE_EXTERNAL_STORAGE",
          PREFIX + "READ_MEDIA_AUDIO", PREFIX + "READ_EXTERNAL_STORAGE",
          PREFIX + "READ_MEDIA_IMAGES", PREFIX + "READ_EXTERNAL_STORAGE",
          PREFIX + "READ_MEDIA_VIDEO", PREFIX + "READ_EXTERNAL_STORAGE");

  private final InstalledApp app;
  private final Supplier<Phone> phone;
  private final PlatformPermissions platform = new PlatformPermissions();

  PermissionService(InstalledApp app, Supplier<Phone> phone) {
    this.app = app;
    this.phone = phone;
  }

  boolean holds(String permission) {
    if (!app.manifest.requestedPermissions.contains(permission)) {
      return IMPLIED_BY.containsKey(permission) && holds(IMPLIED_BY.get(permission));
    }
    if (phone.get().granted().contains(permission)) {
      return true;
    }
    PermissionInfo info = getPermissionInfo(permission);
    return info != null
        && (info.packageName.equals(app.name)
            || info.getProtection() == PermissionInfo.PROTECTION_NORMAL
            || (info.getProtection() == PermissionInfo.PROTECTION_DANGEROUS
                && app.targetApi() < Build.VERSION_CODES.M));
  }

  Set<String> held() {
    return app.manifest.requestedPermissions.stream()
        .filter(this::holds)
        .collect(Collectors.toSet());
  }

  /** Throws as Android does unless the app holds one of these, named without their prefix. */
  void requireAny(String what, String... names) {
    if (Arrays.stream(names).noneMatch(name -> holds(PREFIX + name))) {
      throw new SecurityException(
          "Permission Denial: "
              + what
              + " requires "
              + PREFIX
              + String.join(" or " + PREFIX, names));
    }
  }

  public int checkPermission(String permission) {
    return permission != null && holds(permission) ? PERMISSION_GRANTED : PERMISSION_DENIED;
  }

  public int checkUidPermission(String permission) {
    return checkPermission(permission);
  }

  public boolean shouldShowRequestPermissionRationale(String packageName, String permission) {
    return phone.get().explainable().contains(permission);
  }

  public PermissionInfo getPermissionInfo(String name) {
    Stream<PermissionInfo> own =
        app.manifest.permissions.stream().map(it -> it.info).filter(it -> it.name.equals(name));
    return Stream.concat(Stream.ofNullable(platform.permissions.get(name)), own)
        .findFirst()
        .map(PermissionInfo::new)
        .orElse(null);
  }

  public PermissionGroupInfo getPermissionGroupInfo(String name) {
    return platform.groups.containsKey(name)
        ? new PermissionGroupInfo(platform.groups.get(name))
        : null;
  }

  /** The same answers in the terms of {@code IPermissionChecker}, where 2 is a refusal. */
  final class Checker {
    public int checkPermission(String permission) {
      return holds(permission) ? 0 : 2;
    }
  }
}
