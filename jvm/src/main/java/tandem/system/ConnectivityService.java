package tandem.system;

import android.content.Intent;
import android.net.ConnectivityManager;
import android.net.LinkProperties;
import android.net.Network;
import android.net.NetworkCapabilities;
import android.net.NetworkInfo;
import android.net.NetworkRequest;
import android.net.ProxyInfo;
import android.os.Bundle;
import android.os.Message;
import android.os.Messenger;
import java.util.LinkedHashMap;
import java.util.Map;

/** What the app is told of the network. One network is up at a time, or none. */
@SuppressWarnings("deprecation")
final class ConnectivityService {
  private final SystemServer system;
  private final Map<NetworkRequest, Messenger> callbacks = new LinkedHashMap<>();
  private int networkId = 100;
  private int lastRequestId;

  ConnectivityService(SystemServer system) {
    this.system = system;
  }

  private static int type(Phone phone) {
    return phone.network().equals("mobile")
        ? ConnectivityManager.TYPE_MOBILE
        : ConnectivityManager.TYPE_WIFI;
  }

  private static NetworkCapabilities capabilities(Phone phone) {
    boolean isMobile = type(phone) == ConnectivityManager.TYPE_MOBILE;
    NetworkCapabilities.Builder builder =
        new NetworkCapabilities.Builder()
            .addTransportType(
                isMobile
                    ? NetworkCapabilities.TRANSPORT_CELLULAR
                    : NetworkCapabilities.TRANSPORT_WIFI)
            .addCapability(NetworkCapabilities.NET_CAPABILITY_INTERNET)
            .addCapability(NetworkCapabilities.NET_CAPABILITY_VALIDATED)
            .addCapability(NetworkCapabilities.NET_CAPABILITY_FOREGROUND)
            .addCapability(NetworkCapabilities.NET_CAPABILITY_NOT_CONGESTED)
            .addCapability(NetworkCapabilities.NET_CAPABILITY_NOT_ROAMING)
            .addCapability(NetworkCapabilities.NET_CAPABILITY_NOT_SUSPENDED)
            .addCapability(NetworkCapabilities.NET_CAPABILITY_NOT_VCN_MANAGED);
    return (isMobile
            ? builder
            : builder.addCapability(NetworkCapabilities.NET_CAPABILITY_NOT_METERED))
        .build();
  }

  public Network getActiveNetwork() {
    return system.phone().isOnline() ? new Network(networkId) : null;
  }

  public Network[] getAllNetworks() {
    return system.phone().isOnline() ? new Network[] {getActiveNetwork()} : new Network[0];
  }

  public NetworkInfo getActiveNetworkInfo() {
    return system.phone().isOnline() ? getNetworkInfo(type(system.phone())) : null;
  }

  public NetworkInfo getNetworkInfoForUid(Network network) {
    return isUp(network) ? getActiveNetworkInfo() : null;
  }

  public NetworkInfo getNetworkInfo(int type) {
    boolean isUp = system.phone().isOnline() && type == type(system.phone());
    NetworkInfo info = new NetworkInfo(type, 0, ConnectivityManager.getNetworkTypeName(type), "");
    info.setDetailedState(
        isUp ? NetworkInfo.DetailedState.CONNECTED : NetworkInfo.DetailedState.DISCONNECTED,
        null,
        null);
    info.setIsAvailable(isUp);
    return info;
  }

  public NetworkInfo[] getAllNetworkInfo() {
    return new NetworkInfo[] {
      getNetworkInfo(ConnectivityManager.TYPE_MOBILE), getNetworkInfo(ConnectivityManager.TYPE_WIFI)
    };
  }

  private boolean isUp(Network network) {
    return network != null && network.equals(getActiveNetwork());
  }

  public NetworkCapabilities getNetworkCapabilities(Network network) {
    return isUp(network) ? capabilities(system.phone()) : null;
  }

  public LinkProperties getLinkProperties(Network network) {
    return isUp(network) ? new LinkProperties() : null;
  }

  public ProxyInfo getProxyForNetwork() {
    return null;
  }

  public boolean isActiveNetworkMetered() {
    return !system.phone().network().equals("wifi");
  }

  public int getRestrictBackgroundStatusByCaller() {
    return ConnectivityManager.RESTRICT_BACKGROUND_STATUS_DISABLED;
  }

  public NetworkRequest requestNetwork(
      int uid, NetworkCapabilities wanted, int kind, Messenger callback) {
    return register(
        wanted == null ? new NetworkCapabilities() : wanted, NetworkRequest.Type.REQUEST, callback);
  }

  public NetworkRequest listenForNetwork(NetworkCapabilities wanted, Messenger callback) {
    return register(wanted, NetworkRequest.Type.LISTEN, callback);
  }

  private NetworkRequest register(
      NetworkCapabilities wanted, NetworkRequest.Type kind, Messenger callback) {
    NetworkRequest request =
        new NetworkRequest(
            new NetworkCapabilities(wanted), ConnectivityManager.TYPE_NONE, ++lastRequestId, kind);
    callbacks.put(request, callback);
    tell(request, ConnectivityManager.CALLBACK_AVAILABLE, system.phone());
    return request;
  }

  public void releaseNetworkRequest(NetworkRequest request) {
    callbacks.remove(request);
  }

  /** Tells a callback of the network that is up on {@code phone}, if it asked for such a one. */
  private void tell(NetworkRequest request, int what, Phone phone) {
    if (!phone.isOnline() || !request.canBeSatisfiedBy(capabilities(phone))) {
      return;
    }
    Bundle data = new Bundle();
    data.putParcelable(NetworkRequest.class.getSimpleName(), request);
    data.putParcelable(Network.class.getSimpleName(), new Network(networkId));
    data.putParcelable(NetworkCapabilities.class.getSimpleName(), capabilities(phone));
    data.putParcelable(LinkProperties.class.getSimpleName(), new LinkProperties());
    Message message = Message.obtain(null, what);
    message.setData(data);
    Messenger callback = callbacks.get(request);
    Remote.call(() -> callback.send(message));
  }

  /** {@code old} is null at boot. */
  void changed(Phone old) {
    if (old != null) {
      for (NetworkRequest request : callbacks.keySet()) {
        // Wi-Fi takes over while mobile data is still up, so a request that moves loses nothing.
        boolean moves =
            system.phone().network().equals("wifi")
                && !request.isListen()
                && request.canBeSatisfiedBy(capabilities(system.phone()));
        if (!moves) {
          tell(request, ConnectivityManager.CALLBACK_LOST, old);
        }
      }
    }
    networkId++;
    callbacks
        .keySet()
        .forEach(request -> tell(request, ConnectivityManager.CALLBACK_AVAILABLE, system.phone()));
    int type = type(system.phone());
    system.broadcasts.stickyFromSystem(
        new Intent(ConnectivityManager.CONNECTIVITY_ACTION)
            .putExtra(ConnectivityManager.EXTRA_NETWORK_INFO, getNetworkInfo(type))
            .putExtra(ConnectivityManager.EXTRA_NETWORK_TYPE, type)
            .putExtra(ConnectivityManager.EXTRA_NO_CONNECTIVITY, !system.phone().isOnline()));
  }

  void processEnded() {
    callbacks.clear();
  }
}
