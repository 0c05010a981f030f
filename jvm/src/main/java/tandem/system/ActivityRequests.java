package tandem.system;

import android.app.Activity;
import android.app.IRequestFinishCallback;
import android.content.ComponentName;
import android.content.Intent;
import android.content.res.Configuration;
import android.os.IBinder;
import java.util.List;
import java.util.Objects;
import java.util.function.Consumer;

/** What an activity asks about itself and its task, through {@code IActivityClientController}. */
final class ActivityRequests {
  private final SystemServer system;
  private final Tasks tasks;

  ActivityRequests(SystemServer system, Tasks tasks) {
    this.system = system;
    this.tasks = tasks;
  }

  /** Changes something about an activity that Android still knows, and acts on the change. */
  private boolean change(IBinder token, Consumer<ActivityRecord> change) {
    ActivityRecord activity = tasks.find(token);
    if (activity != null) {
      change.accept(activity);
      system.lifecycle.update();
    }
    return true;
  }

  public boolean finishActivity(IBinder token, int resultCode, Intent data, int withTask) {
    Intent result = Remote.copy(data);
    return change(
        token,
        activity -> {
          boolean endsTask =
              withTask == Activity.FINISH_TASK_WITH_ACTIVITY
                  || (withTask == Activity.FINISH_TASK_WITH_ROOT_ACTIVITY && isRoot(activity));
          tasks.finish(activity, resultCode, result);
          if (endsTask) {
            tasks.finishFrom(tasks.taskOf(activity), 0);
          }
        });
  }

  public boolean finishActivityAffinity(IBinder token) {
    return change(
        token,
        activity -> {
          List<ActivityRecord> stack = List.copyOf(tasks.taskOf(activity).activities);
          for (int i = stack.indexOf(activity);
              i >= 0 && Objects.equals(stack.get(i).info.taskAffinity, activity.info.taskAffinity);
              i--) {
            tasks.finish(stack.get(i), Activity.RESULT_CANCELED, null);
          }
        });
  }

  public void finishSubActivity(IBinder token, String fragment, int requestCode) {
    change(
        token,
        activity ->
            tasks.all().stream()
                .filter(
                    other ->
                        new ActivityRecord.Caller(activity, fragment, requestCode)
                            .equals(other.caller))
                .forEach(other -> tasks.finish(other, Activity.RESULT_CANCELED, null)));
  }

  /** Since Android 12, Back on the activity that the launcher opened leaves it alive. */
  public void onBackPressed(IBinder token, IRequestFinishCallback callback) {
    ActivityRecord activity = tasks.find(token);
    if (activity != null
        && isRoot(activity)
        && activity.intent.hasCategory(Intent.CATEGORY_LAUNCHER)) {
      moveActivityTaskToBack(token, true);
    } else {
      Remote.call(callback::requestFinish);
    }
  }

  public boolean moveActivityTaskToBack(IBinder token, boolean evenIfNotRoot) {
    return getTaskForActivity(token, !evenIfNotRoot) >= 0
        && change(token, activity -> tasks.moveToBack(tasks.taskOf(activity)));
  }

  public boolean shouldUpRecreateTask(IBinder token, String parentAffinity) {
    ActivityRecord activity = tasks.find(token);
    return activity == null || !Objects.equals(tasks.taskOf(activity).affinity, parentAffinity);
  }

  public boolean navigateUpTo(IBinder token, Intent up, String type, int resultCode, Intent data) {
    ActivityRecord activity = tasks.find(token);
    if (activity == null || activity.finishing) {
      return false;
    }
    List<ActivityRecord> stack = tasks.taskOf(activity).activities;
    boolean hasParent =
        stack.subList(0, stack.indexOf(activity)).stream()
            .anyMatch(it -> it.component().equals(up.getComponent()));
    tasks.finish(activity, resultCode, Remote.copy(data));
    if (hasParent) {
      // A standard parent is created again, unless the intent itself asks to clear down to it.
      boolean keepsParent = (up.getFlags() & Intent.FLAG_ACTIVITY_CLEAR_TOP) != 0;
      int flags =
          Intent.FLAG_ACTIVITY_CLEAR_TOP | (keepsParent ? Intent.FLAG_ACTIVITY_SINGLE_TOP : 0);
      system.starter.start(new Intent(up).addFlags(flags), type, token, null, -1);
    }
    system.lifecycle.update();
    return hasParent;
  }

  private boolean isRoot(ActivityRecord activity) {
    return tasks.taskOf(activity).activities.indexOf(activity) == 0;
  }

  public int getTaskForActivity(IBinder token, boolean onlyRoot) {
    ActivityRecord activity = tasks.find(token);
    return activity == null || (onlyRoot && !isRoot(activity)) ? -1 : tasks.taskOf(activity).id;
  }

  public boolean isTopOfTask(IBinder token) {
    ActivityRecord activity = tasks.find(token);
    return activity != null && !activity.finishing && tasks.taskOf(activity).top() == activity;
  }

  public boolean willActivityBeVisible(IBinder token) {
    return tasks.visible().contains(tasks.find(token));
  }

  public Configuration getTaskConfiguration() {
    return system.lifecycle.configuration();
  }

  public ComponentName getCallingActivity(IBinder token) {
    ActivityRecord activity = tasks.find(token);
    return activity == null || activity.caller == null
        ? null
        : activity.caller.activity().component();
  }

  public String getCallingPackage(IBinder token) {
    ComponentName caller = getCallingActivity(token);
    return caller == null ? null : caller.getPackageName();
  }

  public void setRequestedOrientation(IBinder token, int orientation) {
    change(token, activity -> activity.orientation = orientation);
  }

  public int getRequestedOrientation(IBinder token) {
    ActivityRecord activity = tasks.find(token);
    return activity == null ? -1 : activity.orientation;
  }

  public boolean convertFromTranslucent(IBinder token) {
    return change(token, activity -> activity.translucent = false);
  }

  public boolean convertToTranslucent(IBinder token) {
    change(token, activity -> activity.translucent = true);
    // False tells the activity that there is nothing below it to wait for.
    return false;
  }
}
