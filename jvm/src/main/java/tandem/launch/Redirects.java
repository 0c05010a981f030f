package tandem.launch;

import java.lang.reflect.Method;
import java.util.Arrays;
import java.util.HashMap;
import java.util.Map;
import org.objectweb.asm.Type;
import tandem.hooks.Redirect;

/** The table of JDK methods whose callers are sent to a hook. */
public final class Redirects {
  /** A static method that takes the same values from the stack as the one it stands for. */
  public record Target(String owner, String name, String descriptor) {}

  private final Map<String, Target> targets = new HashMap<>();

  public Redirects(Class<?>... holders) {
    for (Class<?> holder : holders) {
      for (Method method : holder.getDeclaredMethods()) {
        Redirect redirect = method.getAnnotation(Redirect.class);
        if (redirect != null) {
          add(method, redirect);
        }
      }
    }
  }

  private void add(Method method, Redirect redirect) {
    Type[] parameters = Type.getArgumentTypes(method);
    Type[] original =
        Arrays.copyOfRange(parameters, redirect.instance() ? 1 : 0, parameters.length);
    String name = redirect.name().isEmpty() ? method.getName() : redirect.name();
    String descriptor = Type.getMethodDescriptor(Type.getReturnType(method), original);
    String holder = Type.getInternalName(method.getDeclaringClass());
    for (String owner : redirect.value()) {
      targets.put(
          key(owner, name, descriptor),
          new Target(holder, method.getName(), Type.getMethodDescriptor(method)));
    }
  }

  /** Null if the call stays as it is. */
  public Target find(String owner, String name, String descriptor) {
    // Object.wait is final, so it is the same method whichever class is named.
    return targets.get(key(name.equals("wait") ? "java/lang/Object" : owner, name, descriptor));
  }

  // This runs while JDK classes load, where the + operator could load them a second time.
  private static String key(String owner, String name, String descriptor) {
    return owner.concat(".").concat(name).concat(descriptor);
  }
}
