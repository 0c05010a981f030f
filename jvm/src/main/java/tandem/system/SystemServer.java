package tandem.system;

import android.app.Activity;
import android.app.ActivityManager;
import android.app.IApplicationThread;
import android.app.NotificationManager;
import android.content.Intent;
import android.content.pm.ActivityInfo;
import android.content.pm.PackageManager;
import android.content.pm.ProviderInfoList;
import android.content.pm.ResolveInfo;
import android.content.res.CompatibilityInfo;
import android.os.BatteryManager;
import android.os.Bundle;
import android.os.IBinder;
import android.os.PowerManager;
import android.provider.Settings;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.TimeZone;
import tandem.patch.LooperPatches;
import tandem.process.Extras;
import tandem.process.RunningProcess;
import tandem.process.RunningProcess.End;

/**
 * Stands where Android's system server would, for one app. Its monitor guards the state of every
 * service, whichever thread calls.
 */
public final class SystemServer {
  /** Optional on Android, so that callers do without them. */
  private static final Set<String> ABSENT =
      Set.of(
          "autofill",
          "content_capture",
          "game",
          "graphicsstats",
          "nfc",
          "performance_hint",
          "textclassification",
          "translation");

  public final Events events = new Events();
  public final Timers timers = new Timers();
  final Binders binders = new Binders(this);
  final InstalledApp app;
  private final Tasks tasks = new Tasks();

  public final WindowService windows = new WindowService(this, tasks);
  final Lifecycle lifecycle = new Lifecycle(this, tasks);
  final ActivityStarter starter = new ActivityStarter(this, tasks);
  final ServiceHost services = new ServiceHost(this);
  final Broadcasts broadcasts = new Broadcasts(this);
  final PendingIntents pendingIntents = new PendingIntents(this);
  final Providers providers = new Providers(this);
  final SettingsProvider settings = new SettingsProvider(this);
  final DisplayService display = new DisplayService(this);
  final PermissionService permissions;
  final PackageService packages;
  private final JobScheduler jobs = new JobScheduler(this);
  private final ConnectivityService connectivity = new ConnectivityService(this);
  private final LocationService location = new LocationService(this);
  private final NotificationService notifications = new NotificationService(this);
  private final SmallServices small = new SmallServices(this);
  private final Map<String, IBinder> byName = new HashMap<>();

  private volatile Phone phone;
  private volatile RunningProcess process;
  private IApplicationThread client;
  private int lastPid;
  private boolean inFront;

  public SystemServer(InstalledApp app, int firstPid) {
    this.app = app;
    this.lastPid = firstPid;
    permissions = new PermissionService(app, this::phone);
    packages = new PackageService(app, permissions);
  }

  /** Null if a device may lack this service. */
  public IBinder service(String name) {
    synchronized (byName) {
      return ABSENT.contains(name)
          ? null
          : byName.computeIfAbsent(name, it -> binders.binder(answerers(it)));
    }
  }

  private Object[] answerers(String service) {
    return switch (service) {
      case "activity" ->
          new Object[] {this, services, broadcasts, pendingIntents, providers, permissions, small};
      case "activity_task" -> new Object[] {starter};
      case "alarm" -> new Object[] {pendingIntents.new Alarms()};
      case "connectivity" -> new Object[] {connectivity};
      case "content" -> new Object[] {providers};
      case "display", "window" -> new Object[] {display};
      case "jobscheduler" -> new Object[] {jobs};
      case "location" -> new Object[] {location};
      case "notification" -> new Object[] {notifications};
      case "package", "permissionmgr" -> new Object[] {packages, permissions, small};
      case "permission_checker" -> new Object[] {permissions.new Checker()};
      case "accessibility",
          "appops",
          "clipboard",
          "deviceidle",
          "input_method",
          "locale",
          "mount",
          "power",
          "uimode",
          "user" ->
          new Object[] {small};
      default -> new Object[0];
    };
  }

  public Phone phone() {
    return phone;
  }

  /** Null while the app has no process. */
  public RunningProcess process() {
    return process;
  }

  /** Null until the process has attached. */
  IApplicationThread client() {
    return client;
  }

  /** Whether the app's tasks are in front of the launcher and of other apps. */
  boolean isInFront() {
    return inFront;
  }

  /** Makes a call that may run the app's own code, and does not wait for it. */
  void callApp(Remote.Call call) {
    if (client != null) {
      RunningProcess callee = process;
      Remote.call(() -> callee.onBinderThread(() -> Remote.callNow(call)));
    }
  }

