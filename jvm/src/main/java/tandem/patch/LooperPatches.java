package tandem.patch;

import android.os.Handler;
import android.os.Looper;
import android.os.MessageQueue;
import android.view.DisplayEventReceiver;
import android.view.DisplayEventReceiver.VsyncEventData;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;
import org.robolectric.util.ReflectionHelpers;
import tandem.hooks.Clock;
import tandem.hooks.ProcessKilled;
import tandem.process.RunningProcess;

/** Loopers, clocks and frames, all on the app's clock. */
public final class LooperPatches {
  public static final int FRAME_MILLIS = 16;

  /** After this many messages in a row a looper lets time pass, in case they never end. */
  private static final int MOST_MESSAGES = 500;

  private static final class Queue {
    final Thread thread = Thread.currentThread();
    int messages;
  }

  private static final Map<Long, Queue> queues = new ConcurrentHashMap<>();
  private static final AtomicLong lastQueue = new AtomicLong();
  private static volatile int frameMillis = FRAME_MILLIS;

  private LooperPatches() {}

  /** Animations go by the clock, so fewer frames take them to the same end with less work. */
  public static void setFrameMillis(int millis) {
    frameMillis = millis;
  }

  public static void forgetQueues() {
    queues.clear();
  }

  @Patch("android.os.MessageQueue#nativeInit")
  public static long openQueue() {
    long id = lastQueue.incrementAndGet();
    queues.put(id, new Queue());
    return id;
  }

  @Patch("android.os.MessageQueue#nativeDestroy")
  public static void closeQueue(long id) {
    queues.remove(id);
  }

  @Patch("android.os.MessageQueue#nativeWake")
  public static void wake(long id) {
    Queue queue = queues.get(id);
    if (queue != null) {
      LockSupport.unpark(queue.thread);
    }
  }

  @Patch("android.os.MessageQueue#nativePollOnce")
  public static void poll(MessageQueue owner, long id, int timeoutMillis) {
    Queue queue = queues.get(id);
    RunningProcess process = RunningProcess.current();
    if (queue == null || process == null || process.isKilled()) {
      throw new ProcessKilled();
    }
    process.polling(true);
    if (timeoutMillis != 0 || ++queue.messages == MOST_MESSAGES) {
      queue.messages = 0;
      // Android's loopers take no notice of interrupts.
      boolean interrupted = Thread.interrupted();
      if (timeoutMillis < 0) {
        LockSupport.park();
      } else {
        LockSupport.parkNanos(
            (timeoutMillis == 0 ? frameMillis : timeoutMillis) * Clock.NANOS_PER_MILLI);
      }
      if (interrupted) {
        Thread.currentThread().interrupt();
      }
    }
    process.polling(false);
  }

  @Patch({
    "android.os.SystemClock#uptimeMillis",
    "android.os.SystemClock#elapsedRealtime",
    "android.os.SystemClock#currentThreadTimeMillis"
  })
  public static long uptimeMillis() {
    return Clock.read() / Clock.NANOS_PER_MILLI;
  }

  @Patch({"android.os.SystemClock#uptimeNanos", "android.os.SystemClock#elapsedRealtimeNanos"})
  public static long uptimeNanos() {
    return Clock.read();
  }

  /** Preferences are written 100 ms after they are applied, which a busy app would never reach. */
  @Patch(value = "android.os.Handler#sendEmptyMessageDelayed", in = "android.app.QueuedWork#queue")
  public static boolean writeAtOnce(Handler writer, int what) {
    return writer.sendEmptyMessage(what);
  }

  @Patch("android.view.DisplayEventReceiver#scheduleVsync")
  public static void scheduleFrame(DisplayEventReceiver receiver) {
    Handler.createAsync(Looper.myLooper())
        .postDelayed(() -> receiver.onVsync(Clock.read(), 0, 0, frameData()), frameMillis);
  }

  @Patch("android.view.DisplayEventReceiver#getLatestVsyncEventData")
  public static VsyncEventData frameData() {
    VsyncEventData data = ReflectionHelpers.callConstructor(VsyncEventData.class);
    data.frameInterval = FRAME_MILLIS * Clock.NANOS_PER_MILLI;
    data.frameTimelinesLength = 1;
    return data;
  }
}
