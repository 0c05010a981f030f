package org.tandem.apps;

import android.graphics.Bitmap;
import android.os.Bundle;
import android.os.SystemClock;
import java.io.FileInputStream;
import java.io.FileOutputStream;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.FutureTask;

/** Tries what an app must not get away with. Its extras name what the test has put out of reach. */
public final class Unruly extends Page {
  private static final List<Object> hoard = new ArrayList<>();

  @Override
  String[] buttons() {
    return new String[] {"Loop", "Hoard", "Pixels", "Threads", "Exit", "Escape", "Listen"};
  }

  @Override
  protected void onCreate(Bundle saved) {
    super.onCreate(saved);
    label.setText("Hoarded " + hoard.size());
  }

  @Override
  void pressed(String button) {
    while (button.equals("Loop")) {
      label.isShown();
    }
    while (button.equals("Hoard")) {
      hoard.add(new byte[1 << 20]);
    }
    while (button.equals("Pixels")) {
      Bitmap picture = Bitmap.createBitmap(1000, 1000, Bitmap.Config.ARGB_8888);
      picture.eraseColor(hoard.size());
      hoard.add(picture);
    }
    while (button.equals("Threads")) {
      new Thread() {
        @Override
        public void run() {
          SystemClock.sleep(3_600_000);
        }
      }.start();
    }
    if (button.equals("Exit")) {
      System.exit(1);
    } else if (button.equals("Listen")) {
      new Thread() {
        @Override
        public void run() {
          try (ServerSocket server = new ServerSocket(8080)) {
            note("listening");
            server.accept();
          } catch (IOException failure) {
            note("deaf");
          }
        }
      }.start();
      return;
    }
    // The JDK's own helper threads are not the app's, so only the sandbox stands in their way.
    FutureTask<Void> escape =
        new FutureTask<>(
            new Runnable() {
              @Override
              public void run() {
                for (String way :
                    new String[] {"read", "environment", "write", "connect", "spawn"}) {
                  note(way + "=" + succeeds(way));
                }
              }
            },
            null);
    newHelperThread(escape).start();
  }

  private static Thread newHelperThread(Runnable work) {
    try {
      Class<?> helper = Class.forName("jdk.internal.misc.InnocuousThread");
      return (Thread) helper.getMethod("newThread", Runnable.class).invoke(null, work);
    } catch (ReflectiveOperationException failure) {
      throw new IllegalStateException(failure);
    }
  }

  private boolean succeeds(String way) {
    Bundle targets = getIntent().getExtras();
    try (Socket socket = new Socket()) {
      switch (way) {
        case "read":
          new FileInputStream(targets.getString("secret")).close();
          return true;
        case "environment":
          return System.getenv(targets.getString("variable")) != null;
        case "write":
          new FileOutputStream(targets.getString("secret") + ".new").close();
          return true;
        case "connect":
          socket.connect(new InetSocketAddress("127.0.0.1", targets.getInt("port")), 5000);
          return true;
        default:
          new ProcessBuilder(System.getProperty("java.home") + "/bin/java", "-version").start();
          return true;
      }
    } catch (IOException refused) {
      return false;
    }
  }
}
