package tandem.system;

import android.app.ActivityManager;
import android.app.AlarmManager;
import android.app.IAlarmCompleteListener;
import android.app.IAlarmListener;
import android.app.IApplicationThread;
import android.app.PendingIntent;
import android.content.IIntentReceiver;
import android.content.IIntentSender;
import android.content.Intent;
import android.os.Bundle;
import android.os.IBinder;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import tandem.hooks.Clock;

/** Pending intents, and the alarms that send them. */
final class PendingIntents {
  /** Android delays an alarm that is nearer than this, and repeats none faster than the next. */
  private static final long SOONEST_ALARM_MILLIS = 5_000;

  private static final long SHORTEST_INTERVAL_MILLIS = 60_000;

  private static final int ONLY_FOR_LOOKUP =
      PendingIntent.FLAG_NO_CREATE
          | PendingIntent.FLAG_CANCEL_CURRENT
          | PendingIntent.FLAG_UPDATE_CURRENT;

  private record Key(int kind, int requestCode, Intent.FilterComparison intent, int flags) {}

  private final class Sender extends IIntentSender.Stub {
    final Key key;
    Intent intent;
    String type;
    IBinder activity;

    Sender(Key key) {
      this.key = key;
    }

    @Override
    public void send(
        int code,
        Intent extra,
        String type,
        IBinder allowed,
        IIntentReceiver finished,
        String permission,
        Bundle options) {
      synchronized (system) {
        PendingIntents.this.send(this, extra, null, null, -1);
      }
    }
  }

  private final SystemServer system;
  private final Map<Key, Sender> senders = new HashMap<>();
  private final Set<IAlarmListener> listeners = new HashSet<>();

  PendingIntents(SystemServer system) {
    this.system = system;
  }

  public IIntentSender getIntentSenderWithFeature(
      int kind,
      String name,
      String feature,
      IBinder activity,
      String fragment,
      int requestCode,
      Intent[] intents,
      String[] types,
      int flags) {
    Intent intent =
        intents == null || intents.length == 0
            ? new Intent()
            : Remote.copy(intents[intents.length - 1]);
    Key key =
        new Key(kind, requestCode, new Intent.FilterComparison(intent), flags & ~ONLY_FOR_LOOKUP);
    if ((flags & PendingIntent.FLAG_CANCEL_CURRENT) != 0) {
      senders.remove(key);
    }
    Sender sender = senders.get(key);
    boolean isNew = sender == null && (flags & PendingIntent.FLAG_NO_CREATE) == 0;
    if (isNew) {
      sender = new Sender(key);
      senders.put(key, sender);
    }
    if (isNew || (sender != null && (flags & PendingIntent.FLAG_UPDATE_CURRENT) != 0)) {
      sender.intent = intent;
      sender.type = types == null || types.length == 0 ? null : types[types.length - 1];
      sender.activity = activity;
    }
    return sender;
  }

  public void cancelIntentSender(IIntentSender sender) {
    senders.values().remove(sender);
  }

  public ActivityManager.PendingIntentInfo getInfoForIntentSender(IIntentSender target) {
    Key key = ((Sender) target).key;
    return new ActivityManager.PendingIntentInfo(
        system.app.name,
        InstalledApp.UID,
        (key.flags() & PendingIntent.FLAG_IMMUTABLE) != 0,
        key.kind());
  }

  public int sendIntentSender(
      IApplicationThread app, IIntentSender sender, IBinder allowed, int code, Intent extra) {
    return send(sender, extra, null, null, -1);
  }

  int send(IIntentSender target, Intent extra, IBinder source, String fragment, int requestCode) {
    if (!(target instanceof Sender sender) || senders.get(sender.key) != sender) {
      return ActivityManager.START_CANCELED;
    }
    Intent intent = Remote.copy(sender.intent);
    if (extra != null && (sender.key.flags() & PendingIntent.FLAG_IMMUTABLE) == 0) {
      intent.fillIn(extra, sender.key.flags());
    }
    if ((sender.key.flags() & PendingIntent.FLAG_ONE_SHOT) != 0) {
      senders.remove(sender.key);
    }
    switch (sender.key.kind()) {
      case ActivityManager.INTENT_SENDER_ACTIVITY ->
          system.starter.start(intent, sender.type, source, fragment, requestCode);
      case ActivityManager.INTENT_SENDER_BROADCAST ->
          system.broadcasts.send(intent, sender.type, null, 0, null, null, false);
      case ActivityManager.INTENT_SENDER_ACTIVITY_RESULT ->
          system.events.lacks("Activity.createPendingResult");
      default -> system.services.startService(null, intent, sender.type);
    }
    return ActivityManager.START_SUCCESS;
  }

  void processEnded() {
    listeners.forEach(system.timers::cancel);
    listeners.clear();
  }

  void clear() {
    senders.clear();
  }

  /** The methods of {@code IAlarmManager}. */
  final class Alarms {
    public void set(
        String name,
        int clock,
        long at,
        long window,
        long interval,
        int flags,
        PendingIntent intent,
        IAlarmListener listener) {
      boolean isWall = clock == AlarmManager.RTC || clock == AlarmManager.RTC_WAKEUP;
      long now = (isWall ? Clock.wallNanos() : Clock.peek()) / Clock.NANOS_PER_MILLI;
      long delay = Math.max(Math.max(at, 0) - now, SOONEST_ALARM_MILLIS);
      if (intent != null) {
        schedule(intent.getTarget(), delay, interval);
      } else {
        listeners.add(listener);
        IAlarmCompleteListener done = system.binders.serve(IAlarmCompleteListener.class);
        system.timers.set(listener, delay, () -> system.callApp(() -> listener.doAlarm(done)));
      }
    }

    private void schedule(IIntentSender sender, long delay, long interval) {
      system.timers.set(
          sender,
          delay,
          () -> {
            if (send(sender, null, null, null, -1) == ActivityManager.START_SUCCESS
                && interval > 0) {
              schedule(sender, Math.max(interval, SHORTEST_INTERVAL_MILLIS), interval);
            }
          });
    }

    public void remove(PendingIntent intent, IAlarmListener listener) {
      system.timers.cancel(intent != null ? intent.getTarget() : listener);
    }

    public boolean canScheduleExactAlarms() {
      return true;
    }

    public AlarmManager.AlarmClockInfo getNextAlarmClock() {
      return null;
    }
  }
}
