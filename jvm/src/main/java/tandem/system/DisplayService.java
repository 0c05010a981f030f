package tandem.system;

import android.content.res.Configuration;
import android.graphics.Rect;
import android.hardware.OverlayProperties;
import android.hardware.display.DisplayManagerGlobal;
import android.hardware.display.IDisplayManagerCallback;
import android.os.IBinder;
import android.view.Display;
import android.view.DisplayInfo;
import android.view.IWindowSession;
import android.view.InsetsState;
import java.util.List;

/** The one display, for {@code IDisplayManager} and {@code IWindowManager}. */
final class DisplayService {
  private static final float REFRESH_RATE = 60;

  private final SystemServer system;
  private IDisplayManagerCallback callback;

  DisplayService(SystemServer system) {
    this.system = system;
  }

  public DisplayInfo getDisplayInfo(int id) {
    if (id != Display.DEFAULT_DISPLAY) {
      return null;
    }
    Configuration config = system.lifecycle.configuration();
    Phone phone = system.phone();
    Rect whole = config.windowConfiguration.getMaxBounds();
    Rect usable = config.windowConfiguration.getAppBounds();
    DisplayInfo info = new DisplayInfo();
    info.name = "Built-in Screen";
    info.uniqueId = "local:0";
    info.type = Display.TYPE_INTERNAL;
    info.state = Display.STATE_ON;
    info.rotation = config.windowConfiguration.getRotation();
    info.logicalWidth = whole.width();
    info.logicalHeight = whole.height();
    info.appWidth = usable.width();
    info.appHeight = usable.height();
    info.smallestNominalAppWidth = phone.width();
    info.smallestNominalAppHeight = phone.width();
    info.largestNominalAppWidth = phone.height();
    info.largestNominalAppHeight = phone.height();
    info.logicalDensityDpi = config.densityDpi;
    info.physicalXDpi = config.densityDpi;
    info.physicalYDpi = config.densityDpi;
    info.renderFrameRate = REFRESH_RATE;
    info.supportedModes =
        new Display.Mode[] {new Display.Mode(0, phone.width(), phone.height(), REFRESH_RATE)};
    return info;
  }

  public List<DisplayInfo> getPossibleDisplayInfo(int id) {
    return List.of(getDisplayInfo(Display.DEFAULT_DISPLAY));
  }

  public int[] getDisplayIds() {
    return new int[] {Display.DEFAULT_DISPLAY};
  }

  public void registerCallbackWithEventMask(IDisplayManagerCallback client) {
    callback = client;
  }

  public OverlayProperties getOverlaySupport() {
    return null;
  }

  void changed() {
    IDisplayManagerCallback client = callback;
    if (client != null) {
      Remote.call(
          () ->
              client.onDisplayEvent(
                  Display.DEFAULT_DISPLAY, DisplayManagerGlobal.EVENT_DISPLAY_CHANGED));
    }
  }

  void processEnded() {
    callback = null;
  }

  public IWindowSession openSession() {
    return system.binders.serve(IWindowSession.class, system.windows);
  }

  public float getCurrentAnimatorScale() {
    return system.phone().animations() ? 1 : 0;
  }

  public boolean isInTouchMode() {
    return true;
  }

  public boolean hasNavigationBar() {
    return true;
  }

  public int getDefaultDisplayRotation() {
    return system.lifecycle.configuration().windowConfiguration.getRotation();
  }

  public boolean getWindowInsets(int display, IBinder token, InsetsState insets) {
    insets.set(Configurations.insets(system.lifecycle.configuration()));
    return false;
  }

  public Configuration attachWindowContextToDisplayArea() {
    return system.lifecycle.configuration();
  }

  public Configuration attachToDisplayContent() {
    return system.lifecycle.configuration();
  }
}
