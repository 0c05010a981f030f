package tandem.hooks;

import java.util.concurrent.TimeUnit;

/** Puts the app's threads on the app's clock. The runtime's own threads keep real time. */
public final class TimeCalls {
  private TimeCalls() {}

  @Redirect("java/lang/System")
  public static long currentTimeMillis() {
    return AppThread.current() == null
        ? System.currentTimeMillis()
        : Clock.wallNanos() / Clock.NANOS_PER_MILLI;
  }

  @Redirect("java/lang/System")
  public static long nanoTime() {
    return AppThread.current() == null ? System.nanoTime() : Clock.read();
  }

  /** What {@code java.time} reads the time with. */
  @Redirect("jdk/internal/misc/VM")
  public static long getNanoTimeAdjustment(long offsetSeconds) {
    return (currentTimeMillis() - offsetSeconds * 1000) * Clock.NANOS_PER_MILLI;
  }

  @Redirect("java/lang/Thread")
  public static void sleep(long millis) throws InterruptedException {
    sleep(millis, 0);
  }

  @Redirect("java/lang/Thread")
  public static void sleep(long millis, int nanos) throws InterruptedException {
    AppThread thread = AppThread.current();
    if (thread == null || millis < 0 || nanos < 0) {
      Thread.sleep(millis, nanos);
    } else {
      thread.sleep(toNanos(millis, nanos));
    }
  }

  @Redirect(value = "java/lang/Object", instance = true, name = "wait")
  public static void await(Object monitor) throws InterruptedException {
    await(monitor, 0, 0);
  }

  @Redirect(value = "java/lang/Object", instance = true, name = "wait")
  public static void await(Object monitor, long millis) throws InterruptedException {
    await(monitor, millis, 0);
  }

  @Redirect(value = "java/lang/Object", instance = true, name = "wait")
  public static void await(Object monitor, long millis, int nanos) throws InterruptedException {
    AppThread thread = AppThread.current();
    if (thread == null || millis < 0 || nanos < 0) {
      monitor.wait(millis, nanos);
    } else {
      long delay = toNanos(millis, nanos);
      thread.await(monitor, delay == 0 ? Clock.NEVER : Clock.after(delay));
    }
  }

  /** Takes the arguments of {@code Unsafe.park}, and gives the real nanoseconds to park for. */
  public static long parking(boolean absolute, long time) {
    boolean forever = !absolute && time == 0;
    long nanos = absolute ? TimeUnit.MILLISECONDS.toNanos(time - currentTimeMillis()) : time;
    if (!forever && nanos <= 0) {
      return 1;
    }
    AppThread thread = AppThread.current();
    if (thread == null) {
      return nanos;
    }
    thread.parking(forever ? Clock.NEVER : Clock.after(nanos));
    return 0;
  }

  public static void unparked() {
    AppThread thread = AppThread.current();
    if (thread != null) {
      thread.unparked();
    }
  }

  public static void unparking(Object target) {
    AppThread thread = target instanceof Thread parked ? AppProcess.of(parked) : null;
    if (thread != null) {
      thread.unparking();
    }
  }

  private static long toNanos(long millis, int nanos) {
    long whole = TimeUnit.MILLISECONDS.toNanos(millis);
    return Math.max(whole, whole + nanos);
  }
}
