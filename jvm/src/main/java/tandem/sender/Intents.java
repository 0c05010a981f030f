package tandem.sender;

import android.content.ComponentName;
import android.content.Intent;
import android.net.Uri;
import android.os.Bundle;
import android.os.ParcelUuid;
import android.os.Parcelable;
import java.io.Serializable;
import java.lang.reflect.Array;
import java.math.BigDecimal;
import java.util.ArrayList;
import org.json.JSONArray;
import org.json.JSONException;
import org.json.JSONObject;

/**
 * Builds an Intent from its description. This package runs on phones too, so it keeps to Java 7.
 */
public final class Intents {
  private Intents() {}

  public static Intent from(JSONObject json) throws JSONException {
    Intent intent = new Intent(text(json, "action"));
    String data = text(json, "data");
    intent.setDataAndType(data == null ? null : Uri.parse(data), text(json, "mime_type"));
    String app = json.getString("package");
    String activity = text(json, "activity");
    if (activity == null) {
      intent.setPackage(app);
    } else {
      intent.setClassName(app, activity.startsWith(".") ? app + activity : activity);
    }
    JSONArray categories = json.optJSONArray("categories");
    for (int i = 0; categories != null && i < categories.length(); i++) {
      intent.addCategory(categories.getString(i));
    }
    if (!json.isNull("extras")) {
      intent.putExtras(bundle(json.getJSONArray("extras")));
    }
    return intent;
  }

  private static String text(JSONObject json, String name) throws JSONException {
    return json.isNull(name) ? null : json.getString(name);
  }

  private static Bundle bundle(JSONArray extras) throws JSONException {
    Bundle bundle = new Bundle();
    for (int i = 0; i < extras.length(); i++) {
      JSONObject extra = extras.getJSONObject(i);
      String key = extra.getString("key");
      Object value =
          extra.isNull("value") ? null : value(extra.getString("type"), extra.get("value"));
      // A Parcel writes each value by its class, whichever method has put it in the Bundle.
      if (value instanceof Parcelable) {
        bundle.putParcelable(key, (Parcelable) value);
      } else {
        bundle.putSerializable(key, (Serializable) value);
      }
    }
    return bundle;
  }

  /** {@code type} is a Java type, or one followed by "[]" or by " list". */
  private static Object value(String type, Object json) throws JSONException {
    if (!(json instanceof JSONArray)) {
      return single(type, json.toString());
    }
    JSONArray items = (JSONArray) json;
    if (type.equals("Bundle")) {
      return bundle(items);
    }
    String element = type.replaceFirst("\\[\\]| list", "");
    ArrayList<Object> values = new ArrayList<>();
    for (int i = 0; i < items.length(); i++) {
      values.add(items.isNull(i) ? null : single(element, items.getString(i)));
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
    switch (type) {
      case "boolean":
        return Boolean.valueOf(text);
      case "byte":
        return Byte.valueOf(text);
      case "short":
        return Short.valueOf(text);
      case "char":
        return Character.valueOf((char) Integer.parseInt(text));
      case "int":
        return Integer.valueOf(text);
      case "long":
        // The simulator's shell keeps numbers as doubles, which round the largest long up.
        return new BigDecimal(text).min(BigDecimal.valueOf(Long.MAX_VALUE)).longValue();
      case "float":
        return Float.valueOf(text);
      case "double":
        return Double.valueOf(text);
      case "Uri":
        return Uri.parse(text);
      case "ComponentName":
        return ComponentName.unflattenFromString(text);
      case "ParcelUuid":
        return ParcelUuid.fromString(text);
      default:
        return text;
    }
  }

  private static Class<?> elementClass(String type) {
    Class<?>[] primitives = {
      boolean.class, byte.class, short.class, char.class,
      int.class, long.class, float.class, double.class
    };
    for (Class<?> primitive : primitives) {
      if (primitive.getName().equals(type)) {
        return primitive;
      }
    }
    return type.equals("String") ? String.class : Parcelable.class;
  }
}
