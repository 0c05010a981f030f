package tandem.screen;

import android.os.SystemClock;
import android.view.InputDevice;
import android.view.KeyCharacterMap;
import android.view.KeyEvent;
import android.view.MotionEvent;
import android.view.View;
import android.view.WindowManager;
import android.view.inputmethod.EditorInfo;
import android.view.inputmethod.InputConnection;
import android.widget.EditText;
import java.util.List;

/** Touches, keys and typing, through the windows' own dispatch. It runs on the main thread. */
public final class Input {
  /** The window that took the finger going down keeps the whole gesture. */
  private AppWindow touched;

  private long downAt;

  public void touch(List<AppWindow> backToFront, int action, float x, float y) {
    if (action == MotionEvent.ACTION_DOWN) {
      downAt = SystemClock.uptimeMillis();
      touched = null;
      for (int i = backToFront.size() - 1; i >= 0 && touched == null; i--) {
        AppWindow window = backToFront.get(i);
        if (window.isModal() || (window.isTouchable() && window.frame.contains((int) x, (int) y))) {
          touched = window;
        } else if ((window.attributes.flags & WindowManager.LayoutParams.FLAG_WATCH_OUTSIDE_TOUCH)
            != 0) {
          send(window, MotionEvent.ACTION_OUTSIDE, x, y);
        }
      }
    }
    if (touched != null) {
      send(touched, action, x, y);
    }
    if (action == MotionEvent.ACTION_UP) {
      touched = null;
    }
  }

  private void send(AppWindow window, int action, float x, float y) {
    MotionEvent.PointerProperties finger = new MotionEvent.PointerProperties();
    finger.id = 0;
    finger.toolType = MotionEvent.TOOL_TYPE_FINGER;
    MotionEvent.PointerCoords place = new MotionEvent.PointerCoords();
    place.x = x;
    place.y = y;
    place.pressure = 1;
    place.size = 1;
    MotionEvent event =
        MotionEvent.obtain(
            downAt,
            SystemClock.uptimeMillis(),
            action,
            1,
            new MotionEvent.PointerProperties[] {finger},
            new MotionEvent.PointerCoords[] {place},
            0,
            0,
            1,
            1,
            0,
            0,
            InputDevice.SOURCE_TOUCHSCREEN,
            0);
    event.offsetLocation(-window.frame.left, -window.frame.top);
    window.root.dispatchInputEvent(event);
  }

  public static void key(AppWindow focused, int action, int code) {
    long now = SystemClock.uptimeMillis();
    focused.root.dispatchInputEvent(
        new KeyEvent(
            now,
            now,
            action,
            code,
            0,
            0,
            KeyCharacterMap.VIRTUAL_KEYBOARD,
            0,
            0,
            InputDevice.SOURCE_KEYBOARD));
  }

  /**
   * Types as a keyboard app would, after the field's text or in its place. False if none has focus.
   */
  public static boolean type(AppWindow focused, String text, boolean replace) {
    View view = focused.root.getView() == null ? null : focused.root.getView().findFocus();
    InputConnection connection =
        view == null ? null : view.onCreateInputConnection(new EditorInfo());
    if (connection == null) {
      return false;
    }
    connection.beginBatchEdit();
    if (replace && view instanceof EditText field) {
      field.selectAll();
    } else if (replace) {
      connection.performContextMenuAction(android.R.id.selectAll);
    }
    connection.commitText(text, 1);
    connection.endBatchEdit();
    return true;
  }
}
