package tandem.system;

import android.content.AttributionSource;
import android.net.Uri;
import android.os.Bundle;
import android.provider.Settings;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;

/** The rows of {@code Settings}, as a phone with these settings would hold them. */
final class SettingsProvider {
  private static final Map<String, String> FIXED =
      Map.ofEntries(
          Map.entry("global/adb_enabled", "1"),
          Map.entry("global/auto_time", "1"),
          Map.entry("global/auto_time_zone", "1"),
          Map.entry("global/bluetooth_on", "0"),
          Map.entry("global/device_name", "Tandem JVM"),
          Map.entry("global/device_provisioned", "1"),
          Map.entry("global/mobile_data", "1"),
          Map.entry("secure/accessibility_enabled", "0"),
          Map.entry("secure/android_id", "7a4de3f1c09b2d65"),
          Map.entry("secure/default_input_method", "com.android.inputmethod.latin/.LatinIME"),
          Map.entry("secure/enabled_input_methods", "com.android.inputmethod.latin/.LatinIME"),
          Map.entry("secure/enabled_notification_listeners", ""),
          Map.entry("secure/user_setup_complete", "1"),
          Map.entry("system/accelerometer_rotation", "0"),
          Map.entry("system/haptic_feedback_enabled", "1"),
          Map.entry("system/screen_brightness", "102"),
          Map.entry("system/screen_brightness_mode", "0"),
          Map.entry("system/screen_off_timeout", "1800000"),
          Map.entry("system/sound_effects_enabled", "0"));

  private final SystemServer system;
  private final Map<String, String> written = new HashMap<>();

  SettingsProvider(SystemServer system) {
    this.system = system;
  }

  private static Map<String, String> rows(Phone phone) {
    Map<String, String> rows = new HashMap<>(FIXED);
    String animationScale = phone.animations() ? "1.0" : "0";
    rows.put("global/airplane_mode_on", flag(!phone.isOnline()));
    rows.put("global/always_finish_activities", flag(phone.alwaysFinish()));
    rows.put("global/animator_duration_scale", animationScale);
    rows.put("global/transition_animation_scale", animationScale);
    rows.put("global/window_animation_scale", animationScale);
    rows.put("global/low_power", flag(phone.batterySaver()));
    rows.put("global/wifi_on", flag(phone.network().equals("wifi")));
    rows.put("global/zen_mode", flag(phone.doNotDisturb()));
    rows.put("secure/location_mode", phone.location() ? "3" : "0");
    rows.put("secure/location_providers_allowed", phone.location() ? "gps,network" : "");
    rows.put("system/font_scale", Float.toString(phone.fontScale()));
    rows.put("system/user_rotation", Integer.toString(phone.rotation()));
    rows.put("system/time_12_24", phone.hourFormat().isEmpty() ? null : phone.hourFormat());
    return rows;
  }

  private static String flag(boolean on) {
    return on ? "1" : "0";
  }

  /** The methods are named like {@code GET_system} and {@code PUT_secure}. */
  public Bundle call(
      AttributionSource caller, String authority, String method, String name, Bundle arguments) {
    String table = method.substring(method.indexOf('_') + 1);
    String key = table + "/" + name;
    if (method.startsWith("LIST_")) {
      Bundle none = new Bundle();
      none.putSerializable(Settings.NameValueTable.VALUE, new HashMap<String, String>());
      return none;
    }
    if (method.startsWith("PUT_")) {
      if (!table.equals("system")) {
        system.permissions.requireAny("writing to settings", "WRITE_SECURE_SETTINGS");
      }
      written.put(key, arguments.getString(Settings.NameValueTable.VALUE));
      notify(key);
    }
    String value = written.containsKey(key) ? written.get(key) : rows(system.phone()).get(key);
    return Bundle.forPair(Settings.NameValueTable.VALUE, value);
  }

  void changed(Phone old) {
    Map<String, String> before = rows(old);
    rows(system.phone())
        .forEach(
            (key, value) -> {
              if (!Objects.equals(value, before.get(key))) {
                written.remove(key);
                notify(key);
              }
            });
  }

  private void notify(String key) {
    system.providers.notifyChange(
        new Uri[] {Uri.parse("content://settings/" + key)}, null, false, 0);
  }

  void clearData() {
    written.clear();
  }
}
