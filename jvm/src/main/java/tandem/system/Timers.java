package tandem.system;

import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.concurrent.TimeUnit;
import tandem.hooks.Clock;

/** What the system will do at a later time on the app's clock. */
public final class Timers {
  /** Android's own limit on one app's alarms. */
  private static final int MOST_TIMERS = 500;

  private record Timer(Object key, long due, Runnable action) {}

  private final List<Timer> timers = new ArrayList<>();

  /** Replaces any timer with an equal key. */
  void set(Object key, long delayMillis, Runnable action) {
    cancel(key);
    if (timers.size() >= MOST_TIMERS) {
      throw new IllegalStateException(
          "Maximum limit of concurrent alarms " + MOST_TIMERS + " reached");
    }
    long due = Clock.after(TimeUnit.MILLISECONDS.toNanos(Math.max(delayMillis, 1)));
    timers.add(new Timer(key, due, action));
    timers.sort(Comparator.comparingLong(Timer::due));
  }

  void cancel(Object key) {
    timers.removeIf(timer -> timer.key().equals(key));
  }

  void clear() {
    timers.clear();
  }

  public long nextDue() {
    return timers.isEmpty() ? Clock.NEVER : timers.get(0).due();
  }

  public void runDue() {
    while (nextDue() <= Clock.peek()) {
      timers.remove(0).action().run();
    }
  }
}
