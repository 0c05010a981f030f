package tandem.patch;

import android.graphics.Canvas;
import android.graphics.Picture;
import android.graphics.Rect;
import android.graphics.animation.RenderNodeAnimator;
import android.graphics.drawable.AnimatedVectorDrawable;
import android.os.Handler;
import android.os.Looper;
import android.view.View;
import android.view.ViewRootImpl;
import org.robolectric.util.ReflectionHelpers;

/** Drawing, with no GPU, render thread or compositor. */
public final class ViewPatches {
  private ViewPatches() {}

  @Patch(value = "android.view.Surface#isValid", in = "android.view.ViewRootImpl#draw")
  public static boolean hasSurface() {
    return true;
  }

  /**
   * Scrolling and view animations advance only as views draw, so each frame is drawn. It is only
   * recorded, since pixels are needed just for screenshots.
   */
  @Patch("android.view.ViewRootImpl#drawSoftware")
  public static boolean drawFrame(ViewRootImpl root) {
    Rect dirty = ReflectionHelpers.getField(root, "mDirty");
    View view = root.getView();
    Picture picture = new Picture();
    Canvas canvas = picture.beginRecording(view.getWidth(), view.getHeight());
    canvas.clipRect(dirty);
    dirty.setEmpty();
    ReflectionHelpers.setField(root, "mIsAnimating", false);
    try {
      view.draw(canvas);
    } finally {
      picture.close();
    }
    return true;
  }

  @Patch({
    "android.view.View#addFrameMetricsListener",
    "android.view.View#removeFrameMetricsListener",
    "android.view.ViewRootImpl#createSyncIfNeeded",
    "android.view.ViewRootImpl#enableHardwareAcceleration",
    "android.view.SurfaceControl#setTransformHint",
    "android.view.SurfaceView#updateSurface",
    "android.widget.Magnifier#show",
    "android.graphics.drawable.RippleDrawable#startPatternedAnimation",
    "android.graphics.drawable.RippleDrawable#enterPatternedBackgroundAnimation",
    "android.graphics.Canvas#drawRenderNode",
    "android.graphics.HardwareRenderer#preload",
    "android.graphics.HardwareRenderer#setContextForInit",
    "android.graphics.HardwareRenderer#setDebuggingEnabled",
    "android.graphics.HardwareRenderer#setPackageName",
    "android.graphics.HardwareRenderer#trimMemory",
    "android.graphics.HardwareRenderer#trimCaches"
  })
  public static void skip() {}

  @Patch(value = "android.graphics.drawable.AnimatedVectorDrawable#start", before = true)
  public static void animateOnMainThread(AnimatedVectorDrawable drawable) {
    drawable.forceAnimationOnUI();
  }

  /** The render thread would run this animation, and say when it is over. */
  @Patch("android.graphics.animation.RenderNodeAnimator#moveToRunningState")
  public static void finishAtOnce(RenderNodeAnimator animator) {
    int running = ReflectionHelpers.getStaticField(RenderNodeAnimator.class, "STATE_RUNNING");
    ReflectionHelpers.setField(animator, "mState", running);
    ReflectionHelpers.callInstanceMethod(animator, "notifyStartListeners");
    new Handler(Looper.myLooper())
        .post(() -> ReflectionHelpers.callInstanceMethod(animator, "onFinished"));
  }
}
