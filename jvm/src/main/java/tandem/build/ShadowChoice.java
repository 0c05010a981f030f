package tandem.build;

import java.util.List;
import java.util.Set;

/**
 * Which of Robolectric's shadows are used. Most of them imitate what Android's own code does, and
 * differ from it just where an app's bugs are. Those are left out, and system services answer the
 * real code instead.
 */
public final class ShadowChoice {
  /** Their shadows stand for native code, and do what it does. */
  private static final List<String> NATIVE_PACKAGES =
      List.of(
          "android.content.res.",
          "android.graphics.",
          "android.system.",
          "com.android.i18n.",
          "dalvik.",
          "libcore.");

  private static final Set<String> NATIVE_CLASSES =
      Set.of(
          "android.animation.PropertyValuesHolder",
          "android.database.CursorWindow",
          "android.database.sqlite.SQLiteConnection",
          "android.os.FileUtils",
          "android.os.Parcel",
          "android.os.ParcelFileDescriptor",
          "android.os.SharedMemory",
          "android.text.AndroidBidi",
          "android.text.Hyphenator",
          "android.util.PathParser",
          "android.view.KeyCharacterMap",
          "android.view.KeyEvent",
          "android.view.MotionEvent",
          "android.view.VelocityTracker",
          "com.android.internal.util.VirtualRefBasePtr");

  /** In those packages, these shadows only keep records for tests. */
  private static final Set<String> UNSHADOWED =
      Set.of(
          "android.content.res.Resources",
          "android.content.res.ResourcesImpl",
          "android.graphics.drawable.BitmapDrawable",
          "android.graphics.drawable.Drawable",
          "android.graphics.drawable.GradientDrawable",
          "android.graphics.drawable.Icon",
          "android.graphics.drawable.PaintDrawable",
          "android.graphics.drawable.StateListDrawable",
          "android.webkit.WebView",
          "dalvik.system.CloseGuard");

  /** Hardware, and services of other processes. Shadows imitate them, more or less. */
  private static final List<String> IMITATED =
      List.of(
          "android.accounts.",
          "android.app.DownloadManager",
          "android.app.WallpaperManager",
          "android.bluetooth.",
          "android.hardware.Camera",
          "android.hardware.Sensor",
          "android.hardware.camera2.",
          "android.hardware.usb.",
          "android.media.",
          "android.net.wifi.",
          "android.opengl.",
          "android.renderscript.",
          "android.speech.",
          "android.telephony.",
          "android.webkit.");

  private ShadowChoice() {}

  public static boolean isShadowed(String className) {
    String outer = className.replaceFirst("\\$.*", "");
    return !UNSHADOWED.contains(outer)
        && (NATIVE_CLASSES.contains(outer)
            || NATIVE_PACKAGES.stream().anyMatch(className::startsWith)
            || isImitated(className));
  }

  /** Whether a failure in this class, or a null from it, may be the imitation's doing. */
  public static boolean isImitated(String className) {
    return className.startsWith("android.") && IMITATED.stream().anyMatch(className::startsWith);
  }
}
