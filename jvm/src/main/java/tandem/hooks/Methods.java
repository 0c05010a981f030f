package tandem.hooks;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;

/**
 * Notes which of the app's methods are entered. Each is named as {@code org/example/Main.run(I)V}.
 *
 * <p>JaCoCo would miss a method that throws before its first probe, and would add members that an
 * app's reflection sees.
 */
public final class Methods {
  private static final int MOST = 1 << 20;
  private static final int MOST_IN_A_REPLY = 20_000;

  /** By number: whether the method must call {@link #entered}. The last stands for all beyond. */
  public static final boolean[] wanted = new boolean[MOST + 1];

  private static final Map<String, Integer> numbers = new HashMap<>();
  private static final List<String> names = new ArrayList<>();
  private static final List<String> fresh = new ArrayList<>();
  private static Set<String> watched = Set.of();
  private static Consumer<String> watcher;

  private Methods() {}

  public static synchronized int number(String name) {
    if (!numbers.containsKey(name) && names.size() < MOST) {
      wanted[names.size()] = watcher != null;
      numbers.put(name, names.size());
      names.add(name);
    }
    return numbers.getOrDefault(name, MOST);
  }

  /** Starts afresh. {@code onWatched} is told of every call of a method in {@code toWatch}. */
  public static synchronized void trace(Set<String> toWatch, Consumer<String> onWatched) {
    watched = toWatch;
    watcher = onWatched;
    fresh.clear();
    Arrays.fill(wanted, 0, names.size(), true);
  }

  public static synchronized void entered(int number) {
    String name = names.get(number);
    wanted[number] = watched.contains(name);
    if (wanted[number]) {
      watcher.accept(name);
    }
    if (!wanted[number] || !fresh.contains(name)) {
      fresh.add(name);
    }
  }

  /** Methods that have been entered. Only a watched one is given again. */
  public static synchronized List<String> take() {
    List<String> first = fresh.subList(0, Math.min(fresh.size(), MOST_IN_A_REPLY));
    List<String> taken = List.copyOf(first);
    first.clear();
    return taken;
  }
}
