package tandem.process;

import android.app.SystemServiceRegistry;
import dalvik.system.VMRuntime;
import java.lang.ref.WeakReference;
import java.net.Authenticator;
import java.net.CookieHandler;
import java.net.ProxySelector;
import java.net.ResponseCache;
import java.net.URL;
import java.security.Provider;
import java.security.Security;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.logging.LogManager;
import java.util.logging.Logger;
import javax.net.ssl.HttpsURLConnection;
import org.robolectric.RuntimeEnvironment;
import org.robolectric.shadow.api.Shadow;
import org.robolectric.shadows.ShadowParcel;
import org.robolectric.util.ReflectionHelpers;

/** What a process can leave behind that {@link Statics} does not reach. */
public final class Leftovers {
  private static Properties properties;
  private static List<Provider> providers;
  private static ProxySelector proxySelector;
  private static Object hostnameVerifier;

  private Leftovers() {}

  /** Notes the JDK's settings before any app has run. */
  public static void mark() {
    properties = (Properties) System.getProperties().clone();
    providers = List.of(Security.getProviders());
    proxySelector = ProxySelector.getDefault();
    hostnameVerifier = HttpsURLConnection.getDefaultHostnameVerifier();
  }

  @SuppressWarnings("deprecation")
  static void clear() {
    restoreJdk();
    RuntimeEnvironment.application = null;
    RuntimeEnvironment.setActivityThread(null);
    Map<String, Object> fetchers =
        ReflectionHelpers.getStaticField(SystemServiceRegistry.class, "SYSTEM_SERVICE_FETCHERS");
    for (Object fetcher : fetchers.values()) {
      if (fetcher.getClass().getSuperclass().getSimpleName().startsWith("Static")) {
        ReflectionHelpers.setField(fetcher, "mCachedInstance", null);
      }
    }
    Gaps.forget();
    // The shadows never empty these two. The first holds the app's classes.
    ReflectionHelpers.<Map<?, ?>>getStaticField(ShadowParcel.class, "pairedCreators").clear();
    Object runtime = Shadow.extract(VMRuntime.getRuntime());
    ReflectionHelpers.<Map<Long, WeakReference<Object>>>getField(runtime, "nonMovableArraysReverse")
        .values()
        .removeIf(array -> array.refersTo(null));
  }

  private static void restoreJdk() {
    String zone = System.getProperty("user.timezone");
    System.setProperties((Properties) properties.clone());
    System.setProperty("user.timezone", zone);
    if (!providers.equals(List.of(Security.getProviders()))) {
      List.of(Security.getProviders()).forEach(it -> Security.removeProvider(it.getName()));
      providers.forEach(Security::addProvider);
    }
    ProxySelector.setDefault(proxySelector);
    CookieHandler.setDefault(null);
    ResponseCache.setDefault(null);
    Authenticator.setDefault(null);
    // Closing a handler would run the ended app's code.
    for (String name : Collections.list(LogManager.getLogManager().getLoggerNames())) {
      Logger logger = Logger.getLogger(name);
      List.of(logger.getHandlers()).forEach(logger::removeHandler);
    }
    ReflectionHelpers.setStaticField(URL.class, "factory", null);
    ReflectionHelpers.setStaticField(HttpsURLConnection.class, "defaultSSLSocketFactory", null);
    ReflectionHelpers.setStaticField(
        HttpsURLConnection.class, "defaultHostnameVerifier", hostnameVerifier);
    Thread.setDefaultUncaughtExceptionHandler(null);
  }
}
