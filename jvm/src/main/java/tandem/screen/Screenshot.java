package tandem.screen;

import android.graphics.Bitmap;
import android.graphics.Canvas;
import android.graphics.Color;
import android.graphics.Rect;
import android.view.WindowManager;
import java.nio.ByteBuffer;
import java.util.List;

/** Draws the app's windows over each other, as the compositor would. */
public final class Screenshot {
  private static final boolean IS_BLUE_FIRST = isBlueFirst();

  private Bitmap bitmap;
  private ByteBuffer pixels;

  /** Skia keeps pixels in the host's order, which is not Android's on every host. */
  private static boolean isBlueFirst() {
    ByteBuffer pixel = ByteBuffer.allocate(4);
    Bitmap.createBitmap(new int[] {Color.BLUE}, 1, 1, Bitmap.Config.ARGB_8888)
        .copyPixelsToBuffer(pixel);
    return pixel.get(0) != 0;
  }

  /** Gives RGBA bytes, row by row, which are valid until the next call. Runs on the main thread. */
  public ByteBuffer take(List<AppWindow> backToFront, int width, int height) {
    if (bitmap == null || bitmap.getWidth() * bitmap.getHeight() != width * height) {
      bitmap = Bitmap.createBitmap(width, height, Bitmap.Config.ARGB_8888);
      pixels = ByteBuffer.allocate(bitmap.getByteCount());
    }
    bitmap.reconfigure(width, height, Bitmap.Config.ARGB_8888);
    bitmap.setDensity(Bitmap.DENSITY_NONE);
    bitmap.eraseColor(Color.BLACK);
    Canvas canvas = new Canvas(bitmap);
    for (AppWindow window : backToFront) {
      if ((window.attributes.flags & WindowManager.LayoutParams.FLAG_DIM_BEHIND) != 0) {
        canvas.drawColor(Color.argb(window.attributes.dimAmount, 0, 0, 0));
      }
      Rect frame = window.frame;
      int saved = canvas.save();
      canvas.clipRect(frame);
      canvas.translate(frame.left, frame.top);
      if (window.root.getView() != null) {
        window.root.getView().draw(canvas);
      }
      canvas.restoreToCount(saved);
    }
    pixels.clear();
    bitmap.copyPixelsToBuffer(pixels);
    byte[] bytes = pixels.array();
    for (int i = 0; IS_BLUE_FIRST && i < bytes.length; i += 4) {
      byte blue = bytes[i];
      bytes[i] = bytes[i + 2];
      bytes[i + 2] = blue;
    }
    return pixels;
  }
}
