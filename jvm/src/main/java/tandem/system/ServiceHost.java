package tandem.system;

import android.app.ActivityManager;
import android.app.IApplicationThread;
import android.app.IServiceConnection;
import android.app.Notification;
import android.app.Service;
import android.app.ServiceStartArgs;
import android.content.ComponentName;
import android.content.Context;
import android.content.Intent;
import android.content.pm.PackageManager;
import android.content.pm.ParceledListSlice;
import android.content.pm.ResolveInfo;
import android.content.pm.ServiceInfo;
import android.content.res.CompatibilityInfo;
import android.os.Binder;
import android.os.IBinder;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** The app's started and bound services. */
final class ServiceHost {
  private static final int PROCESS_STATE = ActivityManager.PROCESS_STATE_SERVICE;

  /** What {@code serviceDoneExecuting} calls the end of {@code onStartCommand}. */
  private static final int DONE_STARTING = 1;

  /** The clients of one intent. The service is asked for its binder once for all of them. */
  private static final class Binding {
    final Map<IServiceConnection, Boolean> keepsAlive = new LinkedHashMap<>();
    boolean requested;
    boolean published;
    boolean bound;
    boolean wantsRebind;
    IBinder binder;
  }

  private static final class Record extends Binder {
    final ServiceInfo info;
    final Map<Intent.FilterComparison, Binding> bindings = new LinkedHashMap<>();
    final List<ServiceStartArgs> starts = new ArrayList<>();
    boolean created;
    boolean started;
    boolean foreground;
    int lastStart;
    int startResult = Service.START_NOT_STICKY;
    Intent lastIntent;

    Record(ServiceInfo info) {
      this.info = info;
    }

    boolean isNeeded() {
      return started
          || bindings.values().stream().anyMatch(it -> it.keepsAlive.containsValue(true));
    }
  }

  private final SystemServer system;
  private final Map<ComponentName, Record> services = new LinkedHashMap<>();

  ServiceHost(SystemServer system) {
    this.system = system;
  }

  /** Null if the app has no such service. */
  private Record find(Intent intent, String type) {
    ResolveInfo found = system.packages.resolveService(intent, type, PackageManager.GET_META_DATA);
    return found == null
        ? null
        : services.computeIfAbsent(
            found.serviceInfo.getComponentName(), name -> new Record(found.serviceInfo));
  }

  /** Creates, starts, binds and destroys services until each is as its clients want it. */
  void update() {
    for (Record service : List.copyOf(services.values())) {
      if (service.isNeeded() && system.attachedOrStart()) {
        bringUp(service, system.client());
      } else if (service.created) {
        bringDown(service, system.client());
      }
    }
  }

  private void bringUp(Record service, IApplicationThread app) {
    if (!service.created) {
      service.created = true;
      Remote.call(
          () ->
              app.scheduleCreateService(
                  service,
                  service.info,
                  CompatibilityInfo.DEFAULT_COMPATIBILITY_INFO,
                  PROCESS_STATE));
    }
    service.bindings.forEach(
        (key, binding) -> {
          boolean hasClients = !binding.keepsAlive.isEmpty();
          if (hasClients && (!binding.requested || binding.wantsRebind)) {
            boolean again = binding.requested;
            binding.requested = true;
            binding.bound = true;
            binding.wantsRebind = false;
            Remote.call(
                () ->
                    app.scheduleBindService(
                        service, Remote.copy(key.getIntent()), again, PROCESS_STATE, 0));
          } else if (!hasClients) {
            unbind(service, key.getIntent(), binding, app);
          }
        });
    if (!service.starts.isEmpty()) {
      List<ServiceStartArgs> starts = new ArrayList<>(service.starts);
      service.starts.clear();
      Remote.call(() -> app.scheduleServiceArgs(service, new ParceledListSlice<>(starts)));
    }
  }

  private static void unbind(
      Record service, Intent intent, Binding binding, IApplicationThread app) {
    if (binding.bound) {
      binding.bound = false;
      Remote.call(() -> app.scheduleUnbindService(service, Remote.copy(intent)));
    }
  }

  private void bringDown(Record service, IApplicationThread app) {
    service.bindings.forEach(
        (key, binding) -> {
          binding
              .keepsAlive
              .keySet()
              .forEach(
                  client ->
                      Remote.call(
                          () -> client.connected(service.info.getComponentName(), null, true)));
          unbind(service, key.getIntent(), binding, app);
        });
    Remote.call(() -> app.scheduleStopService(service));
    services.remove(service.info.getComponentName());
  }

