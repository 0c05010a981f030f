package tandem.process;

import android.util.LongSparseArray;
import android.util.LruCache;
import android.util.Pools;
import android.util.SparseArray;
import java.lang.reflect.Field;
import java.lang.reflect.Modifier;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.atomic.AtomicInteger;
import org.robolectric.util.ReflectionHelpers;

/**
 * Puts the framework's static fields back between two processes.
 *
 * <p>On a phone each process is a fork of the zygote, so it finds them as they were after boot.
 * Here each class reports when it is initialised, and its fields are restored to that moment.
 */
public final class Statics {
  /** The name of the copy of a static initialiser that can be run again. */
  public static final String INITIALISER = "$initialise";

  /** These hold nothing of a process, and are costly or impossible to set up twice. */
  private static final List<String> SHARED =
      List.of(
          "android.R$",
          "android.content.res.",
          "android.graphics.",
          "android.icu.",
          "android.os.Build",
          "android.system.",
          "android.text.Hyphenator",
          "com.android.internal.R$");

  /** Their initialisers make threads or executors, so each process runs them again. */
  private static final Set<String> WITH_THREADS =
      Set.of(
          "android.os.AsyncTask",
          "android.net.ConnectivityThread$Singleton",
          "android.net.wifi.WifiFrameworkInitializer$NoPreloadHolder");

  private static final Map<Class<?>, List<Runnable>> restorers = new LinkedHashMap<>();

  private Statics() {}

  public static boolean belongToProcess(String className) {
    boolean isFramework =
        className.startsWith("android.") || className.startsWith("com.android.internal.");
    return className.startsWith("android.graphics.drawable.")
        || (isFramework && SHARED.stream().noneMatch(className::startsWith));
  }

  public static boolean holdsThreads(String className) {
    return WITH_THREADS.contains(className);
  }

  /** Called at the end of a class's static initialiser. */
  public static void initialised(Class<?> type) {
    List<Runnable> snapshot = new ArrayList<>();
    try {
      for (Field field : type.getDeclaredFields()) {
        if (Modifier.isStatic(field.getModifiers())) {
          snapshot(field, snapshot);
        }
      }
    } catch (IllegalAccessException | NoClassDefFoundError unreadable) {
      // A field of a type that Android's jar lacks: no app can use such a class.
      return;
    }
    synchronized (restorers) {
      restorers.put(type, snapshot);
    }
  }

  private static void snapshot(Field field, List<Runnable> snapshot) throws IllegalAccessException {
    boolean isFinal = Modifier.isFinal(field.getModifiers());
    if (isFinal && field.getType().isPrimitive()) {
      return;
    }
    field.setAccessible(true);
    Object value = field.get(null);
    if (!isFinal) {
      snapshot.add(() -> set(field, value));
    }
    // What is full at this point is a table of constants; what is empty is a cache or a registry.
    if (value instanceof Map<?, ?> map && map.isEmpty()) {
      snapshot.add(() -> clearUnless(map.isEmpty(), map::clear));
    } else if (value instanceof Collection<?> items && items.isEmpty()) {
      snapshot.add(() -> clearUnless(items.isEmpty(), items::clear));
    } else if (value instanceof SparseArray<?> array && array.size() == 0) {
      snapshot.add(array::clear);
    } else if (value instanceof LongSparseArray<?> array && array.size() == 0) {
      snapshot.add(array::clear);
    } else if (value instanceof LruCache<?, ?> cache) {
      snapshot.add(cache::evictAll);
    } else if (value instanceof AtomicInteger counter) {
      int count = counter.get();
      snapshot.add(() -> counter.set(count));
    } else if (value instanceof Pools.SimplePool<?> pool) {
      snapshot.add(() -> drain(pool));
    } else if (value instanceof Object[] slots && Arrays.stream(slots).allMatch(Objects::isNull)) {
      snapshot.add(() -> Arrays.fill(slots, null));
    }
  }

  private static void drain(Pools.SimplePool<?> pool) {
    while (pool.acquire() != null) {}
  }

  /** An empty collection may be one that cannot be changed. */
  private static void clearUnless(boolean isEmpty, Runnable clear) {
    if (!isEmpty) {
      clear.run();
    }
  }

  private static void set(Field field, Object value) {
    try {
      field.set(null, value);
    } catch (IllegalAccessException failure) {
      throw new IllegalStateException(failure);
    }
  }

  private static List<Class<?>> classes() {
    synchronized (restorers) {
      return List.copyOf(restorers.keySet());
    }
  }

  /** No thread of the app may be running. */
  static void restore() {
    List<List<Runnable>> snapshots;
    synchronized (restorers) {
      snapshots = List.copyOf(restorers.values());
    }
    snapshots.forEach(snapshot -> snapshot.forEach(Runnable::run));
  }

  /** Runs on the main thread of a new process. */
  static void restartThreads() {
    for (Class<?> type : classes()) {
      if (holdsThreads(type.getName())) {
        ReflectionHelpers.callStaticMethod(type, INITIALISER);
      }
    }
  }
}
