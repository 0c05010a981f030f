package tandem.system;

import android.app.Activity;
import android.app.ActivityManager;
import android.app.IActivityClientController;
import android.app.servertransaction.ActivityConfigurationChangeItem;
import android.app.servertransaction.ActivityLifecycleItem;
import android.app.servertransaction.ActivityRelaunchItem;
import android.app.servertransaction.ActivityResultItem;
import android.app.servertransaction.ClientTransaction;
import android.app.servertransaction.ClientTransactionItem;
import android.app.servertransaction.ConfigurationChangeItem;
import android.app.servertransaction.DestroyActivityItem;
import android.app.servertransaction.LaunchActivityItem;
import android.app.servertransaction.NewIntentItem;
import android.app.servertransaction.PauseActivityItem;
import android.app.servertransaction.ResumeActivityItem;
import android.app.servertransaction.StopActivityItem;
import android.app.servertransaction.TopResumedActivityChangeItem;
import android.content.Intent;
import android.content.pm.ActivityInfo;
import android.content.res.Configuration;
import android.os.Binder;
import android.os.Bundle;
import android.os.IBinder;
import android.util.MergedConfiguration;
import java.util.ArrayList;
import java.util.List;
import tandem.system.ActivityRecord.State;

/**
 * Brings each activity to the state that its place in the tasks calls for, with the transactions
 * and in the order that Android uses: pause the old, resume the new, and stop the old once the new
 * is idle.
 */
final class Lifecycle {
  private static final int PROCESS_STATE = ActivityManager.PROCESS_STATE_TOP;
  private static final long IDLE_TIMEOUT_MILLIS = 10_000;

  private final SystemServer system;
  private final Tasks tasks;
  private final IActivityClientController controller;

  /** Null until the first update. */
  private Configuration configuration;

  /** The night mode that the app has asked for, as {@code UI_MODE_NIGHT_*}; zero if none. */
  int ownNightMode;

  Lifecycle(SystemServer system, Tasks tasks) {
    this.system = system;
    this.tasks = tasks;
    this.controller =
        system.binders.serve(
            IActivityClientController.class, this, new ActivityRequests(system, tasks));
  }

  IActivityClientController controller() {
    return controller;
  }

  Configuration configuration() {
    return new Configuration(configuration);
  }

  void update() {
    List<ActivityRecord> visible = tasks.visible();
    ActivityRecord top = visible.isEmpty() ? null : visible.get(0);
    boolean isPausing = false;
    for (ActivityRecord activity : tasks.all()) {
      if (activity.state == State.RESUMED && activity != top) {
        pause(activity);
      }
      isPausing |= activity.state == State.PAUSING;
    }
    if (!isPausing) {
      reconfigure(visible);
      for (int i = visible.size() - 1; i >= 0; i--) {
        if (!visible.get(i).isForeign() && system.attachedOrStart()) {
          show(visible.get(i), i == 0);
        }
      }
      if (top == null || top.isForeign() || top.idle) {
        tasks.all().stream().filter(activity -> !visible.contains(activity)).forEach(this::hide);
      }
    }
    system.windows.arrange();
  }

  private void reconfigure(List<ActivityRecord> visible) {
    int orientation =
        visible.stream()
            .mapToInt(activity -> activity.orientation)
            .filter(
                it ->
                    it != ActivityInfo.SCREEN_ORIENTATION_UNSPECIFIED
                        && it != ActivityInfo.SCREEN_ORIENTATION_BEHIND)
            .findFirst()
            .orElse(ActivityInfo.SCREEN_ORIENTATION_UNSPECIFIED);
    int current = configuration == null ? 0 : configuration.windowConfiguration.getRotation();
    Configuration wanted =
        Configurations.of(
            system.phone(), Configurations.rotation(system.phone(), orientation, current));
    if (ownNightMode != 0) {
      wanted.uiMode = (wanted.uiMode & ~Configuration.UI_MODE_NIGHT_MASK) | ownNightMode;
    }
    if (configuration != null && configuration.diff(wanted) == 0) {
      return;
    }
    wanted.seq = configuration == null ? 1 : configuration.seq + 1;
    configuration = wanted;
    if (system.client() != null) {
      system.display.changed();
      send(null, null, ConfigurationChangeItem.obtain(configuration(), 0));
      system.broadcasts.fromSystem(new Intent(Intent.ACTION_CONFIGURATION_CHANGED));
    }
  }

  private void pause(ActivityRecord activity) {
    activity.state = State.PAUSING;
    send(activity, null, TopResumedActivityChangeItem.obtain(false));
    send(
        activity,
        PauseActivityItem.obtain(activity.finishing, !activity.finishing, 0, false, false));
  }

  private void show(ActivityRecord activity, boolean onTop) {
    if (activity.state == State.DESTROYING) {
      return;
    }
    State before = activity.state;
    List<ClientTransactionItem> items = new ArrayList<>();
    if (before == State.STOPPED) {
      system.windows.setVisible(activity, true);
    }
    boolean isRebuilt = before == State.NO_INSTANCE;
    if (isRebuilt) {
      items.add(launch(activity));
    } else {
      isRebuilt = addConfiguration(activity, items);
    }
    if (onTop && !activity.results.isEmpty()) {
      items.add(ActivityResultItem.obtain(new ArrayList<>(activity.results)));
      activity.results.clear();
    }
    if (onTop && !activity.newIntents.isEmpty()) {
      items.add(NewIntentItem.obtain(new ArrayList<>(activity.newIntents), true));
      activity.newIntents.clear();
    }
    activity.state = onTop ? State.RESUMED : State.PAUSED;
    boolean moves = isRebuilt || activity.state != before;
    if (moves || !items.isEmpty()) {
      ActivityLifecycleItem target =
          onTop
              ? ResumeActivityItem.obtain(true, false)
              : PauseActivityItem.obtain(false, false, 0, true, false);
      send(activity, moves ? target : null, items.toArray(ClientTransactionItem[]::new));
    }
    if (onTop && before != State.RESUMED) {
      activity.idle = false;
      system.timers.set(this, IDLE_TIMEOUT_MILLIS, () -> activityIdle(activity.token));
      send(activity, null, TopResumedActivityChangeItem.obtain(true));
      system.events.resumed(activity.info.name);
    }
    system.windows.reconfigured(activity);
  }

