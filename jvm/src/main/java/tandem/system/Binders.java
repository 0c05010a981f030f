package tandem.system;

import android.content.pm.ParceledListSlice;
import android.os.Binder;
import android.os.IBinder;
import android.os.IInterface;
import java.lang.reflect.Array;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import tandem.process.Gaps;

/**
 * Serves Android's AIDL interfaces from plain objects.
 *
 * <p>A call goes to the public method of the same name whose parameters are the call's first ones.
 * A call that no object has gets an empty answer, and a null one is noted as a possible gap.
 */
public final class Binders {
  private record Target(Object service, Method method) {}

  private final Object lock;

  /** Every call is made with {@code lock} held. */
  Binders(Object lock) {
    this.lock = lock;
  }

  /** A binder that takes on whichever interface its caller asks for. */
  IBinder binder(Object... services) {
    return new Binder() {
      private final Map<String, IInterface> interfaces = new ConcurrentHashMap<>();

      @Override
      public IInterface queryLocalInterface(String descriptor) {
        return interfaces.computeIfAbsent(descriptor, name -> proxy(find(name), this, services));
      }
    };
  }

  public <T extends IInterface> T serve(Class<T> type, Object... services) {
    return type.cast(binder(services).queryLocalInterface(type.getName()));
  }

  private static Class<?> find(String name) {
    try {
      return Class.forName(name);
    } catch (ClassNotFoundException missing) {
      throw new NoClassDefFoundError(name);
    }
  }

  private IInterface proxy(Class<?> type, IBinder binder, Object[] services) {
    Map<Method, Optional<Target>> targets = new ConcurrentHashMap<>();
    return (IInterface)
        Proxy.newProxyInstance(
            type.getClassLoader(),
            new Class<?>[] {type},
            (self, method, arguments) -> {
              if (method.getName().equals("asBinder")) {
                return binder;
              } else if (method.getDeclaringClass() == Object.class) {
                return method.getName().equals("equals")
                    ? self == arguments[0]
                    : method.invoke(binder);
              } else if (method.isDefault()) {
                return InvocationHandler.invokeDefault(self, method, arguments);
              }
              Optional<Target> target = targets.computeIfAbsent(method, it -> match(it, services));
              return target.isPresent()
                  ? call(target.get(), method, arguments)
                  : unanswered(method);
            });
  }

  private static Optional<Target> match(Method call, Object[] services) {
    List<Class<?>> given = List.of(call.getParameterTypes());
    for (Object service : services) {
      for (Method method : service.getClass().getMethods()) {
        List<Class<?>> taken = List.of(method.getParameterTypes());
        if (method.getName().equals(call.getName())
            && taken.size() <= given.size()
            && taken.equals(given.subList(0, taken.size()))) {
          method.setAccessible(true);
          return Optional.of(new Target(service, method));
        }
      }
    }
    return Optional.empty();
  }

  private Object call(Target target, Method call, Object[] arguments) throws Throwable {
    int count = target.method().getParameterCount();
    Object[] taken = count == 0 ? new Object[0] : Arrays.copyOf(arguments, count);
    try {
      synchronized (lock) {
        Object answer = target.method().invoke(target.service(), taken);
        return target.method().getReturnType() == void.class ? empty(call.getReturnType()) : answer;
      }
    } catch (InvocationTargetException thrown) {
      throw thrown.getCause();
    } finally {
      Remote.takeCalls().run();
    }
  }

  private static Object unanswered(Method call) {
    Object answer = empty(call.getReturnType());
    if (call.getReturnType() != void.class) {
      Gaps.answered(answer, call.getDeclaringClass().getName() + "." + call.getName());
    }
    return answer;
  }

  /** What stands for "nothing" in a type. */
  public static Object empty(Class<?> type) {
    if (type == List.class) {
      return new ArrayList<>();
    } else if (type == Map.class) {
      return new HashMap<>();
    } else if (type == ParceledListSlice.class) {
      return new ParceledListSlice<>(new ArrayList<>());
    } else if (type.isArray()) {
      return Array.newInstance(type.getComponentType(), 0);
    }
    return type.isPrimitive() && type != void.class
        ? Array.get(Array.newInstance(type, 1), 0)
        : null;
  }

  /** An activity whose token is a local {@code Binder} ignores {@code Activity.recreate}. */
  static IBinder remoteToken() {
    IBinder local = new Binder();
    return (IBinder)
        Proxy.newProxyInstance(
            IBinder.class.getClassLoader(),
            new Class<?>[] {IBinder.class},
            (token, method, arguments) ->
                method.getName().equals("equals")
                    ? token == arguments[0]
                    : method.invoke(local, arguments));
  }
}
