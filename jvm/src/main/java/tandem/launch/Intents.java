package tandem.launch;

import android.content.ComponentName;
import android.content.Intent;
import android.net.Uri;
import android.os.Parcelable;
import java.io.Serializable;
import java.lang.reflect.Array;
import java.util.ArrayList;
import org.json.JSONArray;
import org.json.JSONException;
import org.json.JSONObject;

/** Builds the intent that {@code am start} was given. */
final class Intents {
  private Intents() {}

  static Intent from(JSONObject json) throws JSONException {
    Intent intent = new Intent(text(json, "action")).setFlags(json.optInt("flags"));
    String data = text(json, "data");
    intent.setDataAndType(data == null ? null : Uri.parse(data), text(json, "mime_type"));
    if (json.isNull("activity")) {
      intent.setPackage(json.getString("package"));
    } else {
      intent.setComponent(
          ComponentName.createRelative(json.getString("package"), json.getString("activity")));
    }
    JSONArray categories = json.getJSONArray("categories");
    for (int i = 0; i < categories.length(); i++) {
      intent.addCategory(categories.getString(i));
    }
    JSONArray extras = json.getJSONArray("extras");
    for (int i = 0; i < extras.length(); i++) {
      JSONObject extra = extras.getJSONObject(i);
      Object value =
          extra.isNull("value") ? null : value(extra.getString("type"), extra.get("value"));
      if (value instanceof Parcelable parcelable) {
        intent.putExtra(extra.getString("key"), parcelable);
      } else {
        intent.putExtra(extra.getString("key"), (Serializable) value);
      }
    }
    return intent;
  }

  private static String text(JSONObject json, String name) throws JSONException {
    return json.isNull(name) ? null : json.getString(name);
  }

  /** {@code type} is a Java type, or one followed by "[]" or by " list". */
  private static Object value(String type, Object json) throws JSONException {
    if (!(json instanceof JSONArray items)) {
      return single(type, json.toString());
    }
    String element = type.replaceFirst("\\[]| list", "");
    ArrayList<Object> values = new ArrayList<>();
    for (int i = 0; i < items.length(); i++) {
      values.add(single(element, items.getString(i)));
    }
    if (!type.endsWith("[]")) {
      return values;
    }
    Object array = Array.newInstance(elementClass(element), values.size());
    for (int i = 0; i < values.size(); i++) {
      Array.set(array, i, values.get(i));
    }
    return array;
  }

  private static Object single(String type, String text) {
    return switch (type) {
      case "boolean" -> Boolean.valueOf(text);
      case "int" -> Integer.valueOf((int) Double.parseDouble(text));
      case "long" -> Long.valueOf((long) Double.parseDouble(text));
      case "float" -> Float.valueOf(text);
      case "double" -> Double.valueOf(text);
      case "Uri" -> Uri.parse(text);
      case "ComponentName" -> ComponentName.unflattenFromString(text);
      default -> text;
    };
  }

  private static Class<?> elementClass(String type) {
    return switch (type) {
      case "int" -> int.class;
      case "long" -> long.class;
      case "float" -> float.class;
      case "double" -> double.class;
      default -> String.class;
    };
  }
}
