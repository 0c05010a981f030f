package org.tandem.apps;

import android.Manifest;
import android.app.NotificationManager;
import android.content.res.Configuration;
import android.location.LocationManager;
import android.net.ConnectivityManager;
import android.net.Network;
import android.os.Bundle;
import android.os.PowerManager;
import android.text.TextUtils;
import android.text.format.DateFormat;
import java.io.BufferedReader;
import java.io.File;
import java.io.IOException;
import java.io.InputStreamReader;
import java.net.URL;
import java.util.Locale;
import java.util.TimeZone;

/** Shows each setting as an app sees it, and what the server in its {@code url} extra answers. */
public final class Readings extends Page {
  private volatile String fetched = "nothing";

  @Override
  String[] buttons() {
    return new String[] {"Read", "Fetch"};
  }

  @Override
  protected void onCreate(Bundle saved) {
    super.onCreate(saved);
    label.setTextSize(6);
    getSystemService(ConnectivityManager.class)
        .registerDefaultNetworkCallback(
            new ConnectivityManager.NetworkCallback() {
              @Override
              public void onAvailable(Network network) {
                note("available");
              }

              @Override
              public void onLost(Network network) {
                note("lost");
              }
            });
  }

  @Override
  void pressed(String button) {
    if (button.equals("Fetch")) {
      new Thread() {
        @Override
        public void run() {
          fetch();
        }
      }.start();
      return;
    }
    Configuration config = getResources().getConfiguration();
    ConnectivityManager connectivity = getSystemService(ConnectivityManager.class);
    PowerManager power = getSystemService(PowerManager.class);
    Object[] readings = {
      "landscape=" + (config.orientation == Configuration.ORIENTATION_LANDSCAPE),
      "split=" + isInMultiWindowMode(),
      "language=" + getString(R.string.greeting) + "/" + Locale.getDefault().getLanguage(),
      "shade=" + getString(R.string.shade),
      "font=" + config.fontScale,
      "density=" + getResources().getDisplayMetrics().densityDpi,
      "hours24=" + DateFormat.is24HourFormat(this),
      "zone=" + TimeZone.getDefault().getID(),
      "camera=" + checkSelfPermission(Manifest.permission.CAMERA),
      "location=" + getSystemService(LocationManager.class).isProviderEnabled("gps"),
      "interruptions=" + getSystemService(NotificationManager.class).getCurrentInterruptionFilter(),
      "saver=" + power.isPowerSaveMode(),
      "exempt=" + power.isIgnoringBatteryOptimizations(getPackageName()),
      "online=" + (connectivity.getActiveNetwork() != null),
      "metered=" + connectivity.isActiveNetworkMetered(),
      "fetched=" + fetched,
      "pushed=" + new File("/sdcard/Download/pushed").length(),
    };
    label.setText(TextUtils.join(" ", readings));
  }

  private void fetch() {
    try (BufferedReader page =
        new BufferedReader(
            new InputStreamReader(new URL(getIntent().getStringExtra("url")).openStream()))) {
      fetched = page.readLine();
    } catch (IOException failure) {
      fetched = "failure";
    }
  }
}
