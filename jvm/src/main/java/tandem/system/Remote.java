package tandem.system;

import android.content.Intent;
import android.os.Bundle;
import android.os.Parcel;
import android.os.Parcelable;
import android.os.RemoteException;

/** What crossing between two processes would do, although both sides share one JVM. */
public final class Remote {
  /** A call on one of the app's binder interfaces. */
  public interface Call {
    void run() throws RemoteException;
  }

  private Remote() {}

  public static void call(Call call) {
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
