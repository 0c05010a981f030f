package tandem.system;

import android.app.Activity;
import android.app.ActivityManager;
import android.app.IActivityClientController;
import android.app.IApplicationThread;
import android.content.ComponentName;
import android.content.IIntentSender;
import android.content.Intent;
import android.content.pm.ActivityInfo;
import android.content.pm.ConfigurationInfo;
import android.content.pm.PackageManager;
import android.content.pm.ResolveInfo;
import android.content.res.AssetManager;
import android.content.res.Resources;
import android.content.res.TypedArray;
import android.os.IBinder;
import java.util.ArrayList;
import java.util.List;

/** Starts activities, for the app through {@code IActivityTaskManager} and for the shell. */
final class ActivityStarter {
  /** An app that starts activities without end is stopped here, as memory would stop it. */
  private static final int MOST_ACTIVITIES = 200;

  private final SystemServer system;
  private final Tasks tasks;
  private Resources resources;

  ActivityStarter(SystemServer system, Tasks tasks) {
    this.system = system;
    this.tasks = tasks;
  }

  /** Gives one of {@code ActivityManager.START_*}. */
  int start(Intent given, String type, IBinder sourceToken, String fragment, int requestCode) {
    Intent intent = Remote.copy(given);
    ResolveInfo found =
        system.packages.resolveIntent(
            intent, type, PackageManager.MATCH_DEFAULT_ONLY | PackageManager.GET_META_DATA);
    if (found == null) {
      return intent.getComponent() == null
          ? ActivityManager.START_INTENT_NOT_RESOLVED
          : ActivityManager.START_CLASS_NOT_FOUND;
    }
    if (tasks.all().size() >= MOST_ACTIVITIES) {
      throw new OutOfMemoryError("the app started more than " + MOST_ACTIVITIES + " activities");
    }
    ActivityInfo info = found.activityInfo;
    intent.setComponent(new ComponentName(info.packageName, info.name));
    ActivityRecord started = new ActivityRecord(info, intent, isTranslucent(info));
    ActivityRecord source = tasks.find(sourceToken);
    if (source != null && requestCode >= 0 && !source.finishing) {
      started.caller = new ActivityRecord.Caller(source, fragment, requestCode);
    } else if (source != null && (intent.getFlags() & Intent.FLAG_ACTIVITY_FORWARD_RESULT) != 0) {
      started.caller = source.caller;
      source.caller = null;
    }
    if ((intent.getFlags() & Intent.FLAG_ACTIVITY_NEW_TASK) != 0) {
      Tasks.answer(started, Activity.RESULT_CANCELED, null);
    }
    boolean isNew = tasks.start(started, source);
    if (!system.isInFront()) {
      tasks.goHome();
    }
    system.lifecycle.update();
    return isNew ? ActivityManager.START_SUCCESS : ActivityManager.START_TASK_TO_FRONT;
  }

  @SuppressWarnings("deprecation")
  private boolean isTranslucent(ActivityInfo info) {
    if (!info.packageName.equals(system.app.name)) {
      return info.packageName.equals(OtherApps.PERMISSIONS);
    }
    if (resources == null) {
      AssetManager assets = new AssetManager();
      system.app.manifest.getAllCodePaths().forEach(assets::addAssetPath);
      resources =
          new Resources(
              assets, Resources.getSystem().getDisplayMetrics(), system.lifecycle.configuration());
    }
    Resources.Theme theme = resources.newTheme();
    theme.applyStyle(info.getThemeResource(), true);
    TypedArray window = theme.obtainStyledAttributes(com.android.internal.R.styleable.Window);
    boolean isTranslucent = ActivityInfo.isTranslucentOrFloating(window);
    window.recycle();
    return isTranslucent;
  }

  public int startActivity(
      IApplicationThread app,
      String name,
      String feature,
      Intent intent,
      String type,
      IBinder source,
      String fragment,
      int requestCode) {
    return start(intent, type, source, fragment, requestCode);
  }

  public int startActivities(
      IApplicationThread app,
      String name,
      String feature,
      Intent[] intents,
      String[] types,
      IBinder source) {
    IBinder from = source;
    for (int i = 0; i < intents.length; i++) {
      int result = start(intents[i], types[i], from, null, -1);
      if (result < ActivityManager.START_SUCCESS) {
        return result;
      }
      from = tasks.tasks().get(0).top().token;
    }
    return ActivityManager.START_SUCCESS;
  }

  public int startActivityIntentSender(
      IApplicationThread app,
      IIntentSender sender,
      IBinder allowed,
      Intent extra,
      String type,
      IBinder source,
      String fragment,
      int requestCode) {
    return system.pendingIntents.send(sender, extra, source, fragment, requestCode);
  }

  public IActivityClientController getActivityClientController() {
    return system.lifecycle.controller();
  }

  public List<ActivityManager.RunningTaskInfo> getTasks() {
    List<ActivityManager.RunningTaskInfo> running = new ArrayList<>();
    for (Tasks.Task task : tasks.tasks()) {
      ActivityManager.RunningTaskInfo info = new ActivityManager.RunningTaskInfo();
      info.taskId = task.id;
      info.baseIntent = Remote.copy(task.root().intent);
      info.baseActivity = task.root().component();
      info.topActivity = task.top().component();
      info.numActivities = task.activities.size();
      running.add(info);
    }
    return running;
  }

  public ConfigurationInfo getDeviceConfigurationInfo() {
    return new ConfigurationInfo();
  }
}
