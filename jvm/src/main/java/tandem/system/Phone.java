package tandem.system;

import java.util.HashSet;
import java.util.Set;
import org.json.JSONArray;
import org.json.JSONException;
import org.json.JSONObject;

/**
 * The device's settings, as the simulator last gave them.
 *
 * @param appLocale the app's own language tag, or empty
 * @param rotation the quarter turns that the lock or the sensor asks for
 * @param hourFormat "12", "24", or empty to follow the locale
 * @param network "none", "mobile" or "wifi"
 * @param granted the runtime permissions that the app holds
 * @param explainable those that the user has refused, and may be asked for again
 */
public record Phone(
    int width,
    int height,
    int density,
    int rotation,
    boolean split,
    String locale,
    String appLocale,
    boolean night,
    float fontScale,
    String timeZone,
    String hourFormat,
    String network,
    boolean location,
    boolean doNotDisturb,
    boolean batterySaver,
    boolean exemptFromDoze,
    boolean animations,
    boolean alwaysFinish,
    Set<String> granted,
    Set<String> explainable) {

  public static Phone from(JSONObject json) throws JSONException {
    return new Phone(
        json.getInt("width"),
        json.getInt("height"),
        json.getInt("density"),
        json.getInt("rotation"),
        json.getBoolean("split"),
        json.getString("locale"),
        json.getString("app_locale"),
        json.getBoolean("night"),
        (float) json.getDouble("font_scale"),
        json.getString("time_zone"),
        json.getString("hour_format"),
        json.getString("network"),
        json.getBoolean("location"),
        json.getBoolean("do_not_disturb"),
        json.getBoolean("battery_saver"),
        json.getBoolean("exempt_from_doze"),
        json.getBoolean("animations"),
        json.getBoolean("always_finish"),
        strings(json.getJSONArray("granted")),
        strings(json.getJSONArray("explainable")));
  }

  public boolean isOnline() {
    return !network.equals("none");
  }

  private static Set<String> strings(JSONArray array) throws JSONException {
    Set<String> strings = new HashSet<>();
    for (int i = 0; i < array.length(); i++) {
      strings.add(array.getString(i));
    }
    return strings;
  }
}
