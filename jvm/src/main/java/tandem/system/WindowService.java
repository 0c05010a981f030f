package tandem.system;

import static android.view.WindowManager.LayoutParams.FIRST_SUB_WINDOW;
import static android.view.WindowManager.LayoutParams.FIRST_SYSTEM_WINDOW;
import static android.view.WindowManager.LayoutParams.FLAG_NOT_FOCUSABLE;
import static android.view.WindowManager.LayoutParams.TYPE_BASE_APPLICATION;

import android.content.res.Configuration;
import android.graphics.Rect;
import android.os.Bundle;
import android.os.IBinder;
import android.util.MergedConfiguration;
import android.view.IWindow;
import android.view.InputChannel;
import android.view.InsetsSourceControl;
import android.view.InsetsState;
import android.view.SurfaceControl;
import android.view.View;
import android.view.WindowLayout;
import android.view.WindowManager.LayoutParams;
import android.view.WindowManagerGlobal;
import android.window.ClientWindowFrames;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.function.Function;
import tandem.screen.AppWindow;

/** The window manager: where the app's windows are, their order, and which has the focus. */
public final class WindowService {
  private static final Rect NO_CUTOUT = new Rect(-100_000, -100_000, 100_000, 100_000);

  private static final class Entry {
    AppWindow window;
    IWindow client;

    /** Null for an overlay. */
    ActivityRecord activity;

    Entry parent;
    int width = WindowLayout.UNSPECIFIED_LENGTH;
    int height = WindowLayout.UNSPECIFIED_LENGTH;
    int visibleBars;
    boolean shown;

    /** Its activity's instance is gone or going, whether or not the app has removed it yet. */
    boolean retired;

    int configurationSeq;
  }

  private final SystemServer system;
  private final Tasks tasks;

  /** In the order they were added. */
  private final List<Entry> entries = new ArrayList<>();

  private Entry focused;

  WindowService(SystemServer system, Tasks tasks) {
    this.system = system;
    this.tasks = tasks;
  }

  private Entry find(IBinder client) {
    return entries.stream()
        .filter(entry -> entry.client.asBinder() == client)
        .findFirst()
        .orElse(null);
  }

  public int addToDisplayAsUser(
      IWindow client,
      LayoutParams attributes,
      int visibility,
      int display,
      int user,
      int visibleBars,
      InputChannel channel,
      InsetsState insets,
      InsetsSourceControl.Array controls,
      Rect attachedFrame) {
    Entry entry = new Entry();
    if (attributes.type >= FIRST_SUB_WINDOW && attributes.type < FIRST_SYSTEM_WINDOW) {
      entry.parent = find(attributes.token);
      if (entry.parent == null || entry.parent.parent != null) {
        return WindowManagerGlobal.ADD_BAD_SUBWINDOW_TOKEN;
      }
      entry.activity = entry.parent.activity;
    } else if (attributes.type < FIRST_SUB_WINDOW) {
      entry.activity = tasks.find(attributes.token);
      if (entry.activity == null) {
        return WindowManagerGlobal.ADD_BAD_APP_TOKEN;
      }
    }
    entry.client = client;
    entry.window = new AppWindow(client, attributes);
    entry.visibleBars = visibleBars;
    entries.add(entry);
    insets.set(Configurations.insets(configuration(entry)));
    attachedFrame.set(entry.parent == null ? new Rect(0, 0, -1, -1) : entry.parent.window.frame);
    boolean isVisible =
        entry.activity == null || entry.activity.state != ActivityRecord.State.STOPPED;
    return WindowManagerGlobal.ADD_FLAG_IN_TOUCH_MODE
        | (isVisible ? WindowManagerGlobal.ADD_FLAG_APP_VISIBLE : 0);
  }

  public int relayout(
      IWindow client,
      LayoutParams attributes,
      int width,
      int height,
      int visibility,
      int flags,
      int seq,
      int syncSeq,
      ClientWindowFrames frames,
      MergedConfiguration configuration,
      SurfaceControl surface,
      InsetsState insets,
      InsetsSourceControl.Array controls,
      Bundle sync) {
    Entry entry = find(client.asBinder());
    if (entry == null) {
      return 0;
    }
    boolean wasShown = entry.shown;
    relayoutAsync(client, attributes, width, height, visibility);
    ClientWindowFrames laidOut = layOut(entry);
    frames.frame.set(laidOut.frame);
    frames.displayFrame.set(laidOut.displayFrame);
    frames.parentFrame.set(laidOut.parentFrame);
    frames.attachedFrame = laidOut.attachedFrame;
    configuration.setConfiguration(configuration(entry), configuration(entry));
    insets.set(Configurations.insets(configuration(entry)));
    return entry.shown && !wasShown ? WindowManagerGlobal.RELAYOUT_RES_FIRST_TIME : 0;
  }

