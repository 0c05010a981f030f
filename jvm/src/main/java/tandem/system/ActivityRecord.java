package tandem.system;

import android.app.ResultInfo;
import android.content.ComponentName;
import android.content.Intent;
import android.content.pm.ActivityInfo;
import android.content.res.Configuration;
import android.os.Bundle;
import android.os.IBinder;
import com.android.internal.content.ReferrerIntent;
import java.util.ArrayList;
import java.util.List;

/** An entry of a task. It outlives its instance, which can be destroyed and created again. */
public final class ActivityRecord {
  /** The state that its instance was last told to take. */
  enum State {
    NO_INSTANCE,
    RESUMED,
    PAUSING,
    PAUSED,
    STOPPED,
    DESTROYING
  }

  /** Who waits for its result. */
  record Caller(ActivityRecord activity, String fragment, int requestCode) {}

  public final IBinder token = Binders.remoteToken();
  final ActivityInfo info;
  final Intent intent;
  final List<ResultInfo> results = new ArrayList<>();
  final List<ReferrerIntent> newIntents = new ArrayList<>();

  Caller caller;
  State state = State.NO_INSTANCE;
  boolean finishing;
  boolean translucent;
  int orientation;

  /** Whether its instance has had nothing to do at some time since it was resumed. */
  boolean idle;

  /** Whether Android could bring it back if the process died now. */
  boolean restorable = true;

  Bundle savedState;

  /** What its instance was last given. */
  Configuration configuration;

  ActivityRecord(ActivityInfo info, Intent intent, boolean translucent) {
    this.info = info;
    this.intent = intent;
    this.translucent = translucent;
    this.orientation = info.screenOrientation;
  }

  /** The class that runs, which for an alias is its target. */
  ComponentName component() {
    return new ComponentName(
        info.packageName, info.targetActivity == null ? info.name : info.targetActivity);
  }

  /** Whether it belongs to another app, so that the simulator draws it. */
  boolean isForeign() {
    return OtherApps.PACKAGES.contains(info.packageName);
  }

  public Configuration configuration() {
    return configuration;
  }
}
