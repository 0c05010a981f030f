package tandem.patch;

import android.os.Handler;
import android.os.Looper;
import android.webkit.WebView;
import android.webkit.WebViewClient;
import android.webkit.WebViewFactoryProvider;
import android.webkit.WebViewProvider;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.util.Arrays;
import org.robolectric.fakes.RoboWebSettings;
import tandem.process.Gaps;
import tandem.system.Binders;

/** A WebView with no browser engine: it takes its place in the layout, and every page is blank. */
public final class WebPatches {
  private WebPatches() {}

  @Patch("android.webkit.WebViewFactory#getProvider")
  public static WebViewFactoryProvider factory() {
    return proxy(
        WebViewFactoryProvider.class,
        (self, method, arguments) ->
            switch (method.getName()) {
              case "createWebView" ->
                  proxy(
                      WebViewProvider.class,
                      new Blank((WebView) arguments[0], (WebView.PrivateAccess) arguments[1]));
              case "getStatics" ->
                  proxy(
                      WebViewFactoryProvider.Statics.class, (it, call, given) -> unanswered(call));
              case "getWebIconDatabase", "getGeolocationPermissions", "getWebStorage" ->
                  method.getReturnType().getConstructor().newInstance();
              default -> unanswered(method);
            });
  }

  private static <T> T proxy(Class<T> type, InvocationHandler handler) {
    return type.cast(Proxy.newProxyInstance(type.getClassLoader(), new Class<?>[] {type}, handler));
  }

  private static Object unanswered(Method call) {
    Object answer = Binders.empty(call.getReturnType());
    if (call.getReturnType() != void.class) {
      Gaps.answered(answer, "android.webkit.WebView." + call.getName());
    }
    return answer;
  }

  private static final class Blank implements InvocationHandler {
    private final WebView view;
    private final WebView.PrivateAccess access;
    private final RoboWebSettings settings = new RoboWebSettings();
    private WebViewClient client = new WebViewClient();
    private String url;

    Blank(WebView view, WebView.PrivateAccess access) {
      this.view = view;
      this.access = access;
    }

    @Override
    public Object invoke(Object self, Method call, Object[] arguments) throws Throwable {
      switch (call.getName()) {
        case "getViewDelegate", "getScrollDelegate":
          return proxy(call.getReturnType(), this);
        case "getSettings":
          return settings;
        case "getWebViewClient":
          return client;
        case "getUrl", "getOriginalUrl":
          return url;
        case "getProgress":
          return 100;
        case "getAccessibilityNodeProvider", "onCreateInputConnection":
          return null;
        case "getHandler", "findFocus":
          return arguments[0];
        case "setWebViewClient":
          client = arguments[0] == null ? new WebViewClient() : (WebViewClient) arguments[0];
          return null;
        case "loadUrl", "postUrl":
          return load((String) arguments[0]);
        case "loadData", "loadDataWithBaseURL":
          return load("about:blank");
        default:
          return asPlainView(call, arguments);
      }
    }

    private Object load(String page) {
      if (page != null && !page.startsWith("javascript:")) {
        url = page;
        Handler main = new Handler(Looper.getMainLooper());
        main.post(() -> client.onPageStarted(view, page, null));
        main.post(() -> client.onPageFinished(view, page));
      }
      return null;
    }

    /** WebView hands its engine the calls that a view gets, and offers it its parent's methods. */
    private Object asPlainView(Method call, Object[] arguments)
        throws ReflectiveOperationException {
      for (Method inherited : WebView.PrivateAccess.class.getMethods()) {
        if (inherited.getName().equals("super_" + call.getName())
            && Arrays.equals(inherited.getParameterTypes(), call.getParameterTypes())) {
          return inherited.invoke(access, arguments);
        }
      }
      return unanswered(call);
    }
  }
}