  public void relayoutAsync(
      IWindow client, LayoutParams attributes, int width, int height, int visibility) {
    Entry entry = find(client.asBinder());
    if (entry == null) {
      return;
    }
    if (attributes != null) {
      entry.window.attributes.copyFrom(attributes);
    }
    entry.width = width;
    entry.height = height;
    entry.shown = visibility == View.VISIBLE;
    layOut(entry);
    arrange();
  }

  public void remove(IWindow client) {
    Entry entry = find(client.asBinder());
    entries.remove(entry);
    entries.stream()
        .filter(child -> entry != null && child.parent == entry)
        .forEach(child -> child.retired = true);
    arrange();
  }

  private Configuration configuration(Entry entry) {
    return entry.activity == null || entry.activity.configuration == null
        ? system.lifecycle.configuration()
        : entry.activity.configuration;
  }

  private ClientWindowFrames layOut(Entry entry) {
    Configuration config = configuration(entry);
    ClientWindowFrames frames = new ClientWindowFrames();
    frames.attachedFrame = entry.parent == null ? null : new Rect(entry.parent.window.frame);
    new WindowLayout()
        .computeFrames(
            entry.window.attributes,
            Configurations.insets(config),
            NO_CUTOUT,
            config.windowConfiguration.getBounds(),
            config.windowConfiguration.getWindowingMode(),
            entry.width,
            entry.height,
            entry.visibleBars,
            1,
            frames);
    entry.window.frame.set(frames.frame);
    entry.configurationSeq = config.seq;
    return frames;
  }

  /** Resizes the windows of an activity that has handled a change itself. */
  void reconfigured(ActivityRecord activity) {
    for (Entry entry : entries) {
      Configuration config = activity.configuration;
      if (entry.activity == activity
          && !entry.retired
          && entry.configurationSeq != 0
          && entry.configurationSeq != config.seq) {
        ClientWindowFrames frames = layOut(entry);
        Remote.call(
            () ->
                entry.client.resized(
                    frames,
                    false,
                    new MergedConfiguration(config, config),
                    Configurations.insets(config),
                    true,
                    false,
                    0,
                    0,
                    false));
      }
    }
  }

  void setVisible(ActivityRecord activity, boolean visible) {
    entries.stream()
        .filter(entry -> entry.activity == activity)
        .forEach(entry -> Remote.call(() -> entry.client.dispatchAppVisibility(visible)));
  }

  void retire(ActivityRecord activity) {
    entries.stream()
        .filter(entry -> entry.activity == activity)
        .forEach(entry -> entry.retired = true);
  }

  /** The windows of these activities and the overlays, back to front. */
  private List<Entry> stack(List<ActivityRecord> topFirst) {
    Function<Entry, Entry> root = entry -> entry.parent == null ? entry : entry.parent;
    return entries.stream()
        .filter(entry -> entry.shown && !entry.retired && root.apply(entry).shown)
        .filter(
            entry ->
                entry.activity == null ? !topFirst.isEmpty() : topFirst.contains(entry.activity))
        .sorted(
            Comparator.<Entry>comparingInt(
                    entry -> entry.activity == null ? 1 : -topFirst.indexOf(entry.activity))
                .thenComparing(
                    entry -> root.apply(entry).window.attributes.type != TYPE_BASE_APPLICATION)
                .thenComparingInt(entry -> entries.indexOf(root.apply(entry))))
        .toList();
  }

  /** What is drawn, back to front. */
  public List<AppWindow> drawn() {
    return stack(tasks.visible()).stream().map(entry -> entry.window).toList();
  }

  private List<Entry> active() {
    return stack(tasks.visible().stream().limit(1).toList());
  }

  /** What a finger or UI Automator can reach, back to front: only the top activity's. */
  public List<AppWindow> reachable() {
    return active().stream().map(entry -> entry.window).toList();
  }

  /** Null if none of the app's windows has the focus. */
  public AppWindow focused() {
    return focused == null ? null : focused.window;
  }

  void arrange() {
    Entry wanted =
        active().stream()
            .filter(entry -> (entry.window.attributes.flags & FLAG_NOT_FOCUSABLE) == 0)
            .reduce((below, above) -> above)
            .orElse(null);
    if (wanted != focused && entries.contains(focused)) {
      AppWindow loser = focused.window;
      Remote.call(() -> loser.root.windowFocusChanged(false));
    }
    if (wanted != focused && wanted != null) {
      Remote.call(() -> wanted.window.root.windowFocusChanged(true));
    }
    focused = wanted;
  }

  void processEnded() {
    entries.clear();
    focused = null;
  }
}
