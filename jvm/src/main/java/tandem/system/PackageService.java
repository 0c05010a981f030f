package tandem.system;

import static android.content.pm.PackageManager.COMPONENT_ENABLED_STATE_DEFAULT;
import static android.content.pm.PackageManager.COMPONENT_ENABLED_STATE_ENABLED;
import static android.content.pm.PackageManager.MATCH_DEFAULT_ONLY;
import static android.content.pm.PackageManager.MATCH_DIRECT_BOOT_AWARE;
import static android.content.pm.PackageManager.MATCH_DIRECT_BOOT_UNAWARE;
import static android.content.pm.PackageManager.MATCH_DISABLED_COMPONENTS;

import android.content.ComponentName;
import android.content.Intent;
import android.content.IntentFilter;
import android.content.pm.ActivityInfo;
import android.content.pm.ApplicationInfo;
import android.content.pm.ComponentInfo;
import android.content.pm.InstallSourceInfo;
import android.content.pm.PackageInfo;
import android.content.pm.PackageManager;
import android.content.pm.PackageParser;
import android.content.pm.ParceledListSlice;
import android.content.pm.ProviderInfo;
import android.content.pm.ResolveInfo;
import android.content.pm.ServiceInfo;
import android.content.pm.pkg.FrameworkPackageUserState;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;

/** The package manager: what the app's manifest declares, and which intents it accepts. */
@SuppressWarnings("deprecation")
final class PackageService {
  private static final FrameworkPackageUserState USER = FrameworkPackageUserState.DEFAULT;
  private static final int UNLOCKED = MATCH_DIRECT_BOOT_AWARE | MATCH_DIRECT_BOOT_UNAWARE;

  /** No camera, telephony, NFC or Bluetooth is claimed, so that apps that ask do without. */
  private static final Set<String> FEATURES =
      Set.of(
          "android.hardware.audio.output",
          "android.hardware.faketouch",
          "android.hardware.location",
          "android.hardware.location.gps",
          "android.hardware.location.network",
          "android.hardware.screen.landscape",
          "android.hardware.screen.portrait",
          "android.hardware.touchscreen",
          "android.hardware.touchscreen.multitouch",
          "android.hardware.wifi",
          "android.software.app_widgets",
          "android.software.device_admin",
          "android.software.webview");

  private final InstalledApp app;
  private final PackageParser.Package manifest;
  private final PermissionService permissions;
  private final Map<ComponentName, Integer> enabled = new HashMap<>();

  PackageService(InstalledApp app, PermissionService permissions) {
    this.app = app;
    this.manifest = app.manifest;
    this.permissions = permissions;
  }

  void clearData() {
    enabled.clear();
  }

  static boolean hasFeature(String name) {
    return FEATURES.contains(name);
  }

  public boolean hasSystemFeature(String name) {
    return name != null && hasFeature(name);
  }

  public String getPermissionControllerPackageName() {
    return OtherApps.PERMISSIONS;
  }

  public PackageInfo getPackageInfo(String name, long flags) {
    if (!app.name.equals(name)) {
      return name != null && OtherApps.PACKAGES.contains(name) ? OtherApps.packageInfo(name) : null;
    }
    return PackageParser.generatePackageInfo(
        manifest, new int[0], (int) flags | UNLOCKED, 0, 0, permissions.held(), USER, 0);
  }

  public ApplicationInfo getApplicationInfo(String name, long flags) {
    if (!app.name.equals(name)) {
      return name != null && OtherApps.PACKAGES.contains(name) ? OtherApps.application(name) : null;
    }
    ApplicationInfo info =
        new ApplicationInfo(PackageParser.generateApplicationInfo(manifest, (int) flags, USER, 0));
    info.initForUser(0);
    return info;
  }

  public ParceledListSlice<PackageInfo> getInstalledPackages(long flags) {
    return new ParceledListSlice<>(
        new ArrayList<>(names().map(it -> getPackageInfo(it, flags)).toList()));
  }

  public ParceledListSlice<ApplicationInfo> getInstalledApplications(long flags) {
    return new ParceledListSlice<>(
        new ArrayList<>(names().map(it -> getApplicationInfo(it, flags)).toList()));
  }

  private Stream<String> names() {
    return Stream.concat(Stream.of(app.name), OtherApps.PACKAGES.stream());
  }

  public boolean isPackageAvailable(String name) {
    return getPackageUid(name) >= 0;
  }

  public int getPackageUid(String name) {
    ApplicationInfo info = getApplicationInfo(name, 0);
    return info == null ? -1 : info.uid;
  }

  public String[] getPackagesForUid(int uid) {
    return new String[] {getNameForUid(uid)};
  }

  public String getNameForUid(int uid) {
    return uid == InstalledApp.UID ? app.name : "android";
  }

  /** As after {@code adb install}. */
  public String getInstallerPackageName() {
    return null;
  }

  public InstallSourceInfo getInstallSourceInfo() {
    return new InstallSourceInfo("com.android.shell", null, null, null);
  }

  public PackageManager.Property getPropertyAsUser() {
    return null;
  }

  public void setComponentEnabledSetting(ComponentName component, int state) {
    enabled.put(component, state);
  }

  public int getComponentEnabledSetting(ComponentName component) {
    return enabled.getOrDefault(component, COMPONENT_ENABLED_STATE_DEFAULT);
  }

