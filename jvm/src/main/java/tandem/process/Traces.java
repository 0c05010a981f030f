package tandem.process;

import java.util.ArrayList;
import java.util.List;

/** Writes a stack trace as Android would log it, without the frames that only the JVM has. */
final class Traces {
  private static final int MOST_FRAMES = 100;
  private static final int LONGEST_MESSAGE = 2000;

  private Traces() {}

  static List<String> lines(Throwable failure) {
    List<String> lines = new ArrayList<>();
    for (Throwable link : Gaps.causes(failure)) {
      lines.add(
          (link == failure ? "" : "Caused by: ") + link.getClass().getName() + message(link, ": "));
      lines.addAll(frames(link.getStackTrace()));
    }
    return lines;
  }

  static String message(Throwable failure, String prefix) {
    String message = failure.getMessage();
    return message == null
        ? ""
        : prefix + message.substring(0, Math.min(message.length(), LONGEST_MESSAGE));
  }

  static List<String> frames(StackTraceElement[] trace) {
    List<String> lines = new ArrayList<>();
    for (StackTraceElement frame : trace) {
      String type = frame.getClassName();
      boolean isPlumbing =
          Gaps.isRuntime(frame)
              || type.startsWith("jdk.")
              || type.startsWith("java.lang.invoke.")
              || type.startsWith("com.sun.proxy.")
              || frame.getMethodName().contains("$patch");
      if (!isPlumbing && lines.size() < MOST_FRAMES) {
        String file = frame.getFileName() == null ? "Unknown Source" : frame.getFileName();
        String line = frame.getLineNumber() > 0 ? ":" + frame.getLineNumber() : "";
        lines.add("\tat " + type + "." + methodName(frame) + "(" + file + line + ")");
      }
    }
    return lines;
  }

  /** Without the prefix that Robolectric's instrumentation adds. */
  static String methodName(StackTraceElement frame) {
    return frame.getMethodName().replaceFirst("^\\$\\$robo\\$\\$\\w+\\$", "");
  }
}
