package tandem.system;

import android.accessibilityservice.AccessibilityServiceInfo;
import android.app.ActivityManager;
import android.app.AppOpsManager;
import android.app.SyncNotedAppOp;
import android.app.UiModeManager;
import android.content.ClipData;
import android.content.ClipDescription;
import android.content.pm.IPackageInstaller;
import android.content.pm.UserInfo;
import android.content.res.Configuration;
import android.os.Bundle;
import android.os.Debug;
import android.os.Environment;
import android.os.LocaleList;
import android.os.UserHandle;
import android.os.storage.StorageManager;
import android.os.storage.StorageVolume;
import android.view.accessibility.AccessibilityManager;
import com.android.internal.inputmethod.IImeTracker;
import com.android.internal.inputmethod.InputBindResult;
import com.android.internal.util.IntPair;
import java.io.File;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/** The services that need only a few answers each. Their method names do not clash. */
final class SmallServices {
  private static final long MEMORY_BYTES = 2L << 30;

  private final SystemServer system;
  private ClipData clip;

  SmallServices(SystemServer system) {
    this.system = system;
  }

  void clearData() {
    clip = null;
  }

  // IActivityManager

  public Configuration getConfiguration() {
    return system.lifecycle.configuration();
  }

  public void getMemoryInfo(ActivityManager.MemoryInfo info) {
    info.totalMem = MEMORY_BYTES;
    info.availMem = MEMORY_BYTES / 2;
  }

  public Debug.MemoryInfo[] getProcessMemoryInfo(int[] pids) {
    return Arrays.stream(pids)
        .mapToObj(pid -> new Debug.MemoryInfo())
        .toArray(Debug.MemoryInfo[]::new);
  }

  public void getMyMemoryState(ActivityManager.RunningAppProcessInfo info) {
    info.processName = system.app.name;
    info.pkgList = new String[] {system.app.name};
    info.pid = system.process().pid;
    info.uid = InstalledApp.UID;
    info.importance =
        system.isInFront()
            ? ActivityManager.RunningAppProcessInfo.IMPORTANCE_FOREGROUND
            : ActivityManager.RunningAppProcessInfo.IMPORTANCE_CACHED;
  }

  public List<ActivityManager.RunningAppProcessInfo> getRunningAppProcesses() {
    ActivityManager.RunningAppProcessInfo info = new ActivityManager.RunningAppProcessInfo();
    getMyMemoryState(info);
    return new ArrayList<>(List.of(info));
  }

  // IPackageManager

  public IPackageInstaller getPackageInstaller() {
    return system.binders.serve(IPackageInstaller.class);
  }

  // IUserManager

  public boolean isUserUnlocked() {
    return true;
  }

  public boolean isUserUnlockingOrUnlocked() {
    return true;
  }

  public boolean isUserRunning() {
    return true;
  }

  public UserInfo getUserInfo() {
    return new UserInfo(
        0, "Owner", UserInfo.FLAG_FULL | UserInfo.FLAG_SYSTEM | UserInfo.FLAG_ADMIN);
  }

  public int[] getProfileIds() {
    return new int[] {0};
  }

  public String getProfileType() {
    return "";
  }

  public Bundle getUserRestrictions() {
    return new Bundle();
  }

  public Bundle getApplicationRestrictions() {
    return new Bundle();
  }

  // IStorageManager

  public StorageVolume[] getVolumeList() {
    File shared = system.app.root.resolve("storage/emulated/0").toFile();
    return new StorageVolume[] {
      new StorageVolume(
          "emulated;0",
          shared,
          shared,
          "Internal shared storage",
          true,
          false,
          true,
          false,
          false,
          0,
          UserHandle.SYSTEM,
          StorageManager.UUID_DEFAULT,
          null,
          Environment.MEDIA_MOUNTED)
    };
  }

  public boolean isUserKeyUnlocked() {
    return true;
  }

  // IAppOpsService: whatever a permission does not forbid is allowed.

  public SyncNotedAppOp noteOperation(int operation) {
    return new SyncNotedAppOp(AppOpsManager.MODE_ALLOWED, operation, null, system.app.name);
  }

  public SyncNotedAppOp noteProxyOperation(int operation) {
    return noteOperation(operation);
  }

  // IPowerManager and IDeviceIdleController

  public boolean isInteractive() {
    return true;
  }

  public boolean isDisplayInteractive() {
    return true;
  }

  public boolean isWakeLockLevelSupported() {
    return true;
  }

  public boolean isPowerSaveMode() {
    return system.phone().batterySaver();
  }

  public boolean isPowerSaveWhitelistApp() {
    return system.phone().exemptFromDoze();
  }

  // IUiModeManager

  public int getCurrentModeType() {
    return Configuration.UI_MODE_TYPE_NORMAL;
  }

  public int getNightMode() {
    return system.phone().night() ? UiModeManager.MODE_NIGHT_YES : UiModeManager.MODE_NIGHT_NO;
  }

  public void setApplicationNightMode(int mode) {
    system.lifecycle.ownNightMode =
        switch (mode) {
          case UiModeManager.MODE_NIGHT_YES -> Configuration.UI_MODE_NIGHT_YES;
          case UiModeManager.MODE_NIGHT_NO -> Configuration.UI_MODE_NIGHT_NO;
          default -> Configuration.UI_MODE_NIGHT_UNDEFINED;
        };
    system.lifecycle.update();
  }

  // ILocaleManager

  public LocaleList getApplicationLocales() {
    return LocaleList.forLanguageTags(system.phone().appLocale());
  }

  public LocaleList getSystemLocales() {
    return LocaleList.forLanguageTags(system.phone().locale());
  }

  public void setApplicationLocales(String name, int user, LocaleList locales) {
    system.events.choseLocale(locales.isEmpty() ? "" : locales.get(0).toLanguageTag());
  }

  // IAccessibilityManager: it is on, as it is while UI Automator is connected.

  public long addClient() {
    return IntPair.of(AccessibilityManager.STATE_FLAG_ACCESSIBILITY_ENABLED, 0);
  }

  public List<AccessibilityServiceInfo> getEnabledAccessibilityServiceList() {
    return new ArrayList<>();
  }

  // IClipboard

  public void setPrimaryClip(ClipData data) {
    clip = Remote.copy(data, ClipData.CREATOR);
  }

  public void clearPrimaryClip() {
    clip = null;
  }

  public ClipData getPrimaryClip() {
    return Remote.copy(clip, ClipData.CREATOR);
  }

  public ClipDescription getPrimaryClipDescription() {
    return clip == null ? null : clip.getDescription();
  }

  public boolean hasPrimaryClip() {
    return clip != null;
  }

  public boolean hasClipboardText() {
    return clip != null && clip.getItemAt(0).getText() != null;
  }

  // IInputMethodManager: there is no keyboard on screen.

  public InputBindResult startInputOrWindowGainedFocus() {
    return InputBindResult.NO_IME;
  }

  public IImeTracker getImeTrackerService() {
    return null;
  }
}
