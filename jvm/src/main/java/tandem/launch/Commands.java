package tandem.launch;

import android.util.AndroidRuntimeException;
import android.view.KeyEvent;
import android.view.MotionEvent;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Base64;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;
import org.json.JSONArray;
import org.json.JSONException;
import org.json.JSONObject;
import tandem.hooks.Clock;
import tandem.hooks.Methods;
import tandem.patch.LooperPatches;
import tandem.process.Extras;
import tandem.process.Gaps;
import tandem.process.RunningProcess;
import tandem.screen.AppWindow;
import tandem.screen.Hierarchy;
import tandem.screen.Input;
import tandem.screen.Screenshot;
import tandem.sender.Intents;
import tandem.system.Phone;
import tandem.system.SystemServer;

/** Carries out the simulator's requests. The protocol's types are in {@code sim/src/jvm}. */
final class Commands {
  /** The app's time that passes after an action, in which most transitions end. */
  private static final long SETTLING_MILLIS = 500;

  private static final long TAP_MILLIS = 40;
  private static final long MOVE_MILLIS = 32;
  private static final int MOST_FRAMES = 500;

  /** What follows the reply's line, if anything does. */
  record Reply(Map<String, Object> fields, ByteBuffer pixels) {}

  private final SystemServer system;
  private final Path root;
  private final Scheduler scheduler;
  private final Input input = new Input();
  private final Screenshot screenshot = new Screenshot();
  private final Memory memory = new Memory();
  private boolean isFull;

  Commands(SystemServer system, Path root) {
    this.system = system;
    this.root = root;
    this.scheduler = new Scheduler(system);
  }

  Reply obey(JSONObject request) throws IOException, JSONException {
    if (request.has("trace")) {
      trace(request.getJSONObject("trace"));
    }
    scheduler.pass(request.getLong("pass_ms"));
    long startedAt = Clock.peek();
    String verb = request.getString("do");
    boolean acts = !verb.equals("wait") && !verb.equals("screenshot");
    if (acts || request.has("phone")) {
      Gaps.forget();
      scheduler.noteAction();
    }
    Map<String, Object> reply = new HashMap<>();
    // The app must not see its new settings before it is killed for them.
    if (verb.equals("kill")) {
      kill(request.getString("how"));
    }
    if (request.has("phone")) {
      system.setPhone(Phone.from(request.getJSONObject("phone")));
    }
    act(verb, request, reply);
    scheduler.pass(acts || request.has("phone") ? SETTLING_MILLIS : 0);

    ByteBuffer pixels = null;
    if (verb.equals("screenshot")) {
      int width = request.getInt("width");
      int height = request.getInt("height");
      pixels = onMainThread(() -> screenshot.take(locked(system.windows::drawn), width, height));
      reply.put("pixel_bytes", pixels == null ? 0 : pixels.capacity());
    }
    describe(reply);
    reply.put("ahead_ms", (Clock.peek() - startedAt) / Clock.NANOS_PER_MILLI);
    return new Reply(reply, pixels);
  }

  private void act(String verb, JSONObject request, Map<String, Object> reply)
      throws IOException, JSONException {
    switch (verb) {
      case "start" ->
          reply.put("outcome", system.start(Intents.from(request.getJSONObject("intent"))));
      case "front" -> system.setInFront(request.getBoolean("in_front"));
      case "close_other" -> system.leaveForeignActivity();
      case "touch" ->
          touch(
              request.getJSONArray("from"),
              request.getJSONArray("to"),
              request.getLong("millis"),
              request.getLong("rest_millis"));
      case "key" -> key(request.getInt("code"));
      case "type" -> {
        String text = request.getString("text");
        boolean replace = request.getBoolean("replace");
        AppWindow focused = locked(system.windows::focused);
        Boolean typed =
            focused == null ? null : onMainThread(() -> Input.type(focused, text, replace));
        reply.put("outcome", Boolean.TRUE.equals(typed) ? "typed" : "no_field");
      }
      case "write" -> {
        Path file = root.resolve("storage/emulated/0").resolve(request.getString("path"));
        Files.createDirectories(file.getParent());
        Files.write(file, Base64.getDecoder().decode(request.getString("base64")));
      }
      case "crash" ->
          onMainThread(
              () -> {
                throw new AndroidRuntimeException("shell-induced crash");
              });
      case "wait", "screenshot", "kill" -> {}
      default -> throw new JSONException("unknown request " + verb);
    }
  }

