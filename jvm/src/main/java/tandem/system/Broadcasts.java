package tandem.system;

import android.app.ActivityManager;
import android.app.IApplicationThread;
import android.content.IIntentReceiver;
import android.content.Intent;
import android.content.IntentFilter;
import android.content.pm.ActivityInfo;
import android.content.pm.ResolveInfo;
import android.content.res.CompatibilityInfo;
import android.os.Build;
import android.os.Bundle;
import android.os.IBinder;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.Deque;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** Delivers broadcasts to the app's registered and declared receivers. */
final class Broadcasts {
  private static final int PROCESS_STATE = ActivityManager.PROCESS_STATE_RECEIVER;
  private static final long RECEIVER_TIMEOUT_MILLIS = 10_000;

  /** An app that broadcasts faster than it receives loses the rest. */
  private static final int MOST_QUEUED = 1000;

  /** Exactly one of {@code registered} and {@code declared} is set. */
  private record Receiver(IIntentReceiver registered, ActivityInfo declared, IntentFilter filter) {
    int priority() {
      return filter == null ? 0 : filter.getPriority();
    }
  }

  /** One that goes to its receivers in turn, each of which says when it has finished. */
  private static final class InTurn {
    Intent intent;
    Deque<Receiver> receivers;
    IIntentReceiver last;
    boolean ordered;
    int code;
    String data;
    Bundle extras;
  }

  private final SystemServer system;
  private final List<Receiver> registered = new ArrayList<>();
  private final Map<String, Intent> sticky = new LinkedHashMap<>();
  private final Deque<InTurn> queue = new ArrayDeque<>();
  private boolean isWaiting;

  Broadcasts(SystemServer system) {
    this.system = system;
  }

  /** Only receivers of a running process get what the system announces. */
  void fromSystem(Intent intent) {
    send(intent.addFlags(Intent.FLAG_RECEIVER_REGISTERED_ONLY), null, null, 0, null, null, false);
  }

  void stickyFromSystem(Intent intent) {
    sticky.put(intent.getAction(), intent);
    fromSystem(intent);
  }

  public Intent registerReceiverWithFeature(
      IApplicationThread app,
      String name,
      String feature,
      String id,
      IIntentReceiver receiver,
      IntentFilter filter) {
    Receiver added = new Receiver(receiver, null, new IntentFilter(filter));
    List<Intent> stuck =
        sticky.values().stream().filter(intent -> accepts(added, intent, null)).toList();
    if (receiver != null) {
      registered.add(added);
      stuck.forEach(intent -> deliver(receiver, intent, 0, null, null, false, true));
    }
    return stuck.isEmpty() ? null : Remote.copy(stuck.get(0));
  }

  public void unregisterReceiver(IIntentReceiver receiver) {
    registered.removeIf(it -> it.registered() == receiver);
  }

  public int broadcastIntentWithFeature(
      IApplicationThread app,
      String feature,
      Intent intent,
      String type,
      IIntentReceiver last,
      int code,
      String data,
      Bundle extras,
      String[] required,
      String[] excluded,
      String[] excludedApps,
      int operation,
      Bundle options,
      boolean ordered,
      boolean isSticky) {
    if (isSticky) {
      sticky.put(intent.getAction(), Remote.copy(intent));
    }
    send(intent, type, last, code, data, extras, ordered);
    return ActivityManager.BROADCAST_SUCCESS;
  }

  void send(
      Intent given,
      String type,
      IIntentReceiver last,
      int code,
      String data,
      Bundle extras,
      boolean ordered) {
    Intent intent = Remote.copy(given);
    List<Receiver> inTurn = new ArrayList<>();
    for (Receiver receiver : List.copyOf(registered)) {
      if (!accepts(receiver, intent, type)) {
        continue;
      }
      if (ordered) {
        inTurn.add(receiver);
      } else {
        deliver(receiver.registered(), intent, code, data, extras, false, false);
      }
    }
    // Since Android 8 a manifest's receivers get only what is addressed to their app.
    boolean isAddressed =
        intent.getComponent() != null
            || intent.getPackage() != null
            || system.app.targetApi() < Build.VERSION_CODES.O;
    if (isAddressed && (intent.getFlags() & Intent.FLAG_RECEIVER_REGISTERED_ONLY) == 0) {
      for (ResolveInfo found : system.packages.queryIntentReceivers(intent, type, 0).getList()) {
        inTurn.add(new Receiver(null, found.activityInfo, found.filter));
      }
    }
    if ((!inTurn.isEmpty() || last != null) && queue.size() < MOST_QUEUED) {
      inTurn.sort(Comparator.comparingInt(Receiver::priority).reversed());
      InTurn broadcast = new InTurn();
      broadcast.intent = intent;
      broadcast.receivers = new ArrayDeque<>(inTurn);
      broadcast.last = last;
      broadcast.ordered = ordered;
      broadcast.code = code;
      broadcast.data = data;
      broadcast.extras = extras;
      queue.add(broadcast);
      update();
    }
  }

  private boolean accepts(Receiver receiver, Intent intent, String type) {
    return intent.getComponent() == null
        && (intent.getPackage() == null || intent.getPackage().equals(system.app.name))
        && PackageService.matches(receiver.filter(), intent, type);
  }

  private void deliver(
      IIntentReceiver receiver,
      Intent intent,
      int code,
      String data,
      Bundle extras,
      boolean ordered,
      boolean isSticky) {
    Remote.call(
        () ->
            system
                .client()
                .scheduleRegisteredReceiver(
                    receiver,
                    Remote.copy(intent),
                    code,
                    data,
                    extras,
                    ordered,
                    isSticky,
                    !ordered,
                    0,
                    PROCESS_STATE,
                    -1,
                    null));
  }

  void update() {
    while (!isWaiting && !queue.isEmpty() && system.attachedOrStart()) {
      InTurn broadcast = queue.peek();
      Receiver next = broadcast.receivers.poll();
      if (next == null) {
        queue.remove();
        if (broadcast.last != null) {
          deliver(
              broadcast.last,
              broadcast.intent,
              broadcast.code,
              broadcast.data,
              broadcast.extras,
              false,
              false);
        }
        continue;
      }
      isWaiting = true;
      system.timers.set(
          this,
          RECEIVER_TIMEOUT_MILLIS,
          () -> finishReceiver(null, broadcast.code, broadcast.data, broadcast.extras, false));
      if (next.declared() == null) {
        deliver(
            next.registered(),
            broadcast.intent,
            broadcast.code,
            broadcast.data,
            broadcast.extras,
            true,
            false);
      } else {
        Intent addressed =
            Remote.copy(broadcast.intent).setComponent(next.declared().getComponentName());
        Remote.call(
            () ->
                system
                    .client()
                    .scheduleReceiver(
                        addressed,
                        next.declared(),
                        CompatibilityInfo.DEFAULT_COMPATIBILITY_INFO,
                        broadcast.code,
                        broadcast.data,
                        broadcast.extras,
                        broadcast.ordered,
                        false,
                        0,
                        PROCESS_STATE,
                        -1,
                        null));
      }
    }
  }

  public void finishReceiver(
      IBinder receiver, int code, String data, Bundle extras, boolean abort) {
    if (!isWaiting) {
      return;
    }
    isWaiting = false;
    system.timers.cancel(this);
    InTurn broadcast = queue.element();
    broadcast.code = code;
    broadcast.data = data;
    broadcast.extras = extras;
    if (abort && broadcast.ordered) {
      broadcast.receivers.clear();
    }
    update();
  }

  void processEnded() {
    registered.clear();
    queue.clear();
    isWaiting = false;
    system.timers.cancel(this);
  }
}
