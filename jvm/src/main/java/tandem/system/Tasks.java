package tandem.system;

import static android.content.Intent.FLAG_ACTIVITY_CLEAR_TASK;
import static android.content.Intent.FLAG_ACTIVITY_CLEAR_TOP;
import static android.content.Intent.FLAG_ACTIVITY_MULTIPLE_TASK;
import static android.content.Intent.FLAG_ACTIVITY_NEW_TASK;
import static android.content.Intent.FLAG_ACTIVITY_REORDER_TO_FRONT;
import static android.content.Intent.FLAG_ACTIVITY_SINGLE_TOP;
import static android.content.pm.ActivityInfo.LAUNCH_MULTIPLE;
import static android.content.pm.ActivityInfo.LAUNCH_SINGLE_INSTANCE;
import static android.content.pm.ActivityInfo.LAUNCH_SINGLE_TASK;
import static android.content.pm.ActivityInfo.LAUNCH_SINGLE_TOP;

import android.app.Activity;
import android.app.ResultInfo;
import android.content.Intent;
import android.os.IBinder;
import com.android.internal.content.ReferrerIntent;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.WeakHashMap;
import java.util.stream.Stream;

/**
 * The app's back stacks, and where a started activity goes in them. It sends nothing to the app.
 */
final class Tasks {
  static final class Task {
    final int id;
    final String affinity;

    /** Bottom first. */
    final List<ActivityRecord> activities = new ArrayList<>();

    boolean behindHome;

    Task(int id, String affinity) {
      this.id = id;
      this.affinity = affinity;
    }

    ActivityRecord root() {
      return activities.get(0);
    }

    ActivityRecord top() {
      return activities.get(activities.size() - 1);
    }
  }

  /** Front first. None is empty. */
  private final List<Task> tasks = new ArrayList<>();

  /** Finished, with an instance that is yet to be destroyed. */
  private final List<ActivityRecord> finishing = new ArrayList<>();

  /** An activity that has finished still starts others in the task that it was in. */
  private final Map<ActivityRecord, Task> homes = new WeakHashMap<>();

  private int lastId;

  List<Task> tasks() {
    return List.copyOf(tasks);
  }

  List<ActivityRecord> all() {
    return Stream.concat(
            tasks.stream().flatMap(task -> task.activities.stream()), finishing.stream())
        .toList();
  }

  /** Null if Android no longer knows the activity. */
  ActivityRecord find(IBinder token) {
    return all().stream().filter(activity -> activity.token == token).findFirst().orElse(null);
  }

  Task taskOf(ActivityRecord activity) {
    return homes.get(activity);
  }

  /** What the user can see, top first: down to the first activity that fills the screen. */
  List<ActivityRecord> visible() {
    List<ActivityRecord> visible = new ArrayList<>();
    for (Task task : tasks) {
      for (int i = task.activities.size() - 1; i >= 0 && !task.behindHome; i--) {
        visible.add(task.activities.get(i));
        if (!task.activities.get(i).translucent) {
          return visible;
        }
      }
    }
    return visible;
  }

  void goHome() {
    tasks.forEach(task -> task.behindHome = true);
  }

  void moveToFront(Task task) {
    tasks.remove(task);
    tasks.add(0, task);
    task.behindHome = false;
  }

  void moveToBack(Task task) {
    if (tasks.remove(task)) {
      tasks.add(task);
    }
    task.behindHome = true;
  }