  /** True if the app can be called now. If not, everything is tried again once it can. */
  boolean attachedOrStart() {
    if (process == null) {
      app.makeFolders();
      process = new RunningProcess(++lastPid, app.code, app.apks, events, () -> phone.isOnline());
      events.started(process.pid);
      process.start();
    }
    return client != null && !process.isKilled();
  }

  public void attachApplication(IApplicationThread thread) {
    client = thread;
    ProviderInfoList own =
        ProviderInfoList.fromList(
            new ArrayList<>(packages.providers(PackageManager.GET_META_DATA)));
    Remote.callNow(
        () ->
            thread.bindApplication(
                app.name,
                packages.getApplicationInfo(app.name, 0),
                null,
                null,
                own,
                null,
                null,
                null,
                null,
                null,
                0,
                false,
                false,
                false,
                false,
                lifecycle.configuration(),
                CompatibilityInfo.DEFAULT_COMPATIBILITY_INFO,
                null,
                coreSettings(),
                "unknown",
                null,
                null,
                CompatChanges.disabledFor(app.targetApi()),
                null,
                0,
                0));
    lifecycle.update();
    services.update();
    broadcasts.update();
  }

  private Bundle coreSettings() {
    Bundle core = new Bundle();
    core.putString(
        Settings.System.TIME_12_24, phone.hourFormat().isEmpty() ? null : phone.hourFormat());
    return core;
  }

  /** Takes on new settings, and tells the app as Android would. */
  @SuppressWarnings("deprecation")
  public synchronized void setPhone(Phone next) {
    Phone old = phone;
    phone = next;
    if (old == null || !old.timeZone().equals(next.timeZone())) {
      System.setProperty("user.timezone", next.timeZone());
      TimeZone.setDefault(TimeZone.getTimeZone(next.timeZone()));
      android.icu.util.TimeZone.setICUDefault(null);
      broadcasts.fromSystem(
          new Intent(Intent.ACTION_TIMEZONE_CHANGED)
              .putExtra(Intent.EXTRA_TIMEZONE, next.timeZone()));
    }
    if (old == null || !old.network().equals(next.network())) {
      connectivity.changed(old);
      jobs.update();
    }
    if (old == null) {
      broadcasts.stickyFromSystem(battery());
    } else {
      announceChanges(old);
    }
    lifecycle.update();
  }

  private void announceChanges(Phone old) {
    settings.changed(old);
    if (old.location() != phone.location()) {
      location.changed();
    }
    if (old.isOnline() != phone.isOnline()) {
      broadcasts.fromSystem(
          new Intent(Intent.ACTION_AIRPLANE_MODE_CHANGED).putExtra("state", !phone.isOnline()));
    }
    if (old.batterySaver() != phone.batterySaver()) {
      broadcasts.fromSystem(new Intent(PowerManager.ACTION_POWER_SAVE_MODE_CHANGED));
    }
    if (old.doNotDisturb() != phone.doNotDisturb()) {
      broadcasts.fromSystem(new Intent(NotificationManager.ACTION_INTERRUPTION_FILTER_CHANGED));
    }
    if (!old.locale().equals(phone.locale()) || !old.appLocale().equals(phone.appLocale())) {
      broadcasts.fromSystem(new Intent(Intent.ACTION_LOCALE_CHANGED));
    }
  }

  private static Intent battery() {
    return new Intent(Intent.ACTION_BATTERY_CHANGED)
        .putExtra(BatteryManager.EXTRA_PRESENT, true)
        .putExtra(BatteryManager.EXTRA_LEVEL, 100)
        .putExtra(BatteryManager.EXTRA_SCALE, 100)
        .putExtra(BatteryManager.EXTRA_PLUGGED, 0)
        .putExtra(BatteryManager.EXTRA_HEALTH, BatteryManager.BATTERY_HEALTH_GOOD)
        .putExtra(BatteryManager.EXTRA_STATUS, BatteryManager.BATTERY_STATUS_DISCHARGING);
  }

  /** Starts an activity as the shell does, and gives the protocol's word for how that went. */
  public synchronized Object start(Intent intent) {
    ResolveInfo found = packages.resolveIntent(intent, intent.getType(), 0);
    if (found == null || !found.activityInfo.packageName.equals(app.name)) {
      return intent.getComponent() == null ? "unresolved" : "no_such_activity";
    } else if (!found.activityInfo.exported) {
      return "not_exported";
    } else if (found.activityInfo.permission != null) {
      return Map.of("requires", found.activityInfo.permission);
    }
    inFront = true;
    intent
        .setComponent(found.activityInfo.getComponentName())
        .addFlags(Intent.FLAG_ACTIVITY_NEW_TASK);
    Extras.expect(intent);
    return starter.start(intent, intent.getType(), null, null, -1) == ActivityManager.START_SUCCESS
        ? "started"
        : "brought_to_front";
  }

