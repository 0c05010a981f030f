package tandem.system;

import android.app.WindowConfiguration;
import android.content.pm.ActivityInfo;
import android.content.res.Configuration;
import android.graphics.Rect;
import android.os.LocaleList;
import android.view.InsetsSource;
import android.view.InsetsState;
import android.view.WindowInsets;

/** Works out the app's configuration and window bounds from the phone's settings. */
public final class Configurations {
  /** The simulator draws its bars at these sizes. */
  private static final int STATUS_BAR_DP = 24;

  private static final int NAVIGATION_BAR_DP = 16;
  private static final int HALF_DIVIDER_PIXELS = 10;

  private Configurations() {}

  /** The display's quarter turns while an activity that asks for {@code orientation} is on top. */
  static int rotation(Phone phone, int orientation, int current) {
    if (phone.split()) {
      return phone.rotation();
    } else if (ActivityInfo.isFixedOrientationLandscape(orientation)) {
      return 1;
    } else if (ActivityInfo.isFixedOrientationPortrait(orientation)
        || orientation == ActivityInfo.SCREEN_ORIENTATION_NOSENSOR) {
      return 0;
    }
    return orientation == ActivityInfo.SCREEN_ORIENTATION_LOCKED ? current : phone.rotation();
  }

  public static Configuration of(Phone phone, int rotation) {
    boolean isTurned = rotation % 2 == 1;
    Rect display =
        new Rect(
            0,
            0,
            isTurned ? phone.height() : phone.width(),
            isTurned ? phone.width() : phone.height());
    Rect bounds = new Rect(display);
    if (phone.split() && isTurned) {
      bounds.right = display.right / 2 - HALF_DIVIDER_PIXELS;
    } else if (phone.split()) {
      bounds.bottom = display.bottom / 2 - HALF_DIVIDER_PIXELS;
    }
    int density = phone.density();
    Rect usable = new Rect(bounds);
    usable.bottom = Math.min(bounds.bottom, display.bottom - pixels(NAVIGATION_BAR_DP, density));

    Configuration config = new Configuration();
    WindowConfiguration window = config.windowConfiguration;
    window.setBounds(bounds);
    window.setMaxBounds(display);
    window.setAppBounds(usable);
    window.setRotation(rotation);
    window.setDisplayRotation(rotation);
    window.setWindowingMode(
        phone.split()
            ? WindowConfiguration.WINDOWING_MODE_MULTI_WINDOW
            : WindowConfiguration.WINDOWING_MODE_FULLSCREEN);
    window.setActivityType(WindowConfiguration.ACTIVITY_TYPE_STANDARD);

    config.densityDpi = density;
    config.screenWidthDp = dp(usable.width(), density);
    config.screenHeightDp = dp(usable.height(), density) - STATUS_BAR_DP;
    config.smallestScreenWidthDp = dp(Math.min(bounds.width(), bounds.height()), density);
    config.compatScreenWidthDp = config.screenWidthDp;
    config.compatScreenHeightDp = config.screenHeightDp;
    config.compatSmallestScreenWidthDp = config.smallestScreenWidthDp;
    config.orientation =
        config.screenWidthDp > config.screenHeightDp
            ? Configuration.ORIENTATION_LANDSCAPE
            : Configuration.ORIENTATION_PORTRAIT;
    config.screenLayout =
        Configuration.SCREENLAYOUT_ROUND_NO
            | Configuration.reduceScreenLayout(
                Configuration.resetScreenLayout(0),
                dp(Math.max(bounds.width(), bounds.height()), density),
                config.smallestScreenWidthDp);
    boolean hasOwn = !phone.appLocale().isEmpty() && !phone.appLocale().equals(phone.locale());
    config.setLocales(
        LocaleList.forLanguageTags((hasOwn ? phone.appLocale() + "," : "") + phone.locale()));
    config.fontScale = phone.fontScale();
    config.fontWeightAdjustment = 0;
    config.uiMode =
        Configuration.UI_MODE_TYPE_NORMAL
            | (phone.night() ? Configuration.UI_MODE_NIGHT_YES : Configuration.UI_MODE_NIGHT_NO);
    config.touchscreen = Configuration.TOUCHSCREEN_FINGER;
    config.keyboard = Configuration.KEYBOARD_NOKEYS;
    config.keyboardHidden = Configuration.KEYBOARDHIDDEN_NO;
    config.hardKeyboardHidden = Configuration.HARDKEYBOARDHIDDEN_YES;
    config.navigation = Configuration.NAVIGATION_NONAV;
    config.navigationHidden = Configuration.NAVIGATIONHIDDEN_YES;
    return config;
  }

  /** The status bar and the navigation bar. */
  public static InsetsState insets(Configuration config) {
    Rect display = config.windowConfiguration.getMaxBounds();
    int top = pixels(STATUS_BAR_DP, config.densityDpi);
    int bottom = display.bottom - pixels(NAVIGATION_BAR_DP, config.densityDpi);
    InsetsState state = new InsetsState();
    state.setDisplayFrame(display);
    state.addSource(bar(WindowInsets.Type.statusBars(), new Rect(0, 0, display.right, top)));
    state.addSource(
        bar(
            WindowInsets.Type.navigationBars(),
            new Rect(0, bottom, display.right, display.bottom)));
    return state;
  }

  private static InsetsSource bar(int type, Rect frame) {
    return new InsetsSource(InsetsSource.createId(null, 0, type), type)
        .setFrame(frame)
        .setVisible(true);
  }

  private static int pixels(int dp, int density) {
    return dp * density / 160;
  }

  private static int dp(int pixels, int density) {
    return Math.round(pixels * 160f / density);
  }
}
