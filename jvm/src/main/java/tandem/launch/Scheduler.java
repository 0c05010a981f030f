package tandem.launch;

import java.util.concurrent.TimeUnit;
import tandem.hooks.AppProcess;
import tandem.hooks.AppThread;
import tandem.hooks.Clock;
import tandem.patch.LooperPatches;
import tandem.process.Idleness;
import tandem.process.RunningProcess;
import tandem.system.Remote;
import tandem.system.SystemServer;

/** Runs the app: lets its threads come to rest, moves its clock to the next timer, and repeats. */
final class Scheduler {
  /** A main thread that waits for this long on the app's clock, in one message, is an ANR. */
  private static final long BLOCKED_MILLIS = 10_000;

  /** After this many steps, or this much real time, the rest of a wait passes in one step. */
  private static final int MOST_STEPS = 1000;

  private static final long LONGEST_NANOS = TimeUnit.SECONDS.toNanos(20);

  /** An app that keeps dying and starting again is stopped after this many times in one wait. */
  private static final int MOST_DEATHS = 10;

  private static final int LONGEST_FRAME_MILLIS = 128;

  private final SystemServer system;
  private RunningProcess watched;
  private Idleness idleness;
  private long lastActionAt;
  private boolean worn;

  Scheduler(SystemServer system) {
    this.system = system;
  }

  /** Whether a thread outlived its process, so that this JVM must be replaced. */
  boolean isWorn() {
    return worn;
  }

  /** Frames come fast just after something has happened, and ever more slowly afterwards. */
  void noteAction() {
    lastActionAt = Clock.peek();
    LooperPatches.setFrameMillis(LooperPatches.FRAME_MILLIS);
  }

  /** When something is next due on the app's clock. */
  long nextDue() {
    long due;
    synchronized (system) {
      due = system.timers.nextDue();
    }
    for (AppThread thread : AppProcess.threads()) {
      due = Math.min(due, thread.isWaiting() ? thread.deadline() : Clock.peek());
    }
    return due;
  }

  /** Lets this much time pass, and then more until the main thread is free. */
  void pass(long millis) {
    long end = Clock.after(TimeUnit.MILLISECONDS.toNanos(millis));
    long startedAt = System.nanoTime();
    rest();
    for (int steps = 0; !worn && (Clock.peek() < end || isBlocked()); steps++) {
      long limit = Clock.peek() < end ? end : Clock.after(TimeUnit.SECONDS.toNanos(1));
      long next = limit;
      if (steps < MOST_STEPS && System.nanoTime() - startedAt < LONGEST_NANOS) {
        next =
            Math.min(
                limit,
                AppProcess.threads().stream().mapToLong(AppThread::deadline).min().orElse(limit));
        synchronized (system) {
          next = Math.min(next, system.timers.nextDue());
        }
      }
      step(next);
      rest();
    }
  }

  private boolean isBlocked() {
    RunningProcess process = system.process();
    if (process != null && process.busyMillis() > BLOCKED_MILLIS) {
      process.notResponding("its main thread has waited for 10 s");
      rest();
      return false;
    }
    return process != null && !process.isResponsive();
  }

  private void step(long time) {
    Clock.advanceTo(time);
    long quietMillis = (time - lastActionAt) / Clock.NANOS_PER_MILLI;
    LooperPatches.setFrameMillis(
        (int)
            Math.max(LooperPatches.FRAME_MILLIS, Math.min(quietMillis / 3, LONGEST_FRAME_MILLIS)));
    synchronized (system) {
      system.timers.runDue();
    }
    for (AppThread thread : AppProcess.threads()) {
      if (thread.deadline() <= Clock.peek()) {
        thread.wake();
      }
    }
  }

  /** Waits until the app has nothing to do at the present time. */
  void rest() {
    for (int deaths = 0; !worn && system.process() != null; deaths++) {
      if (watched != system.process()) {
        watched = system.process();
        idleness = new Idleness(watched);
      }
      // On the main thread they cannot race with what it does about the first of them.
      Runnable calls = Remote.takeCalls();
      if (calls != Remote.NO_CALLS && !watched.isKilled()) {
        watched.onMainThread(calls);
      }
      idleness.await();
      if (!watched.isKilled()) {
        return;
      }
      clearAway(deaths >= MOST_DEATHS);
    }
  }

  /** Ends the process, if there is one. */
  void kill(boolean forceStop) {
    if (system.process() != null) {
      system.process().end(RunningProcess.End.STOPPED);
    }
    clearAway(forceStop);
  }

  private void clearAway(boolean forceStop) {
    worn |= system.process() != null && !system.process().cleanUp();
    watched = null;
    idleness = null;
    system.processEnded(forceStop || worn);
    noteAction();
  }
}
