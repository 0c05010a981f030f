package tandem.process;

import android.app.ActivityThread;
import android.database.sqlite.SQLiteConnection;
import android.os.Handler;
import android.os.HandlerThread;
import android.os.Looper;
import android.util.Log;
import dalvik.system.BlockGuard;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.SocketImpl;
import java.net.URL;
import java.util.Collections;
import java.util.Optional;
import java.util.Set;
import java.util.WeakHashMap;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;
import org.robolectric.util.ReflectionHelpers;
import tandem.hooks.AppProcess;
import tandem.hooks.AppThread;
import tandem.hooks.Clock;
import tandem.hooks.ProcessKilled;
import tandem.system.Events;

/** One process of the app, from {@code ActivityThread.main} to its end. */
public final class RunningProcess extends AppProcess {
  /** Why a process ended, in the words of the protocol. */
  public enum End {
    STOPPED,
    EXITED,
    CRASHED,
    NOT_RESPONDING,
    UNSUPPORTED
  }

  private static final long MAIN_STACK_BYTES = 8 << 20;
  private static final long UNWINDING_MILLIS = 2000;

  public final int pid;
  private final AppCode code;
  private final AppLoader loader;
  private final Events events;
  private final BooleanSupplier online;
  private final AppThread main;
  private final Set<Object> resources =
      Collections.synchronizedSet(Collections.newSetFromMap(new WeakHashMap<>()));

  private Handler binderThread;
  private volatile End end;
  private volatile boolean reported;

  /** When the main thread took its current message; {@link Clock#NEVER} between messages. */
  private volatile long busySince = Clock.peek();

  public RunningProcess(int pid, AppCode code, URL[] apks, Events events, BooleanSupplier online) {
    this.pid = pid;
    this.code = code;
    this.loader = new AppLoader(code, apks);
    this.events = events;
    this.online = online;
    Thread thread = new Thread(null, RunningProcess::runMain, "main", MAIN_STACK_BYTES);
    thread.setContextClassLoader(loader);
    main = adopt(thread);
  }

  /** Null on the runtime's own threads. */
  public static RunningProcess current() {
    AppThread thread = AppThread.current();
    return thread == null ? null : (RunningProcess) thread.process;
  }

  public void start() {
    Thread.setDefaultUncaughtExceptionHandler(
        (thread, failure) -> {
          if (AppProcess.threads().stream().anyMatch(it -> it.thread == thread)) {
            report(thread, failure);
            end(End.CRASHED);
          }
        });
    main.thread.start();
  }

  private static void runMain() {
    Statics.restartThreads();
    ActivityThread.main(new String[0]);
  }

  public ClassLoader loader() {
    return loader;
  }

  AppThread main() {
    return main;
  }

  /** Null while it runs. */
  public End end() {
    return end;
  }

  public void polling(boolean isPolling) {
    if (Thread.currentThread() == main.thread) {
      busySince = isPolling ? Clock.NEVER : Clock.peek();
    }
  }

  /** For how long, on the app's clock, the main thread has been at one message. */
  public long busyMillis() {
    return Math.max(0, Clock.peek() - busySince) / Clock.NANOS_PER_MILLI;
  }

  public boolean isResponsive() {
    return busySince == Clock.NEVER && !isKilled();
  }

  @Override
  public void opened(Object resource) {
    resources.add(resource);
  }

  /** Runs a call that may reach the app's own code, as Android would, off the caller's thread. */
  public synchronized void onBinderThread(Runnable call) {
    if (isKilled()) {
      return;
    }
    if (binderThread == null) {
      HandlerThread thread = new HandlerThread("binder:" + pid + "_1");
      thread.setContextClassLoader(loader);
      adopt(thread);
      thread.start();
      binderThread = new Handler(thread.getLooper());
    }
    binderThread.post(call);
  }

  public void onMainThread(Runnable work) {
    Handler.createAsync(Looper.getMainLooper()).post(work);
    // A queue does not wake its thread if another message is due within this millisecond.
    LockSupport.unpark(main.thread);
  }

  /** Kills the process. The first reason that is given stands. */
  public void end(End reason) {
    synchronized (resources) {
      end = end == null ? reason : end;
    }
    loader.kill();
    kill();
  }

  public void notResponding(String reason) {
    events.notResponding(reason, Traces.frames(main.thread.getStackTrace()));
    end(End.NOT_RESPONDING);
  }

  @Override
  protected void exited() {
    events.log(
        Log.INFO,
        "Process",
        "The app ends its process\n"
            + String.join("\n", Traces.frames(new Throwable().getStackTrace())));
    end(reported ? End.CRASHED : End.EXITED);
  }

  @Override
  protected void uncaught(Thread thread, Throwable failure) {
    report(thread, failure);
  }

  private void report(Thread thread, Throwable failure) {
    if (reported) {
      return;
    }
    reported = true;
    Optional<String> gap = Gaps.behind(failure, name -> code.has(name.replace('.', '/')));
    if (gap.isPresent()) {
      events.unsupported(gap.get(), Gaps.needsNativeCode(failure), Traces.lines(failure));
      end(End.UNSUPPORTED);
    } else {
      events.crash(
          thread.getName(),
          failure.getClass().getName(),
          Traces.message(failure, ""),
          Traces.lines(failure));
    }
  }

  @Override
  protected void usingNetwork() {
    BlockGuard.getThreadPolicy().onNetwork();
  }

  @Override
  protected boolean isOnline() {
    return online.getAsBoolean();
  }

  @Override
  protected void lacks(String what) {
    events.lacks(what);
  }

  /**
   * Waits for the threads of the killed process, and clears away what it left. False if one of them
   * would not end, so that this JVM cannot be used again.
   */
  public boolean cleanUp() {
    long deadline = System.nanoTime() + UNWINDING_MILLIS * Clock.NANOS_PER_MILLI;
    // A thread that waits on a socket takes no notice of an interrupt.
    close(SocketImpl.class);
    while (!AppProcess.threads().isEmpty()) {
      AppProcess.threads().removeIf(thread -> !thread.thread.isAlive());
      AppProcess.threads().forEach(AppThread::interrupt);
      if (System.nanoTime() > deadline) {
        return false;
      }
      LockSupport.parkNanos(Clock.NANOS_PER_MILLI / 2);
    }
    // An open transaction would keep its lock, since the operating system's process lives on.
    if (!close(SQLiteConnection.class)) {
      return false;
    }
    try {
      loader.close();
    } catch (IOException failure) {
      throw new UncheckedIOException(failure);
    }
    try {
      releaseThreads();
      Statics.restore();
      Leftovers.clear();
    } catch (ProcessKilled reachedTheApp) {
      return false;
    }
    return true;
  }

  /** False if one of them would not close. */
  private boolean close(Class<?> kind) {
    boolean allClosed = true;
    for (Object resource : resources.toArray()) {
      try {
        if (kind.isInstance(resource)) {
          ReflectionHelpers.callInstanceMethod(resource, "close");
        }
      } catch (RuntimeException stillInUse) {
        allClosed = false;
      }
    }
    return allClosed;
  }
}
