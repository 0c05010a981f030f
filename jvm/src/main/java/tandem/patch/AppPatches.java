package tandem.patch;

import android.app.ActivityThread;
import android.app.Application;
import android.database.sqlite.SQLiteConnection;
import org.robolectric.RuntimeEnvironment;
import org.robolectric.shadows.ShadowMediaPlayer;
import tandem.process.RunningProcess;

/** The start of the app's process. */
public final class AppPatches {
  /** Nothing is decoded, so every sound and film has this length. */
  private static final int MEDIA_MILLIS = 60_000;

  private AppPatches() {}

  @Patch("android.app.ApplicationLoaders#getClassLoaderWithSharedLibraries")
  public static ClassLoader appLoader() {
    return RunningProcess.current().loader();
  }

  /** The shadows find the app through Robolectric's own fields. */
  @Patch(value = "android.app.Application#attach", before = true)
  @SuppressWarnings("deprecation")
  public static void attaching(Application application) {
    RuntimeEnvironment.application = application;
    RuntimeEnvironment.setActivityThread(ActivityThread.currentActivityThread());
  }

  @Patch(value = "android.database.sqlite.SQLiteConnection#setPageSize", before = true)
  public static void opened(SQLiteConnection database) {
    RunningProcess.current().opened(database);
  }

  @Patch(value = "org.robolectric.shadows.ShadowMediaPlayer#getMediaInfo")
  public static ShadowMediaPlayer.MediaInfo anyMedia() {
    return new ShadowMediaPlayer.MediaInfo(MEDIA_MILLIS, 0);
  }

  /** These set up ART, the GPU driver, TLS and profiling, none of which a JVM has in that form. */
  @Patch({
    "android.app.ActivityThread$AndroidOs#install",
    "android.app.ActivityThread#setupGraphicsSupport",
    "android.app.ActivityThread#initZipPathValidatorCallback",
    "android.app.ActivityThread#reportSizeConfigurations",
    "android.app.ApplicationLoaders#addNative",
    "android.app.LoadedApk#registerAppInfoToArt",
    "android.net.TrafficStats#init",
    "android.os.StrictMode#setVmPolicy",
    "android.security.net.config.NetworkSecurityConfigProvider#install",
    "com.android.internal.os.BinderInternal#addGcWatcher",
  })
  public static void skip() {}

  @Patch(
      value = "com.android.org.conscrypt.TrustedCertificateStore#setDefaultUserDirectory",
      in = "android.app.ActivityThread#main")
  public static void skipInMain() {}

  @Patch(
      value = {
        "android.graphics.Typeface#setSystemFontMap",
        "dalvik.system.AppSpecializationHooks#handleCompatChangesBeforeBindingApplication",
        "android.net.Proxy#setHttpProxyConfiguration"
      },
      in = "android.app.ActivityThread#handleBindApplication")
  public static void skipWhileBinding() {}
}
