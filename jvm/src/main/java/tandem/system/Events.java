package tandem.system;

import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** What has happened in the app since the last reply, for the rest of the device to act on. */
public final class Events {
  /** An app can log and raise toasts without end; the rest of one reply's are dropped. */
  private static final int MOST_CHATTER = 300;

  private static final int MOST_TRACED = 5000;
  private static final int LONGEST_TEXT = 4000;

  private final List<Map<String, Object>> pending = new ArrayList<>();
  private final Set<String> lacking = new HashSet<>();

  public synchronized List<Map<String, Object>> take() {
    List<Map<String, Object>> taken = List.copyOf(pending);
    pending.clear();
    return taken;
  }

  private synchronized void add(Map<String, Object> event) {
    pending.add(event);
  }

  private synchronized void chatter(Map<String, Object> event) {
    if (pending.size() < MOST_CHATTER) {
      pending.add(event);
    }
  }

  public void log(int priority, String tag, String message) {
    String level = String.valueOf("VVVDIWEF".charAt(Math.max(0, Math.min(priority, 7))));
    chatter(Map.of("event", "log", "level", level, "tag", cut(tag), "message", cut(message)));
  }

  /** A line for a traced method, which must not be lost among the app's own. */
  public synchronized void traced(String tag, String message) {
    if (pending.size() < MOST_CHATTER + MOST_TRACED) {
      add(Map.of("event", "log", "level", "I", "tag", tag, "message", message));
    }
  }

  void toast(CharSequence text) {
    chatter(Map.of("event", "toast", "text", cut(text)));
  }

  synchronized void started(int pid) {
    lacking.clear();
    add(Map.of("event", "started", "pid", pid));
  }

  void ended(String reason) {
    add(Map.of("event", "ended", "reason", reason));
  }

  void resumed(String activity) {
    chatter(Map.of("event", "resumed", "activity", activity));
  }

  void relaunched(String activity) {
    chatter(Map.of("event", "relaunched", "activity", activity));
  }

  void choseLocale(String tag) {
    chatter(Map.of("event", "chose_locale", "tag", tag));
  }

  public void crash(String thread, String exception, String message, List<String> trace) {
    add(
        Map.of(
            "event",
            "crash",
            "thread",
            thread,
            "exception",
            exception,
            "message",
            message,
            "trace",
            trace));
  }

  public void notResponding(String reason, List<String> trace) {
    add(Map.of("event", "not_responding", "reason", reason, "trace", trace));
  }

  /** The process failed for want of {@code what}. */
  public void unsupported(String what, boolean nativeCode, List<String> trace) {
    add(
        Map.of(
            "event", "unsupported", "what", cut(what), "native_code", nativeCode, "trace", trace));
  }

  /** The app went without {@code what}, and runs on. Each process says so once. */
  public synchronized void lacks(String what) {
    if (lacking.size() < MOST_CHATTER && lacking.add(what)) {
      add(Map.of("event", "lacks", "what", cut(what)));
    }
  }

  private static String cut(CharSequence text) {
    String whole = String.valueOf(text);
    return whole.substring(0, Math.min(whole.length(), LONGEST_TEXT));
  }
}