  public synchronized void setInFront(boolean front) {
    inFront = front;
    if (!front) {
      tasks.goHome();
    } else if (!tasks.tasks().isEmpty()) {
      tasks.moveToFront(tasks.tasks().get(0));
    }
    lifecycle.update();
  }

  /** Closes another app's activity that is on top, if there is one. */
  public synchronized boolean leaveForeignActivity() {
    ActivityRecord top =
        tasks.visible().stream().findFirst().filter(ActivityRecord::isForeign).orElse(null);
    if (top != null) {
      String[] asked =
          top.intent.getStringArrayExtra(PackageManager.EXTRA_REQUEST_PERMISSIONS_NAMES);
      Intent answers =
          asked == null
              ? null
              : new Intent()
                  .putExtra(PackageManager.EXTRA_REQUEST_PERMISSIONS_NAMES, asked)
                  .putExtra(
                      PackageManager.EXTRA_REQUEST_PERMISSIONS_RESULTS,
                      Arrays.stream(asked).mapToInt(permissions::checkPermission).toArray());
      tasks.finish(top, asked == null ? Activity.RESULT_CANCELED : Activity.RESULT_OK, answers);
      lifecycle.update();
    }
    return top != null;
  }

  /** Whether Android would kill the process for want of memory. */
  public synchronized boolean isKillable() {
    return tasks.visible().isEmpty() && !services.hasForegroundService();
  }

  /** Forgets a process whose threads have ended, and starts another if an activity needs one. */
  public synchronized void processEnded(boolean forceStopped) {
    End end = process == null ? End.STOPPED : process.end();
    if (process != null) {
      events.ended(end.name().toLowerCase(Locale.ROOT));
    }
    Remote.takeCalls();
    process = null;
    client = null;
    LooperPatches.forgetQueues();
    boolean hasFailed = end != End.STOPPED && end != End.EXITED;
    lifecycle.processEnded(hasFailed);
    services.processEnded(!hasFailed && !forceStopped);
    jobs.processEnded(!forceStopped);
    List.<Runnable>of(
            windows::processEnded,
            broadcasts::processEnded,
            providers::processEnded,
            pendingIntents::processEnded,
            connectivity::processEnded,
            location::processEnded,
            display::processEnded)
        .forEach(Runnable::run);
    if (forceStopped || end == End.UNSUPPORTED || end == End.NOT_RESPONDING) {
      tasks.clear();
      timers.clear();
      pendingIntents.clear();
    }
    lifecycle.update();
  }

  /** Forgets what the system keeps of the app. The simulator deletes its files. */
  public synchronized void clearData() {
    packages.clearData();
    settings.clearData();
    notifications.clearData();
    small.clearData();
    lifecycle.ownNightMode = 0;
  }

  /** The app's tasks and what is on top of them, for a reply. */
  public synchronized Map<String, Object> describeTasks() {
    List<ActivityRecord> visible = tasks.visible();
    inFront = !visible.isEmpty();
    List<String> activities = new ArrayList<>();
    for (Tasks.Task task : tasks.tasks()) {
      for (int i = task.activities.size() - 1; i >= 0; i--) {
        if (!task.activities.get(i).isForeign()) {
          activities.add(task.activities.get(i).info.name);
        }
      }
    }
    Map<String, Object> described = new HashMap<>();
    described.put("activities", activities);
    described.put("in_front", inFront);
    described.put("rotation", lifecycle.configuration().windowConfiguration.getRotation());
    described.put(
        "resizable",
        tasks.tasks().stream()
            .allMatch(task -> ActivityInfo.isResizeableMode(task.root().info.resizeMode)));
    if (inFront && visible.get(0).isForeign()) {
      String[] asked =
          visible.get(0).intent.getStringArrayExtra(PackageManager.EXTRA_REQUEST_PERMISSIONS_NAMES);
      described.put(
          asked == null ? "other_app" : "permission_request",
          asked == null
              ? String.valueOf(visible.get(0).intent.getAction())
              : Arrays.stream(asked).map(String::valueOf).toList());
    }
    return described;
  }
}