  private ClientTransactionItem launch(ActivityRecord activity) {
    activity.configuration = configuration();
    ClientTransactionItem item =
        LaunchActivityItem.obtain(
            Remote.copy(activity.intent),
            System.identityHashCode(activity),
            new ActivityInfo(activity.info),
            configuration(),
            configuration(),
            0,
            activity.info.packageName,
            null,
            PROCESS_STATE,
            Remote.copy(activity.savedState),
            null,
            activity.results.isEmpty() ? null : new ArrayList<>(activity.results),
            activity.newIntents.isEmpty() ? null : new ArrayList<>(activity.newIntents),
            null,
            true,
            null,
            new Binder(),
            controller,
            new Binder(),
            false,
            null);
    activity.results.clear();
    activity.newIntents.clear();
    return item;
  }

  /** Says whether the change is one that the activity must be relaunched for. */
  private boolean addConfiguration(ActivityRecord activity, List<ClientTransactionItem> items) {
    if (activity.configuration.seq == configuration.seq) {
      return false;
    }
    int changes =
        activity.configuration.diffPublicOnly(configuration)
            & ~ActivityInfo.CONFIG_WINDOW_CONFIGURATION;
    activity.configuration = configuration();
    if ((changes & ~activity.info.getRealConfigChanged()) == 0) {
      items.add(ActivityConfigurationChangeItem.obtain(configuration()));
      return false;
    }
    system.windows.retire(activity);
    items.add(
        ActivityRelaunchItem.obtain(
            null, null, changes, new MergedConfiguration(configuration, configuration), false));
    system.events.relaunched(activity.info.name);
    return true;
  }

  private void hide(ActivityRecord activity) {
    boolean keepsNoHistory =
        (activity.intent.getFlags() & Intent.FLAG_ACTIVITY_NO_HISTORY) != 0
            || (activity.info.flags & ActivityInfo.FLAG_NO_HISTORY) != 0;
    if (activity.state == State.PAUSED && keepsNoHistory) {
      tasks.finish(activity, Activity.RESULT_CANCELED, null);
    }
    boolean isDropped =
        activity.state == State.STOPPED && activity.restorable && system.phone().alwaysFinish();
    if (isDropped
        || (activity.finishing
            && (activity.state == State.PAUSED || activity.state == State.STOPPED))) {
      activity.state = State.DESTROYING;
      send(activity, DestroyActivityItem.obtain(activity.finishing, 0));
      if (!activity.finishing) {
        // The app reports only the end of an activity that has finished.
        destroyed(activity);
      }
    } else if (activity.state == State.PAUSED) {
      activity.state = State.STOPPED;
      activity.restorable = false;
      system.windows.setVisible(activity, false);
      send(activity, StopActivityItem.obtain(0));
    }
  }

  private void send(
      ActivityRecord activity, ActivityLifecycleItem state, ClientTransactionItem... items) {
    ClientTransaction transaction =
        ClientTransaction.obtain(system.client(), activity == null ? null : activity.token);
    List.of(items).forEach(transaction::addCallback);
    if (state != null) {
      transaction.setLifecycleStateRequest(state);
    }
    Remote.call(transaction::schedule);
  }

  public void activityResumed(IBinder token) {
    ActivityRecord activity = tasks.find(token);
    if (activity != null) {
      activity.restorable = false;
      activity.savedState = null;
    }
  }

  public void activityPaused(IBinder token) {
    ActivityRecord activity = tasks.find(token);
    if (activity != null && activity.state == State.PAUSING) {
      activity.state = State.PAUSED;
      update();
    }
  }

  public void activityIdle(IBinder token) {
    ActivityRecord activity = tasks.find(token);
    if (activity != null) {
      activity.idle = true;
    }
    system.timers.cancel(this);
    update();
  }

  public void activityStopped(IBinder token, Bundle state) {
    ActivityRecord activity = tasks.find(token);
    Bundle saved = Remote.copy(state);
    if (activity != null && activity.state == State.STOPPED) {
      activity.savedState = saved;
      activity.restorable = true;
      update();
    }
  }

  public void activityDestroyed(IBinder token) {
    ActivityRecord activity = tasks.find(token);
    if (activity != null && activity.state == State.DESTROYING) {
      destroyed(activity);
      update();
    }
  }

  private void destroyed(ActivityRecord activity) {
    tasks.destroyed(activity);
    system.windows.retire(activity);
  }

  /**
   * Keeps the activities that saved their state. After a crash, the one on top goes in any case.
   */
  void processEnded(boolean crashed) {
    List<ActivityRecord> visible = tasks.visible();
    for (ActivityRecord activity : tasks.all()) {
      boolean isBlamed = crashed && visible.indexOf(activity) == 0 && !activity.isForeign();
      boolean needsState = (activity.info.flags & ActivityInfo.FLAG_STATE_NOT_NEEDED) == 0;
      if (isBlamed || (needsState && !activity.restorable)) {
        tasks.finish(activity, Activity.RESULT_CANCELED, null);
      }
      tasks.destroyed(activity);
    }
  }
}
