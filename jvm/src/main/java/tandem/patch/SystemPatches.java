package tandem.patch;

import android.os.IBinder;
import android.system.StructStatVfs;
import android.util.Log;
import java.io.File;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import tandem.process.RunningProcess;
import tandem.system.InstalledApp;
import tandem.system.SystemServer;

/** What the kernel and Android's native libraries would answer. */
public final class SystemPatches {
  /** A page of the log holds this many bytes of one entry. */
  private static final int LOG_ENTRY_BYTES = 4068;

  private static final Map<String, String> properties = new ConcurrentHashMap<>();
  private static volatile SystemServer server;

  private SystemPatches() {}

  public static void setProperty(String name, String value) {
    properties.put(name, value);
  }

  public static void serveFrom(SystemServer system) {
    server = system;
  }

  @Patch({
    "android.os.ServiceManager#getService",
    "android.os.ServiceManager#checkService",
    "android.os.ServiceManager#waitForService"
  })
  public static IBinder service(String name) {
    return server.service(name);
  }

  @Patch({
    "android.os.Process#myUid",
    "android.os.Binder#getCallingUid",
    "android.os.Binder#getCallingUidOrThrow"
  })
  public static int uid() {
    return InstalledApp.UID;
  }

  @Patch({"android.os.Process#myPid", "android.os.Binder#getCallingPid"})
  public static int pid() {
    RunningProcess process = RunningProcess.current();
    return process == null ? 0 : process.pid;
  }

  @Patch("android.os.Process#myTid")
  public static int tid() {
    boolean isMain = Thread.currentThread().getName().equals("main");
    return pid() + (isMain ? 0 : 1 + System.identityHashCode(Thread.currentThread()) % 1000);
  }

  @Patch("android.os.Process#sendSignal")
  public static void signal(int pid, int signal) {
    if (pid == pid() && signal == android.os.Process.SIGNAL_KILL) {
      RunningProcess.current().exit();
    }
  }

  @Patch("android.os.SystemProperties#native_get")
  public static String property(String name, String otherwise) {
    return properties.getOrDefault(name, otherwise);
  }

  @Patch("android.os.SystemProperties#native_get_int")
  public static int property(String name, int otherwise) {
    return (int) property(name, (long) otherwise);
  }

  @Patch("android.os.SystemProperties#native_get_long")
  public static long property(String name, long otherwise) {
    String value = properties.getOrDefault(name, "");
    return value.matches("-?\\d{1,18}") ? Long.parseLong(value) : otherwise;
  }

  @Patch("android.os.SystemProperties#native_get_boolean")
  public static boolean property(String name, boolean otherwise) {
    String value = properties.get(name);
    return value == null ? otherwise : value.equals("1") || value.equals("true");
  }

  @Patch("android.util.Log#println_native")
  public static int log(int buffer, int priority, String tag, String message) {
    if (message == null) {
      throw new NullPointerException("println needs a message");
    }
    if (server != null) {
      server.events.log(priority, tag, message);
    }
    return message.length();
  }

  @Patch("android.util.Log#isLoggable")
  public static boolean isLoggable(String tag, int priority) {
    return priority >= Log.INFO;
  }

  @Patch("android.util.Log#logger_entry_max_payload_native")
  public static int logEntryBytes() {
    return LOG_ENTRY_BYTES;
  }

  @Patch("android.os.StatFs#doStat")
  public static StructStatVfs space(String path) {
    File folder = Path.of(path).toFile();
    long block = 4096;
    long free = folder.getUsableSpace() / block;
    return new StructStatVfs(
        block, block, folder.getTotalSpace() / block, free, free, 0, 0, 0, 0, 0, 255);
  }

  /**
   * The manifest is parsed before any service exists. {@code PermissionService} knows the splits.
   */
  @Patch(
      value = {"android.app.ActivityThread#getPermissionManager"},
      in = "android.content.pm.PackageParser#parseBaseApkCommon")
  public static void noPermissionManager() {}

  @Patch(
      value = "android.permission.IPermissionManager#getSplitPermissions",
      in = "android.content.pm.PackageParser#parseBaseApkCommon")
  public static List<?> noSplitPermissions() {
    return List.of();
  }
}
