package tandem.sender;

import android.content.Intent;
import android.os.Build;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import org.json.JSONObject;

/**
 * Does what {@code am start -S -W} does, for an Intent in JSON, and answers in the same words.
 * {@code app_process} runs it as the shell user.
 */
public final class Send {
  private static final String SHELL = "com.android.shell";
  private static final int CURRENT_USER = -2;
  private static final int TASK_TO_FRONT = 2;

  private Send() {}

  public static void main(String[] arguments) {
    try {
      Intent intent = Intents.from(new JSONObject(arguments[0]));
      String app = intent.getComponent().getPackageName();
      new ProcessBuilder("am", "force-stop", app).start().waitFor();
      System.out.println("Starting: " + intent);
      System.out.println(start(activityManager(), intent));
    } catch (Exception failure) {
      // Thrown on, it would be logged as a crash.
      System.out.println("Error: " + failure);
    }
    System.exit(0);
  }

  private static Object activityManager() throws ReflectiveOperationException {
    if (Build.VERSION.SDK_INT < 26) {
      return Class.forName("android.app.ActivityManagerNative")
          .getMethod("getDefault")
          .invoke(null);
    }
    String manager = Build.VERSION.SDK_INT < 29 ? "ActivityManager" : "ActivityTaskManager";
    return Class.forName("android.app." + manager).getMethod("getService").invoke(null);
  }

  static String start(Object manager, Intent intent) throws ReflectiveOperationException {
    for (Method method : manager.getClass().getMethods()) {
      if (method.getName().equals("startActivityAndWait")) {
        method.setAccessible(true);
        intent.addFlags(Intent.FLAG_ACTIVITY_NEW_TASK);
        try {
          return describe(method.invoke(manager, arguments(method.getParameterTypes(), intent)));
        } catch (InvocationTargetException refusal) {
          return "Error: " + refusal.getCause();
        }
      }
    }
    throw new NoSuchMethodException("startActivityAndWait");
  }

  /**
   * Releases differ in the parameters, but in all of them the caller's package is the second, the
   * MIME type follows the Intent, and the user is the last.
   */
  private static Object[] arguments(Class<?>[] types, Intent intent) {
    Object[] values = new Object[types.length];
    for (int i = 0; i < types.length; i++) {
      if (types[i] == int.class) {
        values[i] = 0;
      } else if (types[i] == Intent.class) {
        values[i] = intent;
        values[i + 1] = intent.getType();
      }
    }
    values[1] = SHELL;
    values[types.length - 1] = CURRENT_USER;
    return values;
  }

  private static String describe(Object waited) throws ReflectiveOperationException {
    int result = waited.getClass().getField("result").getInt(waited);
    if (result < 0) {
      return "Error: Activity not started, unable to resolve the Intent (code " + result + ")";
    } else if (result == TASK_TO_FRONT) {
      return "Warning: Activity not started, its current task has been brought to the front";
    }
    boolean isLate = waited.getClass().getField("timeout").getBoolean(waited);
    return isLate ? "Status: timeout" : "Status: ok";
  }
}
