package tandem.launch;

import android.content.pm.PackageParser;
import java.io.BufferedOutputStream;
import java.io.BufferedReader;
import java.io.FileDescriptor;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.InputStreamReader;
import java.io.OutputStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.Map;
import org.json.JSONException;
import org.json.JSONObject;
import tandem.hooks.Clock;
import tandem.patch.SystemPatches;
import tandem.process.AppCode;
import tandem.process.Leftovers;
import tandem.system.InstalledApp;
import tandem.system.Phone;
import tandem.system.SystemServer;

/**
 * The JVM of one app on one device. It reads a request from each line of standard input, and writes
 * a line of JSON for each. The first request says where the files are.
 */
public final class Main {
  private Main() {}

  public static void main(String[] arguments) {
    Thread.currentThread().setName("device");
    OutputStream replies = new BufferedOutputStream(new FileOutputStream(FileDescriptor.out));
    BufferedReader requests =
        new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
    System.setIn(InputStream.nullInputStream());
    System.setOut(System.err);
    int status = 0;
    try {
      serve(requests, replies);
    } catch (Throwable failure) {
      failure.printStackTrace();
      status = 1;
    }
    // The app's threads would keep the JVM alive.
    Runtime.getRuntime().halt(status);
  }

  @SuppressWarnings("deprecation")
  private static void serve(BufferedReader requests, OutputStream replies)
      throws IOException, JSONException {
    JSONObject boot = new JSONObject(requests.readLine());
    Commands commands;
    try {
      commands = boot(boot);
    } catch (PackageParser.PackageParserException refusal) {
      write(
          replies,
          new Commands.Reply(
              Map.of(
                  "refusal",
                  refusal.getMessage()
                      + (refusal.getCause() == null ? "" : ": " + refusal.getCause())),
              null));
      return;
    }
    write(replies, new Commands.Reply(Map.of(), null));
    for (String line = requests.readLine(); line != null; line = requests.readLine()) {
      write(replies, commands.obey(new JSONObject(line)));
    }
  }

  /** Null if there is no app, as in a test of the host. */
  @SuppressWarnings("deprecation")
  private static Commands boot(JSONObject boot)
      throws IOException, JSONException, PackageParser.PackageParserException {
    Path runtime = Path.of(boot.getString("runtime"));
    Path root = Path.of(boot.getString("root"));
    Clock.setWallMillis(boot.getLong("wall_ms"));
    Zygote.boot(runtime, boot.getInt("stable_density"));
    if (boot.isNull("app")) {
      return null;
    }
    JSONObject app = boot.getJSONObject("app");
    AppCode code = new AppCode(Path.of(app.getString("code")), runtime.resolve("framework.jar"));
    SystemServer system =
        new SystemServer(
            new InstalledApp(Path.of(app.getString("apks")), code, root), boot.getInt("first_pid"));
    SystemPatches.serveFrom(system);
    system.setPhone(Phone.from(boot.getJSONObject("phone")));
    Leftovers.mark();
    return new Commands(system, root);
  }

  private static void write(OutputStream replies, Commands.Reply reply) throws IOException {
    replies.write((new JSONObject(reply.fields()) + "\n").getBytes(StandardCharsets.UTF_8));
    if (reply.pixels() != null) {
      replies.write(reply.pixels().array());
    }
    replies.flush();
  }
}