  public ComponentName startService(IApplicationThread app, Intent intent, String type) {
    Record service = find(intent, type);
    if (service == null) {
      return null;
    }
    service.lastIntent = Remote.copy(intent);
    service.started = true;
    service.starts.add(new ServiceStartArgs(false, ++service.lastStart, 0, Remote.copy(intent)));
    update();
    return service.info.getComponentName();
  }

  public int stopService(IApplicationThread app, Intent intent, String type) {
    Record service = find(intent, type);
    return service != null && service.created && stopServiceToken(null, service, -1) ? 1 : 0;
  }

  public boolean stopServiceToken(ComponentName name, IBinder token, int startId) {
    if (!(token instanceof Record service) || (startId >= 0 && startId != service.lastStart)) {
      return false;
    }
    service.started = false;
    update();
    return true;
  }

  public int bindServiceInstance(
      IApplicationThread app,
      IBinder activity,
      Intent intent,
      String type,
      IServiceConnection client,
      long flags) {
    Record service = find(intent, type);
    if (service == null) {
      return 0;
    }
    Binding binding =
        service.bindings.computeIfAbsent(
            new Intent.FilterComparison(Remote.copy(intent)), key -> new Binding());
    binding.keepsAlive.merge(client, (flags & Context.BIND_AUTO_CREATE) != 0, Boolean::logicalOr);
    if (binding.published) {
      Remote.call(() -> client.connected(service.info.getComponentName(), binding.binder, false));
    }
    update();
    return 1;
  }

  public boolean unbindService(IServiceConnection client) {
    services
        .values()
        .forEach(service -> service.bindings.values().forEach(it -> it.keepsAlive.remove(client)));
    update();
    return true;
  }

  public void publishService(IBinder token, Intent intent, IBinder binder) {
    Record service = (Record) token;
    Binding binding = service.bindings.get(new Intent.FilterComparison(intent));
    if (binding != null && !binding.published && services.containsValue(service)) {
      binding.published = true;
      binding.binder = binder;
      for (IServiceConnection client : List.copyOf(binding.keepsAlive.keySet())) {
        Remote.call(() -> client.connected(service.info.getComponentName(), binder, false));
      }
    }
  }

  public void unbindFinished(IBinder token, Intent intent) {
    Binding binding = ((Record) token).bindings.get(new Intent.FilterComparison(intent));
    if (binding != null) {
      binding.wantsRebind = true;
      update();
    }
  }

  public void serviceDoneExecuting(IBinder token, int step, int startId, int result) {
    if (step == DONE_STARTING) {
      ((Record) token).startResult = result;
    }
  }

  public void setServiceForeground(
      ComponentName name, IBinder token, int id, Notification notification) {
    ((Record) token).foreground = notification != null;
  }

  public IBinder peekService(Intent intent, String type) {
    Record service = find(intent, type);
    Binding binding =
        service == null ? null : service.bindings.get(new Intent.FilterComparison(intent));
    return binding == null ? null : binding.binder;
  }

  public List<ActivityManager.RunningServiceInfo> getServices() {
    List<ActivityManager.RunningServiceInfo> running = new ArrayList<>();
    for (Record service : services.values()) {
      if (service.created) {
        ActivityManager.RunningServiceInfo info = new ActivityManager.RunningServiceInfo();
        info.service = service.info.getComponentName();
        info.process = system.app.name;
        info.uid = InstalledApp.UID;
        info.pid = system.process().pid;
        info.started = service.started;
        info.foreground = service.foreground;
        running.add(info);
      }
    }
    return running;
  }

  boolean hasForegroundService() {
    return services.values().stream().anyMatch(service -> service.foreground);
  }

  /**
   * Unless the app was stopped or failed, its sticky services start again with its next process.
   */
  void processEnded(boolean keepsSticky) {
    List<Record> old = List.copyOf(services.values());
    services.clear();
    for (Record service : old) {
      if (keepsSticky && service.started && service.startResult != Service.START_NOT_STICKY) {
        Record next = new Record(service.info);
        next.started = true;
        next.lastStart = service.lastStart + 1;
        if (service.startResult == Service.START_REDELIVER_INTENT) {
          next.starts.add(
              new ServiceStartArgs(
                  false, next.lastStart, Service.START_FLAG_REDELIVERY, service.lastIntent));
        } else if (service.startResult == Service.START_STICKY) {
          next.starts.add(new ServiceStartArgs(false, next.lastStart, 0, null));
        }
        services.put(service.info.getComponentName(), next);
      }
    }
  }
}
