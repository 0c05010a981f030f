package tandem.system;

import android.content.Intent;
import android.os.Bundle;
import android.os.Parcel;
import android.os.Parcelable;
import android.os.RemoteException;
import java.util.ArrayList;
import java.util.List;

/** What crossing between two processes would do, although both sides share one JVM. */
public final class Remote {
  /** A call on one of the app's binder interfaces. */
  public interface Call {
    void run() throws RemoteException;
  }

  public static final Runnable NO_CALLS = () -> {};

  private static final ThreadLocal<List<Call>> pending = ThreadLocal.withInitial(ArrayList::new);

  private Remote() {}

  /**
   * Makes a call once this thread has left the system server. The app's side takes locks that
   * another of its threads may hold while it waits to get in.
   */
  public static void call(Call call) {
    pending.get().add(call);
  }

  /** The calls that this thread has yet to make. */
  public static Runnable takeCalls() {
    List<Call> calls = List.copyOf(pending.get());
    pending.get().clear();
    return calls.isEmpty() ? NO_CALLS : () -> calls.forEach(Remote::callNow);
  }

  static void callNow(Call call) {
    try {
      call.run();
    } catch (RemoteException impossible) {
      throw new IllegalStateException("a call within one JVM failed", impossible);
    }
  }

  /** Through a parcel, so that it shares no object with the original and fails as it would. */
  static <T extends Parcelable> T copy(T value, Parcelable.Creator<T> creator) {
    if (value == null) {
      return null;
    }
    Parcel parcel = Parcel.obtain();
    value.writeToParcel(parcel, 0);
    parcel.setDataPosition(0);
    return creator.createFromParcel(parcel);
  }

  static Intent copy(Intent intent) {
    return copy(intent, Intent.CREATOR);
  }

  static Bundle copy(Bundle bundle) {
    return copy(bundle, Bundle.CREATOR);
  }
}
