package tandem.system;

import android.content.Intent;
import android.content.pm.ActivityInfo;
import android.content.pm.ApplicationInfo;
import android.content.pm.PackageInfo;
import android.content.pm.PackageManager;
import android.content.pm.Signature;
import android.content.pm.SigningDetails;
import android.content.pm.SigningInfo;
import android.os.Build;
import android.util.ArraySet;
import java.util.List;
import java.util.Set;
import org.robolectric.RuntimeEnvironment;

/**
 * The other apps of a phone. One stand-in takes every request that a browser, a dialer, a file
 * picker or Settings would, and is left with Back.
 */
final class OtherApps {
  static final String PERMISSIONS = "com.google.android.permissioncontroller";
  static final String STAND_IN = "com.android.otherapp";
  static final List<String> PACKAGES =
      List.of("android", "com.android.settings", "com.android.systemui", PERMISSIONS, STAND_IN);

  private static final Set<String> SCHEMES =
      Set.of(
          "http", "https", "mailto", "tel", "sms", "smsto", "geo", "market", "package", "content",
          "file");

  private OtherApps() {}

  /** Null if no other app would take the intent. */
  static ActivityInfo resolve(Intent intent) {
    String action = String.valueOf(intent.getAction());
    String named =
        intent.getComponent() != null
            ? intent.getComponent().getPackageName()
            : intent.getPackage();
    if (action.equals(PackageManager.ACTION_REQUEST_PERMISSIONS)) {
      return activity(
          PERMISSIONS, "com.android.permissioncontroller.permission.ui.GrantPermissionsActivity");
    }
    boolean isAndroids =
        action.startsWith("android.")
            && (intent.getScheme() == null || SCHEMES.contains(intent.getScheme()));
    boolean isTaken = named == null ? isAndroids : PACKAGES.contains(named);
    return isTaken ? activity(STAND_IN, STAND_IN + ".MainActivity") : null;
  }

  private static ActivityInfo activity(String packageName, String className) {
    ActivityInfo info = new ActivityInfo();
    info.applicationInfo = application(packageName);
    info.packageName = packageName;
    info.processName = packageName;
    info.name = className;
    info.exported = true;
    return info;
  }

  static ApplicationInfo application(String name) {
    ApplicationInfo info = new ApplicationInfo();
    info.packageName = name;
    info.processName = name;
    info.nonLocalizedLabel = name.equals(STAND_IN) ? "Other app" : name;
    info.flags = ApplicationInfo.FLAG_SYSTEM | ApplicationInfo.FLAG_INSTALLED;
    info.uid = android.os.Process.SYSTEM_UID;
    info.targetSdkVersion = Build.VERSION.SDK_INT;
    info.sourceDir = RuntimeEnvironment.getAndroidFrameworkJarPath().toString();
    info.publicSourceDir = info.sourceDir;
    return info;
  }

  @SuppressWarnings("deprecation")
  static PackageInfo packageInfo(String name) {
    PackageInfo info = new PackageInfo();
    info.packageName = name;
    info.applicationInfo = application(name);
    info.signatures = new Signature[] {new Signature("01")};
    info.signingInfo =
        new SigningInfo(new SigningDetails(info.signatures, 2, new ArraySet<>(), null));
    info.versionName = Build.VERSION.RELEASE;
    info.versionCode = Build.VERSION.SDK_INT;
    return info;
  }
}
