package tandem.hooks;

import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.util.concurrent.locks.LockSupport;

/** One of the app's threads: what it waits for, and until when on the app's clock. */
public final class AppThread {
  private enum Wait {
    NONE,
    PARKED,
    MONITOR
  }

  /** {@code Thread.interrupt} itself, since apps override it to stop their loops. */
  private static final MethodHandle INTERRUPT = findInterrupt();

  public final AppProcess process;
  public final Thread thread;

  private volatile Wait wait = Wait.NONE;
  private volatile long deadline = Clock.NEVER;
  private volatile long waits;

  /** Mirrors the JVM's permit to return from {@code park}. */
  private volatile boolean permit;

  private volatile boolean timedOut;

  AppThread(AppProcess process, Thread thread) {
    this.process = process;
    this.thread = thread;
  }

  /** Null on the runtime's own threads. */
  public static AppThread current() {
    return AppProcess.of(Thread.currentThread());
  }

  public boolean hasEnded() {
    return thread.getState() == Thread.State.TERMINATED;
  }

  /** Whether it does nothing until another thread, or the clock, wakes it. */
  public boolean isWaiting() {
    return switch (wait) {
      case PARKED -> !permit && !thread.isInterrupted();
      case MONITOR -> !timedOut && isSuspended() && !thread.isInterrupted();
      case NONE -> isSuspended();
    };
  }

  private boolean isSuspended() {
    Thread.State state = thread.getState();
    return state != Thread.State.RUNNABLE && state != Thread.State.BLOCKED;
  }

  /** How often it has waited. It stands still while the thread computes. */
  public long waits() {
    return waits;
  }

  public long deadline() {
    return deadline;
  }

  /** Ends its wait, as if the time were up. */
  public synchronized void wake() {
    deadline = Clock.NEVER;
    if (wait == Wait.MONITOR) {
      // Notifying would need the monitor, and would wake the other waiters too.
      timedOut = true;
      interrupt();
    } else {
      LockSupport.unpark(thread);
    }
  }

  public void interrupt() {
    try {
      INTERRUPT.invokeExact(thread);
    } catch (Throwable failure) {
      throw new IllegalStateException(failure);
    }
  }

  void unparking() {
    permit = true;
    process.noteActivity(false);
  }

  void parking(long until) {
    begin(Wait.PARKED, until);
  }

  void unparked() {
    wait = Wait.NONE;
    deadline = Clock.NEVER;
    permit = false;
    process.check();
  }

  private void begin(Wait kind, long until) {
    process.check();
    deadline = until;
    waits++;
    wait = kind;
    process.noteActivity(true);
  }

  void sleep(long nanos) throws InterruptedException {
    long until = Clock.after(nanos);
    while (!Thread.interrupted()) {
      long left = until - Clock.peek();
      if (left <= 0) {
        return;
      }
      LockSupport.parkNanos(left);
    }
    process.check();
    throw new InterruptedException();
  }

  void await(Object monitor, long until) throws InterruptedException {
    begin(Wait.MONITOR, until);
    try {
      monitor.wait();
    } catch (InterruptedException interrupted) {
      if (!timedOut) {
        throw interrupted;
      }
    } finally {
      endMonitorWait();
      process.check();
    }
  }

  private synchronized void endMonitorWait() {
    wait = Wait.NONE;
    deadline = Clock.NEVER;
    if (timedOut) {
      timedOut = false;
      Thread.interrupted();
    }
  }

  private static MethodHandle findInterrupt() {
    try {
      return MethodHandles.privateLookupIn(Thread.class, MethodHandles.lookup())
          .findSpecial(Thread.class, "interrupt", MethodType.methodType(void.class), Thread.class);
    } catch (ReflectiveOperationException failure) {
      throw new IllegalStateException(failure);
    }
  }
}