  /** {@code lines} has, by method, the tags and messages to log at each of its calls. */
  private void trace(JSONObject lines) {
    Extras.forget();
    Methods.trace(
        Set.copyOf(lines.keySet()),
        method -> {
          JSONArray own = lines.optJSONArray(method);
          for (int i = 0; i < own.length(); i++) {
            system.events.traced(
                own.optJSONArray(i).optString(0), own.optJSONArray(i).optString(1));
          }
        });
  }

  private void kill(String how) {
    if (!how.equals("background") || system.isKillable()) {
      scheduler.kill(how.equals("stop") || how.equals("clear"));
    }
    if (how.equals("clear")) {
      system.clearData();
      isFull = memory.isFull();
    }
  }

  private void touch(JSONArray from, JSONArray to, long millis, long restMillis)
      throws JSONException {
    int x = from.getInt(0);
    int y = from.getInt(1);
    int width = to.getInt(0) - x;
    int height = to.getInt(1) - y;
    long duration = Math.max(millis, TAP_MILLIS);
    long moves = width == 0 && height == 0 ? 0 : Math.max(2, Math.min(duration / MOVE_MILLIS, 20));
    finger(MotionEvent.ACTION_DOWN, x, y);
    for (int move = 1; move <= moves; move++) {
      scheduler.pass(duration / moves);
      finger(
          MotionEvent.ACTION_MOVE,
          x + (float) width * move / moves,
          y + (float) height * move / moves);
    }
    for (long rested = 0; rested < restMillis; rested += MOVE_MILLIS) {
      scheduler.pass(MOVE_MILLIS);
      finger(MotionEvent.ACTION_MOVE, x + width, y + height);
    }
    scheduler.pass(moves == 0 ? duration : 0);
    scheduler.noteAction();
    finger(MotionEvent.ACTION_UP, x + width, y + height);
  }

  private void finger(int action, float x, float y) {
    onMainThread(
        () -> {
          input.touch(locked(system.windows::reachable), action, x, y);
          return null;
        });
  }

  private void key(int code) {
    if (code == KeyEvent.KEYCODE_BACK && system.leaveForeignActivity()) {
      return;
    }
    for (int action : new int[] {KeyEvent.ACTION_DOWN, KeyEvent.ACTION_UP}) {
      AppWindow focused = locked(system.windows::focused);
      if (focused != null) {
        Input.key(focused, action, code);
        scheduler.pass(0);
      }
    }
  }

  private void describe(Map<String, Object> reply) {
    List<Map<String, Object>> windows =
        onMainThread(
            () ->
                Hierarchy.read(
                    locked(system.windows::reachable),
                    locked(system.windows::focused),
                    system.events::lacks));
    reply.put("windows", windows == null ? List.of() : windows);
    reply.put(
        "light_status_bar",
        locked(system.windows::drawn).stream().limit(1).anyMatch(AppWindow::hasLightStatusBar));
    reply.putAll(system.describeTasks());
    long due = scheduler.nextDue();
    if (due != Clock.NEVER) {
      reply.put("due_in_ms", Math.max(0, due - Clock.peek()) / Clock.NANOS_PER_MILLI);
    }
    if (system.process() != null) {
      reply.put("pid", system.process().pid);
    }
    memory.collectIfGrown();
    reply.put("worn", scheduler.isWorn() || isFull);
    reply.put("methods", Methods.take());
    reply.put("extras", Extras.take());
    reply.put("events", system.events.take());
  }

  private <T> T locked(Supplier<T> reading) {
    synchronized (system) {
      return reading.get();
    }
  }

  /** Null if the app has no process, or loses it over this. */
  private <T> T onMainThread(Supplier<T> work) {
    RunningProcess process = system.process();
    CompletableFuture<T> result = new CompletableFuture<>();
    if (process != null && process.isResponsive()) {
      process.onMainThread(() -> result.complete(work.get()));
      scheduler.pass(0);
      // A looper with a long queue lets a frame pass now and then.
      for (int frame = 0; frame < MOST_FRAMES && !result.isDone() && !process.isKilled(); frame++) {
        scheduler.pass(LooperPatches.FRAME_MILLIS);
      }
    }
    return result.getNow(null);
  }
}
