package tandem.system;

import android.content.Intent;
import android.location.Criteria;
import android.location.ILocationCallback;
import android.location.ILocationListener;
import android.location.Location;
import android.location.LocationManager;
import android.location.LocationRequest;
import android.location.provider.ProviderProperties;
import android.os.CancellationSignal;
import android.os.ICancellationSignal;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import tandem.hooks.Clock;

/** The device stands still at the Greenwich observatory. Each listener gets one fix. */
@SuppressWarnings("deprecation")
final class LocationService {
  private static final List<String> PROVIDERS = List.of("passive", "network", "fused", "gps");
  private static final long FIX_MILLIS = 200;

  private final SystemServer system;
  private final Map<ILocationListener, String> listeners = new LinkedHashMap<>();

  LocationService(SystemServer system) {
    this.system = system;
  }

  public boolean isLocationEnabledForUser() {
    return system.phone().location();
  }

  public boolean isProviderEnabledForUser(String provider) {
    return hasProvider(provider) && isLocationEnabledForUser();
  }

  public boolean hasProvider(String provider) {
    return PROVIDERS.contains(provider);
  }

  public List<String> getAllProviders() {
    return new ArrayList<>(PROVIDERS);
  }

  public List<String> getProviders(Criteria criteria, boolean onlyEnabled) {
    boolean mayKnow = system.permissions.holds("android.permission.ACCESS_COARSE_LOCATION");
    return mayKnow && (!onlyEnabled || isLocationEnabledForUser())
        ? getAllProviders()
        : new ArrayList<>();
  }

  public String getBestProvider(Criteria criteria, boolean onlyEnabled) {
    return getProviders(criteria, onlyEnabled).isEmpty() ? null : "fused";
  }

  public ProviderProperties getProviderProperties() {
    return new ProviderProperties.Builder().setAccuracy(ProviderProperties.ACCURACY_FINE).build();
  }

  public Location getLastLocation(String provider) {
    system.permissions.requireAny("the location", "ACCESS_COARSE_LOCATION", "ACCESS_FINE_LOCATION");
    if (!isProviderEnabledForUser(provider)) {
      return null;
    }
    Location fix = new Location(provider);
    fix.setLatitude(51.4769);
    fix.setLongitude(-0.0005);
    fix.setAccuracy(10);
    fix.setTime(Clock.wallNanos() / Clock.NANOS_PER_MILLI);
    fix.setElapsedRealtimeNanos(Clock.peek());
    return fix;
  }

  public ICancellationSignal getCurrentLocation(
      String provider, LocationRequest request, ILocationCallback callback) {
    Location fix = getLastLocation(provider);
    system.callApp(() -> callback.onLocation(fix));
    return CancellationSignal.createTransport();
  }

  public void registerLocationListener(
      String provider, LocationRequest request, ILocationListener listener) {
    getLastLocation(provider);
    listeners.put(listener, provider);
    if (isLocationEnabledForUser()) {
      sendFixSoon(listener, provider);
    } else {
      system.callApp(() -> listener.onProviderEnabledChanged(provider, false));
    }
  }

  public void unregisterLocationListener(ILocationListener listener) {
    listeners.remove(listener);
    system.timers.cancel(listener);
  }

  private void sendFixSoon(ILocationListener listener, String provider) {
    system.timers.set(
        listener,
        FIX_MILLIS,
        () -> {
          Location fix = getLastLocation(provider);
          if (fix != null) {
            system.callApp(() -> listener.onLocationChanged(List.of(fix), null));
          }
        });
  }

  void changed() {
    boolean isOn = isLocationEnabledForUser();
    listeners.forEach(
        (listener, provider) -> {
          system.callApp(() -> listener.onProviderEnabledChanged(provider, isOn));
          sendFixSoon(listener, provider);
        });
    system.broadcasts.fromSystem(
        new Intent(LocationManager.MODE_CHANGED_ACTION)
            .putExtra(LocationManager.EXTRA_LOCATION_ENABLED, isOn));
    system.broadcasts.fromSystem(
        new Intent(LocationManager.PROVIDERS_CHANGED_ACTION)
            .putExtra(LocationManager.EXTRA_PROVIDER_ENABLED, isOn));
  }

  void processEnded() {
    List.copyOf(listeners.keySet()).forEach(this::unregisterLocationListener);
  }
}
