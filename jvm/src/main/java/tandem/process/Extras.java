package tandem.process;

import android.content.ComponentName;
import android.content.Intent;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.WeakHashMap;
import org.json.JSONArray;

/** Notes which extras the app's code asks of the Intents that the shell has sent it. */
public final class Extras {
  private static final int MOST = 5000;
  private static final int LONGEST_KEY = 500;

  /** For each Bundle that came out of such an Intent: the activity, and the keys on the way. */
  private static final Map<Object, List<String>> places = new WeakHashMap<>();

  /** The place of what the call in hand returns. */
  private static final ThreadLocal<List<String>> returning = new ThreadLocal<>();

  private static final Set<String> seen = new HashSet<>();
  private static final List<String> fresh = new ArrayList<>();

  private static ComponentName started;

  private Extras() {}

  /** The app gets only copies of the Intent, so they are known by the activity that they name. */
  public static synchronized void expect(Intent sent) {
    started = sent.getComponent();
  }

  /** Called before a getter of an Intent or a Bundle. {@code key} is null for getExtras. */
  public static synchronized void asking(Object holder, String key, String getter) {
    List<String> place = holder instanceof Intent intent ? placeOf(intent) : places.get(holder);
    if (place != null && key != null && key.length() <= LONGEST_KEY) {
      place = new ArrayList<>(place);
      place.add(key);
      String line = new JSONArray(List.of(getter, new JSONArray(place))).toString();
      if (seen.size() < MOST && seen.add(line)) {
        fresh.add(line);
      }
    }
    returning.set(place);
  }

  /** Called after such a getter, if it gives a Bundle. */
  public static synchronized void given(Object bundle) {
    if (bundle != null && returning.get() != null) {
      places.put(bundle, returning.get());
    }
  }

  /** Null also for an Intent that the app has passed on to another activity. */
  private static List<String> placeOf(Intent intent) {
    boolean isSent = started != null && started.equals(intent.getComponent());
    return isSent ? List.of(started.getClassName()) : null;
  }

  public static synchronized void forget() {
    seen.clear();
    fresh.clear();
  }

  /** Each as {@code ["getInt", ["ACTIVITY", "BUNDLE", "KEY"]]}, and only once. */
  public static synchronized List<String> take() {
    List<String> taken = List.copyOf(fresh);
    fresh.clear();
    return taken;
  }
}
