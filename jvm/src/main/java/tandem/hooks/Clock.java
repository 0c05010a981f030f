package tandem.hooks;

import java.util.concurrent.atomic.AtomicLong;

/** The app's clock. It does not follow real time: the device moves it while the app waits. */
public final class Clock {
  public static final long NANOS_PER_MILLI = 1_000_000;
  public static final long NEVER = Long.MAX_VALUE;

  /** Reading the clock moves it, so that a loop that waits for it ends. */
  private static final long READING_NANOS = 100;

  /** Some apps take an uptime near zero for "never". */
  private static final AtomicLong nanos = new AtomicLong(3_600_000 * NANOS_PER_MILLI);

  private static volatile long bootMillis;

  private Clock() {}

  /** The time since boot, as the app reads it. */
  public static long read() {
    return nanos.addAndGet(READING_NANOS);
  }

  /** The time since boot, without moving it. */
  public static long peek() {
    return nanos.get();
  }

  public static long wallNanos() {
    return bootMillis * NANOS_PER_MILLI + read();
  }

  /** The time that is {@code delayNanos} from now, or {@link #NEVER} if that overflows. */
  public static long after(long delayNanos) {
    long deadline = peek() + Math.max(delayNanos, 0);
    return deadline < 0 ? NEVER : deadline;
  }

  public static void advanceTo(long time) {
    nanos.accumulateAndGet(time, Math::max);
  }

  public static void setWallMillis(long millis) {
    bootMillis = millis - peek() / NANOS_PER_MILLI;
  }
}
