package org.tandem.apps;

import android.app.Service;
import android.content.BroadcastReceiver;
import android.content.ComponentName;
import android.content.ContentProvider;
import android.content.ContentValues;
import android.content.Context;
import android.content.Intent;
import android.content.ServiceConnection;
import android.database.Cursor;
import android.database.MatrixCursor;
import android.net.Uri;
import android.os.Binder;
import android.os.IBinder;

/** Uses the app's service, receiver and provider, each of which logs its calls. */
public final class Components extends Page implements ServiceConnection {
  @Override
  String[] buttons() {
    return new String[] {"Start", "Bind", "Stop", "Unbind", "Send", "Query"};
  }

  @Override
  void pressed(String button) {
    Intent worker = new Intent(this, Worker.class);
    switch (button) {
      case "Start":
        startService(worker);
        break;
      case "Bind":
        bindService(worker, this, BIND_AUTO_CREATE);
        break;
      case "Stop":
        stopService(worker);
        break;
      case "Unbind":
        unbindService(this);
        break;
      case "Send":
        sendOrderedBroadcast(
            new Intent(this, Listener.class), null, new Listener(), null, 0, "a", null);
        break;
      default:
        try (Cursor rows =
            getContentResolver()
                .query(Uri.parse("content://org.tandem.probe/plum"), null, null, null)) {
          rows.moveToFirst();
          note("row(" + rows.getString(0) + ")");
        }
    }
  }

  @Override
  public void onServiceConnected(ComponentName name, IBinder binder) {
    note("connected(" + (binder == Worker.BINDER) + ")");
  }

  @Override
  public void onServiceDisconnected(ComponentName name) {
    note("disconnected");
  }

  public static final class Worker extends Service {
    static final IBinder BINDER = new Binder();

    @Override
    public void onCreate() {
      note("Worker.create");
    }

    @Override
    public int onStartCommand(Intent intent, int flags, int id) {
      note("Worker.start(" + id + ")");
      return START_NOT_STICKY;
    }

    @Override
    public IBinder onBind(Intent intent) {
      note("Worker.bind");
      return BINDER;
    }

    @Override
    public boolean onUnbind(Intent intent) {
      note("Worker.unbind");
      return false;
    }

    @Override
    public void onDestroy() {
      note("Worker.destroy");
    }
  }

  public static final class Listener extends BroadcastReceiver {
    @Override
    public void onReceive(Context context, Intent intent) {
      note("received(" + getResultData() + ")");
      setResultData(getResultData() + "b");
    }
  }

  public static final class Answers extends ContentProvider {
    @Override
    public boolean onCreate() {
      note("Answers.create");
      return true;
    }

    @Override
    public Cursor query(Uri uri, String[] columns, String where, String[] values, String order) {
      MatrixCursor rows = new MatrixCursor(new String[] {"name"});
      rows.addRow(new Object[] {uri.getLastPathSegment()});
      return rows;
    }

    @Override
    public String getType(Uri uri) {
      return null;
    }

    @Override
    public Uri insert(Uri uri, ContentValues values) {
      return null;
    }

    @Override
    public int delete(Uri uri, String where, String[] values) {
      return 0;
    }

    @Override
    public int update(Uri uri, ContentValues values, String where, String[] arguments) {
      return 0;
    }
  }
}
