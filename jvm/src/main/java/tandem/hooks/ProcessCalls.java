package tandem.hooks;

import java.io.IOException;
import java.net.ConnectException;
import java.net.SocketException;
import java.net.UnknownHostException;

/** What the app asks of its process and of the world outside it. */
public final class ProcessCalls {
  private ProcessCalls() {}

  public static void starting(Thread thread) {
    AppThread parent = AppThread.current();
    // The JDK's own helpers, such as cleaners, serve every later process too.
    if (parent != null && !thread.getClass().getName().endsWith(".InnocuousThread")) {
      parent.process.adopt(thread);
    }
  }

  /** True if the exception only unwound a thread of a process that has ended. */
  public static boolean uncaught(Thread thread, Throwable failure) {
    AppThread ending = AppProcess.of(thread);
    if (ending != null && !ending.process.isKilled()) {
      ending.process.uncaught(thread, failure);
    }
    return ending != null && ending.process.isKilled();
  }

  public static void exiting() {
    AppThread thread = AppThread.current();
    if (thread != null) {
      thread.process.exit();
    }
  }

  @Redirect("java/lang/System")
  public static void loadLibrary(String name) {
    load("lib" + name + ".so");
  }

  @Redirect("java/lang/System")
  public static void load(String path) {
    throw new UnsatisfiedLinkError(
        lacks("the native library " + path.substring(path.lastIndexOf('/') + 1)));
  }

  public static void spawning() throws IOException {
    if (AppThread.current() != null) {
      throw new IOException(lacks("starting other programs"));
    }
  }

  /** Translated code calls this too, in case the app catches the error that follows. */
  public static String lacks(String what) {
    AppThread thread = AppThread.current();
    if (thread != null) {
      thread.process.lacks(what);
    }
    return what;
  }

  public static void opening(Object socket) {
    AppThread thread = AppThread.current();
    if (thread != null) {
      thread.process.opened(socket);
    }
  }

  public static void resolving(String host) throws UnknownHostException {
    boolean isAddress = host == null || host.contains(":") || host.matches("[0-9.]*");
    if (!isAddress && isOffline()) {
      throw new UnknownHostException(
          "Unable to resolve host \"" + host + "\": No address associated with hostname");
    }
  }

  public static void connecting() throws ConnectException {
    if (isOffline()) {
      throw new ConnectException("connect failed: ENETUNREACH (Network is unreachable)");
    }
  }

  public static void transferring() throws SocketException {
    if (isOffline()) {
      throw new SocketException("Software caused connection abort");
    }
  }

  private static boolean isOffline() {
    AppThread thread = AppThread.current();
    if (thread == null) {
      return false;
    }
    thread.process.usingNetwork();
    return !thread.process.isOnline();
  }
}
