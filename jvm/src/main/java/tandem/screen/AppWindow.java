package tandem.screen;

import static android.view.WindowManager.LayoutParams.FLAG_NOT_FOCUSABLE;
import static android.view.WindowManager.LayoutParams.FLAG_NOT_TOUCHABLE;
import static android.view.WindowManager.LayoutParams.FLAG_NOT_TOUCH_MODAL;

import android.graphics.Rect;
import android.view.IWindow;
import android.view.ViewRootImpl;
import android.view.WindowInsetsController;
import android.view.WindowManager;
import java.lang.ref.WeakReference;
import org.robolectric.util.ReflectionHelpers;

/** One of the app's windows, as the window manager knows it. */
public final class AppWindow {
  public final ViewRootImpl root;
  public final WindowManager.LayoutParams attributes = new WindowManager.LayoutParams();

  /** On the display. */
  public final Rect frame = new Rect();

  public AppWindow(IWindow client, WindowManager.LayoutParams given) {
    root = ReflectionHelpers.<WeakReference<ViewRootImpl>>getField(client, "mViewAncestor").get();
    attributes.copyFrom(given);
  }

  /** Whether the status bar's icons must be dark to be seen on it. */
  public boolean hasLightStatusBar() {
    return (attributes.insetsFlags.appearance & WindowInsetsController.APPEARANCE_LIGHT_STATUS_BARS)
        != 0;
  }

  boolean isTouchable() {
    return (attributes.flags & FLAG_NOT_TOUCHABLE) == 0;
  }

  /** Whether it takes the touches outside its frame too. */
  boolean isModal() {
    return isTouchable() && (attributes.flags & (FLAG_NOT_FOCUSABLE | FLAG_NOT_TOUCH_MODAL)) == 0;
  }
}
