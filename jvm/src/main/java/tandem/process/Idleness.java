package tandem.process;

import java.lang.management.ManagementFactory;
import java.lang.management.ThreadInfo;
import java.lang.management.ThreadMXBean;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import tandem.hooks.AppProcess;
import tandem.hooks.AppThread;

/** Waits, in real time, until none of the app's threads has anything to do. */
public final class Idleness {
  private static final long POLL_NANOS = TimeUnit.MICROSECONDS.toNanos(500);

  /** A thread is looked at closely only once it has been busy for this long. */
  private static final long BRIEF_NANOS = TimeUnit.MILLISECONDS.toNanos(5);

  /** After this much work without a pause, a background thread is no longer waited for. */
  private static final long BACKGROUND_NANOS = TimeUnit.SECONDS.toNanos(4);

  /** Android allows 5 s. A JVM that has not compiled the app yet is slower than a phone. */
  private static final long MAIN_NANOS = TimeUnit.SECONDS.toNanos(15);

  /** How long a server gets to answer before the app's clock moves on. */
  private static final long NETWORK_NANOS = TimeUnit.SECONDS.toNanos(2);

  /** A thread's stretch of work since its last wait. */
  private record Stretch(long waits, long startedAt, long cpuAtStart) {}

  private final ThreadMXBean bean = ManagementFactory.getThreadMXBean();
  private final Map<AppThread, Stretch> stretches = new HashMap<>();
  private final RunningProcess process;
  private long startedAt;

  public Idleness(RunningProcess process) {
    this.process = process;
  }

  /** Returns early if the process ends, as it does if its main thread never comes to rest. */
  public void await() {
    startedAt = System.nanoTime();
    long mainCpu = cpu(process.main());
    while (!process.isKilled()) {
      long activity = AppProcess.activity();
      boolean isIdle = true;
      for (AppThread thread : AppProcess.threads()) {
        isIdle &= isIdle(thread);
      }
      if (process.main().hasEnded()) {
        process.end(RunningProcess.End.CRASHED);
      } else if (isIdle && activity == AppProcess.activity()) {
        return;
      } else if (System.nanoTime() - startedAt > MAIN_NANOS && isStuck(mainCpu)) {
        return;
      } else if (!isIdle) {
        LockSupport.parkNanos(POLL_NANOS);
      }
    }
  }

  /** Threads that keep waking each other are left to it. A main thread that computes is an ANR. */
  private boolean isStuck(long mainCpuAtStart) {
    AppThread main = process.main();
    Stretch stretch = stretches.get(main);
    if (stretch == null || stretch.waits() != main.waits()) {
      return true;
    }
    boolean hasComputed = cpu(main) - Math.max(stretch.cpuAtStart(), mainCpuAtStart) > MAIN_NANOS;
    if (hasComputed || System.nanoTime() - stretch.startedAt() > 3 * MAIN_NANOS) {
      process.notResponding("its main thread has not returned for 15 s");
    }
    return false;
  }

  private boolean isIdle(AppThread thread) {
    if (thread.isWaiting()) {
      stretches.remove(thread);
      if (thread.hasEnded()) {
        AppProcess.threads().remove(thread);
      }
      return true;
    }
    long now = System.nanoTime();
    Stretch stretch = stretches.get(thread);
    if (stretch == null || stretch.waits() != thread.waits()) {
      stretches.put(thread, new Stretch(thread.waits(), now, cpu(thread)));
      return false;
    }
    long busy = now - stretch.startedAt();
    boolean isMain = thread == process.main();
    if (thread.thread.getState() == Thread.State.BLOCKED) {
      // Another of the app's threads that holds the lock is judged for itself.
      ThreadInfo info = bean.getThreadInfo(id(thread));
      return info != null
          && AppProcess.threads().stream().anyMatch(other -> id(other) == info.getLockOwnerId());
    }
    if (busy < BRIEF_NANOS || isMain) {
      return false;
    }
    return cpu(thread) - stretch.cpuAtStart() > BACKGROUND_NANOS
        || busy > 4 * BACKGROUND_NANOS
        || ((busy > NETWORK_NANOS || !process.isOnline()) && waitsForSocket(thread));
  }

  private boolean waitsForSocket(AppThread thread) {
    ThreadInfo info = bean.getThreadInfo(id(thread), 1);
    return info != null
        && info.isInNative()
        && info.getStackTrace().length > 0
        && info.getStackTrace()[0]
            .getClassName()
            .matches("sun\\.nio\\.ch\\.(?!File).*|java\\.net\\..*")
        && info.getStackTrace()[0]
            .getMethodName()
            .matches("(accept|connect|lookup|poll|read|receive|wait).*");
  }

  private long cpu(AppThread thread) {
    return bean.getThreadCpuTime(id(thread));
  }

  // Its successor came after Java 17.
  @SuppressWarnings("deprecation")
  private static long id(AppThread thread) {
    return thread.thread.getId();
  }
}
