package tandem.sender;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import android.app.IActivityTaskManager;
import android.app.WaitResult;
import android.content.Intent;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.Proxy;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.junit.jupiter.api.Test;

/** The manager is a stand-in behind Android 14's own interface. */
class SendTest {
  private static String send(Intent intent, InvocationHandler manager) throws Exception {
    Class<?>[] types = {IActivityTaskManager.class};
    return Send.start(Proxy.newProxyInstance(types[0].getClassLoader(), types, manager), intent);
  }

  private static WaitResult waited(int result, boolean timeout) {
    WaitResult waited = new WaitResult();
    waited.result = result;
    waited.timeout = timeout;
    return waited;
  }

  @Test
  void theManagerGetsWhatAmGivesIt() throws Exception {
    Intent intent = new Intent().setType("text/plain");
    List<Object> given = new ArrayList<>();
    InvocationHandler manager =
        (proxy, method, values) -> {
          given.addAll(Arrays.asList(values));
          return waited(0, false);
        };
    assertEquals("Status: ok", send(intent, manager));
    assertEquals(
        Arrays.asList(
            null,
            "com.android.shell",
            null,
            intent,
            "text/plain",
            null,
            null,
            0,
            0,
            null,
            null,
            -2),
        given);
    assertEquals(Intent.FLAG_ACTIVITY_NEW_TASK, intent.getFlags());
  }

  @Test
  void aRefusalIsNoSuccess() throws Exception {
    assertEquals("Status: timeout", send(new Intent(), (proxy, method, values) -> waited(0, true)));
    String missing = send(new Intent(), (proxy, method, values) -> waited(-92, false));
    assertTrue(missing.startsWith("Error: ") && missing.contains("unable to resolve"), missing);
    InvocationHandler denying =
        (proxy, method, values) -> {
          throw new SecurityException("Permission Denial: not exported");
        };
    assertTrue(send(new Intent(), denying).endsWith("Permission Denial: not exported"));
  }
}
