package tandem.process;

import android.view.Surface.OutOfResourcesException;
import java.io.IOException;
import java.security.KeyStoreException;
import java.security.NoSuchAlgorithmException;
import java.security.NoSuchProviderException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.regex.PatternSyntaxException;
import tandem.build.ShadowChoice;
import tandem.hooks.ProcessKilled;

/** Tells a failure that the runtime may have caused from one that is the app's own. */
public final class Gaps {
  /** The last call that got no real answer, since the user last acted. */
  private static volatile String unanswered;

  private Gaps() {}

  /** Notes the answer to a call that the runtime only imitates. */
  public static void answered(Object answer, String call) {
    if (answer == null) {
      unanswered = call;
    }
  }

  /** Where a phone has nothing to list, such as networks nearby, an imitation may give null. */
  public static List<?> orEmpty(List<?> answer) {
    return answer == null ? new ArrayList<>() : answer;
  }

  public static void forget() {
    unanswered = null;
  }

  static Optional<String> behind(Throwable failure, Predicate<String> appHasClass) {
    return behind(failure, unanswered, appHasClass);
  }

  /** What the device lacks, if that may explain {@code failure}. */
  static Optional<String> behind(
      Throwable failure, String unanswered, Predicate<String> appHasClass) {
    List<Throwable> chain = causes(failure);
    for (Throwable link : chain) {
      Optional<String> gap = byType(link, appHasClass).or(() -> byOrigin(link));
      if (gap.isPresent()) {
        return gap;
      }
    }
    boolean isNull = chain.get(chain.size() - 1) instanceof NullPointerException;
    return Optional.ofNullable(isNull ? unanswered : null);
  }

  static boolean needsNativeCode(Throwable failure) {
    return causes(failure).stream().anyMatch(link -> link instanceof UnsatisfiedLinkError);
  }

  /** The failure and its causes, outermost first. */
  static List<Throwable> causes(Throwable failure) {
    List<Throwable> chain = new ArrayList<>();
    for (Throwable link = failure; link != null && chain.size() < 20; link = link.getCause()) {
      chain.add(link);
    }
    return chain;
  }

  private static Optional<String> byType(Throwable link, Predicate<String> appHasClass) {
    String message = String.valueOf(link.getMessage()).lines().findFirst().orElse("");
    String gap = null;
    if (link instanceof UnsatisfiedLinkError) {
      gap = message.startsWith("the ") ? message : "the native method " + message;
    } else if (link instanceof LinkageError && !(link instanceof ExceptionInInitializerError)) {
      gap = "code that does not link: " + link.getClass().getSimpleName() + ": " + message;
    } else if (link instanceof ClassNotFoundException && !appHasClass.test(message)) {
      gap = "the class " + message;
    } else if (link instanceof NoSuchFieldException
        || (link instanceof NoSuchMethodException
            && !appHasClass.test(message.replaceFirst("\\.[^.(]*\\(.*", "")))) {
      gap = "reflection on " + message;
    } else if (link instanceof OutOfMemoryError) {
      gap = "more memory or threads: " + message;
    } else if (link instanceof PatternSyntaxException) {
      gap = "a regular expression that the JDK refuses: " + message;
    } else if (link instanceof NoSuchAlgorithmException
        || link instanceof NoSuchProviderException
        || link instanceof KeyStoreException) {
      gap = "Android's cryptography: " + message;
    } else if (message.startsWith("Software rendering doesn't support")
        || link instanceof OutOfResourcesException) {
      gap = "drawing that needs a GPU";
    } else if (link instanceof ProcessKilled) {
      gap = "a listener that outlived an earlier process";
    }
    return Optional.ofNullable(gap);
  }

  /** Looks at the frames from where it was thrown to the first that is not the JDK's. */
  private static Optional<String> byOrigin(Throwable link) {
    List<StackTraceElement> frames =
        Arrays.stream(link.getStackTrace())
            .dropWhile(frame -> frame.getModuleName() != null || isPassThrough(frame))
            .takeWhile(frame -> isRuntime(frame) || frame.getClassName().startsWith("android."))
            .toList();
    if (frames.isEmpty()) {
      return Optional.empty();
    }
    // The system services and the native code throw these on purpose, as a phone's do.
    boolean isAnswer =
        link instanceof SecurityException
            || link instanceof IOException
            || link.getClass().getName().startsWith("android.");
    boolean isOurs = isRuntime(frames.get(0)) && !isAnswer;
    return frames.stream()
        .filter(
            frame -> ShadowChoice.isImitated(frame.getClassName()) || (isOurs && !isRuntime(frame)))
        .findFirst()
        .or(() -> Optional.ofNullable(isOurs ? frames.get(0) : null))
        .map(frame -> frame.getClassName() + "." + Traces.methodName(frame));
  }

  private static boolean isPassThrough(StackTraceElement frame) {
    return frame.getClassName().startsWith("tandem.hooks.");
  }

  static boolean isRuntime(StackTraceElement frame) {
    return frame.getClassName().startsWith("tandem.")
        || frame.getClassName().startsWith("org.robolectric.");
  }
}