  /** Places an activity as its launch mode and flags say. False if an old one was used instead. */
  boolean start(ActivityRecord started, ActivityRecord source) {
    int flags = started.intent.getFlags();
    int mode = started.info.launchMode;
    boolean isSingle = mode == LAUNCH_SINGLE_TASK || mode == LAUNCH_SINGLE_INSTANCE;
    boolean choosesTask =
        (flags & FLAG_ACTIVITY_NEW_TASK) != 0
            || isSingle
            || source == null
            || source.info.launchMode == LAUNCH_SINGLE_INSTANCE;
    Task task = choosesTask ? reusableTask(started) : taskOf(source);
    if (task == null) {
      task = new Task(++lastId, started.info.taskAffinity);
    }
    ActivityRecord old = last(task, started);
    boolean isSingleTop = (flags & FLAG_ACTIVITY_SINGLE_TOP) != 0 || mode == LAUNCH_SINGLE_TOP;
    ActivityRecord reused = null;
    if (choosesTask && (flags & FLAG_ACTIVITY_CLEAR_TASK) != 0) {
      finishFrom(task, 0);
    } else if (old != null && (isSingle || (flags & FLAG_ACTIVITY_CLEAR_TOP) != 0)) {
      reused = mode == LAUNCH_MULTIPLE && !isSingleTop ? null : old;
      finishFrom(task, task.activities.indexOf(old) + (reused == null ? 0 : 1));
    } else if (old != null && (flags & FLAG_ACTIVITY_REORDER_TO_FRONT) != 0) {
      task.activities.remove(old);
      task.activities.add(old);
      reused = old;
    } else if (old != null && old == task.top() && isSingleTop && started.caller == null) {
      reused = old;
    } else if (choosesTask && old != null && task.root().intent.filterEquals(started.intent)) {
      moveToFront(task);
      return false;
    }
    if (reused == null) {
      task.activities.add(started);
      homes.put(started, task);
    } else {
      reused.newIntents.add(new ReferrerIntent(started.intent, started.info.packageName));
      answer(started, Activity.RESULT_CANCELED, null);
    }
    moveToFront(task);
    return reused == null;
  }

  private Task reusableTask(ActivityRecord started) {
    boolean wantsOwn =
        (started.intent.getFlags() & FLAG_ACTIVITY_MULTIPLE_TASK) != 0
            && started.info.launchMode <= LAUNCH_SINGLE_TOP;
    boolean isAlone = started.info.launchMode == LAUNCH_SINGLE_INSTANCE;
    Stream<Task> byRoot =
        tasks.stream().filter(task -> task.root().component().equals(started.component()));
    Stream<Task> byAffinity =
        tasks.stream()
            .filter(task -> !isAlone && task.root().info.launchMode != LAUNCH_SINGLE_INSTANCE)
            .filter(
                task -> task.affinity != null && task.affinity.equals(started.info.taskAffinity));
    return wantsOwn ? null : Stream.concat(byRoot, byAffinity).findFirst().orElse(null);
  }

  /** The topmost activity in a task of the same class as {@code like}. */
  static ActivityRecord last(Task task, ActivityRecord like) {
    return task.activities.stream()
        .filter(activity -> activity.component().equals(like.component()))
        .reduce((below, above) -> above)
        .orElse(null);
  }

  void finishFrom(Task task, int position) {
    while (task.activities.size() > position) {
      finish(task.top(), Activity.RESULT_CANCELED, null);
    }
  }

  void finish(ActivityRecord activity, int resultCode, Intent data) {
    if (activity.finishing) {
      return;
    }
    activity.finishing = true;
    answer(activity, resultCode, data);
    taskOf(activity).activities.remove(activity);
    tasks.removeIf(task -> task.activities.isEmpty());
    if (activity.state != ActivityRecord.State.NO_INSTANCE) {
      finishing.add(activity);
    }
  }

  static void answer(ActivityRecord activity, int resultCode, Intent data) {
    ActivityRecord.Caller caller = activity.caller;
    activity.caller = null;
    if (caller != null) {
      caller
          .activity()
          .results
          .add(new ResultInfo(caller.fragment(), caller.requestCode(), resultCode, data));
    }
  }

  /** Its instance is gone. */
  void destroyed(ActivityRecord activity) {
    activity.state = ActivityRecord.State.NO_INSTANCE;
    finishing.remove(activity);
  }

  void clear() {
    tasks.clear();
    finishing.clear();
    homes.clear();
  }
}