  public ActivityInfo getActivityInfo(ComponentName name, long flags) {
    return app.name.equals(name.getPackageName())
        ? (ActivityInfo) find(manifest.activities, name, flags)
        : OtherApps.resolve(new Intent().setComponent(name));
  }

  public ActivityInfo getReceiverInfo(ComponentName name, long flags) {
    return (ActivityInfo) find(manifest.receivers, name, flags);
  }

  public ServiceInfo getServiceInfo(ComponentName name, long flags) {
    return (ServiceInfo) find(manifest.services, name, flags);
  }

  public ProviderInfo getProviderInfo(ComponentName name, long flags) {
    return (ProviderInfo) find(manifest.providers, name, flags);
  }

  List<ProviderInfo> providers(long flags) {
    return manifest.providers.stream()
        .map(provider -> (ProviderInfo) info(provider, flags))
        .filter(info -> info != null && info.authority != null)
        .sorted((one, other) -> Integer.compare(other.initOrder, one.initOrder))
        .toList();
  }

  public ProviderInfo resolveContentProvider(String authority, long flags) {
    return providers(flags).stream()
        .filter(info -> List.of(info.authority.split(";")).contains(authority))
        .findFirst()
        .orElse(null);
  }

  public ResolveInfo resolveIntent(Intent intent, String type, long flags) {
    return queryIntentActivities(intent, type, flags).getList().stream().findFirst().orElse(null);
  }

  public ResolveInfo resolveService(Intent intent, String type, long flags) {
    return queryIntentServices(intent, type, flags).getList().stream().findFirst().orElse(null);
  }

  public ParceledListSlice<ResolveInfo> queryIntentActivities(
      Intent intent, String type, long flags) {
    List<ResolveInfo> found = query(manifest.activities, intent, type, flags);
    ActivityInfo other = OtherApps.resolve(intent);
    if (other != null) {
      found.add(resolved(other, null));
    }
    return new ParceledListSlice<>(found);
  }

  public ParceledListSlice<ResolveInfo> queryIntentServices(
      Intent intent, String type, long flags) {
    return new ParceledListSlice<>(query(manifest.services, intent, type, flags));
  }

  public ParceledListSlice<ResolveInfo> queryIntentReceivers(
      Intent intent, String type, long flags) {
    return new ParceledListSlice<>(query(manifest.receivers, intent, type, flags));
  }

  private List<ResolveInfo> query(
      List<? extends PackageParser.Component<?>> components,
      Intent asked,
      String type,
      long flags) {
    Intent intent =
        asked.getComponent() == null && asked.getSelector() != null ? asked.getSelector() : asked;
    List<ResolveInfo> found = new ArrayList<>();
    for (PackageParser.Component<?> component : components) {
      IntentFilter filter = null;
      if (intent.getComponent() == null
          && (intent.getPackage() == null || app.name.equals(intent.getPackage()))) {
        filter =
            component.intents.stream()
                .filter(it -> accepts(it, intent, type, flags))
                .findFirst()
                .orElse(null);
      }
      boolean isNamed = component.getComponentName().equals(intent.getComponent());
      ComponentInfo info = filter != null || isNamed ? info(component, flags) : null;
      if (info != null) {
        found.add(resolved(info, filter));
      }
    }
    return found;
  }

  private static boolean accepts(IntentFilter filter, Intent intent, String type, long flags) {
    boolean isEmpty = intent.getAction() == null && intent.getData() == null && type == null;
    return !isEmpty
        && matches(filter, intent, type)
        && ((flags & MATCH_DEFAULT_ONLY) == 0 || filter.hasCategory(Intent.CATEGORY_DEFAULT));
  }

  static boolean matches(IntentFilter filter, Intent intent, String type) {
    String action = intent.getAction();
    String scheme = intent.getScheme();
    return filter.match(action, type, scheme, intent.getData(), intent.getCategories(), "") >= 0;
  }

  private static ResolveInfo resolved(ComponentInfo component, IntentFilter filter) {
    ResolveInfo info = new ResolveInfo();
    if (component instanceof ServiceInfo service) {
      info.serviceInfo = service;
    } else {
      info.activityInfo = (ActivityInfo) component;
    }
    info.filter = filter;
    return info;
  }

  private ComponentInfo find(
      List<? extends PackageParser.Component<?>> components, ComponentName name, long flags) {
    return components.stream()
        .filter(component -> component.getComponentName().equals(name))
        .findFirst()
        .map(component -> info(component, flags))
        .orElse(null);
  }

  /** A copy for the app to keep; null if the component is disabled. */
  private ComponentInfo info(PackageParser.Component<?> component, long flags) {
    ComponentInfo info;
    if (component instanceof PackageParser.Activity activity) {
      info = new ActivityInfo(activity.info);
    } else if (component instanceof PackageParser.Service service) {
      info = new ServiceInfo(service.info);
    } else {
      info = new ProviderInfo(((PackageParser.Provider) component).info);
    }
    int state = getComponentEnabledSetting(component.getComponentName());
    boolean isEnabled =
        state == COMPONENT_ENABLED_STATE_DEFAULT
            ? info.enabled
            : state == COMPONENT_ENABLED_STATE_ENABLED;
    info.applicationInfo = getApplicationInfo(app.name, flags);
    info.metaData = component.metaData;
    // Every component runs in the one process.
    info.processName = app.name;
    return isEnabled || (flags & MATCH_DISABLED_COMPONENTS) != 0 ? info : null;
  }
}
