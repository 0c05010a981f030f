package tandem.hooks;

import java.util.Collection;
import java.util.Collections;
import java.util.Map;
import java.util.Set;
import java.util.WeakHashMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;

/** The threads of one run of the app. The JVM outlives it, and holds one at a time. */
public abstract class AppProcess {
  public static final int MOST_THREADS = 400;

  private static final Map<Thread, AppThread> threads = new ConcurrentHashMap<>();
  private static final AtomicLong activity = new AtomicLong();

  private final Thread watcher = Thread.currentThread();
  private final Set<Thread> started =
      Collections.synchronizedSet(Collections.newSetFromMap(new WeakHashMap<>()));
  private volatile boolean killed;

  protected AppProcess() {}

  /** The app called {@code System.exit} or killed itself. */
  protected abstract void exited();

  /** A thread ended with an exception. The app's own handler runs after this. */
  protected abstract void uncaught(Thread thread, Throwable failure);

  /** The app is about to use the network. This throws if it may not. */
  protected abstract void usingNetwork();

  protected abstract boolean isOnline();

  /** Notes a socket or a database, whose {@code close} method is called when the process ends. */
  public abstract void opened(Object resource);

  /** The app asked for something that a JVM device lacks, and was refused. */
  protected abstract void lacks(String what);

  /** Null for the runtime's own threads. */
  static AppThread of(Thread thread) {
    return threads.get(thread);
  }

  public static Collection<AppThread> threads() {
    return threads.values();
  }

  /** Rises whenever a thread starts, waits or is woken. */
  public static long activity() {
    return activity.get();
  }

  void noteActivity(boolean nowWaiting) {
    activity.incrementAndGet();
    if (nowWaiting) {
      LockSupport.unpark(watcher);
    }
  }

  /** Makes a thread that is about to start one of this process's. */
  public final AppThread adopt(Thread thread) {
    check();
    if (threads.size() >= MOST_THREADS) {
      threads.values().removeIf(AppThread::hasEnded);
    }
    if (threads.size() >= MOST_THREADS) {
      throw new OutOfMemoryError("the app started more than " + MOST_THREADS + " threads");
    }
    AppThread adopted = new AppThread(this, thread);
    threads.put(thread, adopted);
    started.add(thread);
    noteActivity(false);
    return adopted;
  }

  /** The JDK keeps some threads that have ended, such as a timer's, and they would keep the app. */
  protected final void releaseThreads() {
    for (Thread thread : started.toArray(new Thread[0])) {
      thread.setContextClassLoader(null);
    }
  }

  public final boolean isKilled() {
    return killed;
  }

  /** From now on each of its threads ends when it next waits or wakes. */
  public void kill() {
    killed = true;
    LockSupport.unpark(watcher);
  }

  /** Ends the process from one of its own threads. */
  public final void exit() {
    if (!killed) {
      exited();
    }
    throw new ProcessKilled();
  }

  void check() {
    if (killed) {
      throw new ProcessKilled();
    }
  }
}
