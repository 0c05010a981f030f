package org.tandem.apps;

import android.app.Activity;
import android.os.Bundle;
import java.util.Arrays;
import java.util.TreeSet;

/**
 * Logs its extras if its MIME type is one letter. It crashes on one inside a Bundle, and on one
 * whose key no analysis can read from its code.
 */
public final class Parcels extends Activity {
  @Override
  protected void onCreate(Bundle saved) {
    super.onCreate(saved);
    if (getIntent().getType() != null && getIntent().getType().length() == 1) {
      Page.note(describe(getIntent().getExtras()));
      return;
    }
    Bundle box = getIntent().getBundleExtra("box");
    if (box != null && box.getByte("size", (byte) 0) == 7) {
      throw new IllegalStateException("too large");
    }
    if (getIntent().getLongExtra(new StringBuilder("thgiew").reverse().toString(), 0) < 0) {
      throw new IllegalArgumentException("too light");
    }
  }

  @SuppressWarnings("deprecation")
  private static String describe(Object value) {
    if (!(value instanceof Bundle)) {
      String text = Arrays.deepToString(new Object[] {value});
      return value == null ? "null" : value.getClass().getSimpleName() + text;
    }
    StringBuilder all = new StringBuilder("{");
    for (String key : new TreeSet<>(((Bundle) value).keySet())) {
      all.append(describe(((Bundle) value).get(key))).append(';');
    }
    return all + "}";
  }
}
