package tandem.system;

import android.app.ITransientNotification;
import android.app.NotificationChannel;
import android.app.NotificationManager;
import android.content.pm.ParceledListSlice;
import android.os.Build;
import android.os.IBinder;
import android.provider.Settings;
import android.view.View;
import android.view.ViewGroup;
import android.widget.TextView;
import java.lang.ref.WeakReference;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.Map;
import org.robolectric.util.ReflectionHelpers;

/** Toasts, which the simulator draws, and notification channels. Notifications show nowhere. */
final class NotificationService {
  private final SystemServer system;
  private final Map<String, NotificationChannel> channels = new LinkedHashMap<>();

  NotificationService(SystemServer system) {
    this.system = system;
  }

  public void enqueueTextToast(String name, IBinder token, CharSequence text) {
    system.events.toast(text);
  }

  /** An app for Android 10 or earlier makes the toast's view itself. */
  public void enqueueToast(String name, IBinder token, ITransientNotification toast) {
    system.events.toast(
        textOf(ReflectionHelpers.<WeakReference<View>>getField(toast, "mNextView").get()).strip());
  }

  private static String textOf(View view) {
    StringBuilder text =
        new StringBuilder(view instanceof TextView label ? label.getText() + " " : "");
    for (int i = 0; view instanceof ViewGroup group && i < group.getChildCount(); i++) {
      text.append(textOf(group.getChildAt(i)));
    }
    return text.toString();
  }

  public boolean areNotificationsEnabled() {
    return system.app.targetApi() < Build.VERSION_CODES.TIRAMISU
        || system.permissions.holds("android.permission.POST_NOTIFICATIONS");
  }

  public void createNotificationChannels(
      String name, ParceledListSlice<NotificationChannel> created) {
    created
        .getList()
        .forEach(
            it -> channels.putIfAbsent(it.getId(), Remote.copy(it, NotificationChannel.CREATOR)));
  }

  public NotificationChannel getNotificationChannel(
      String caller, int user, String name, String id) {
    return channels.get(id);
  }

  public ParceledListSlice<NotificationChannel> getNotificationChannels() {
    return new ParceledListSlice<>(new ArrayList<>(channels.values()));
  }

  public void deleteNotificationChannel(String name, String id) {
    channels.remove(id);
  }

  public int getZenMode() {
    return system.phone().doNotDisturb() ? Settings.Global.ZEN_MODE_IMPORTANT_INTERRUPTIONS : 0;
  }

  public NotificationManager.Policy getNotificationPolicy() {
    return new NotificationManager.Policy(0, 0, 0);
  }

  void clearData() {
    channels.clear();
  }
}
