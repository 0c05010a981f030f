package tandem.launch;

import java.io.IOException;
import java.io.InputStream;
import java.lang.instrument.Instrumentation;
import java.lang.instrument.UnmodifiableClassException;
import java.lang.reflect.Method;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import tandem.hooks.AppThread;

/** Prepares the JDK for Android's code, before {@link Main} runs. */
public final class Agent {
  private Agent() {}

  public static void premain(String arguments, Instrumentation instrumentation)
      throws IOException, ReflectiveOperationException, UnmodifiableClassException {
    openJdk(instrumentation);
    // Whatever the hooks and the rewriter need must be loaded before either is first called.
    AppThread.current();
    JdkRewriter rewriter = new JdkRewriter();
    try (InputStream thread = Object.class.getResourceAsStream("Thread.class")) {
      rewriter.rewrite("java/lang/Thread", thread.readAllBytes());
    }
    JdkRewriter.rewrites("");

    instrumentation.addTransformer(rewriter, true);
    List<Class<?>> loaded = new ArrayList<>();
    for (Class<?> type : instrumentation.getAllLoadedClasses()) {
      if (JdkRewriter.rewrites(type.getName().replace('.', '/'))
          && !type.isInterface()
          && instrumentation.isModifiableClass(type)) {
        loaded.add(type);
      }
    }
    instrumentation.retransformClasses(loaded.toArray(new Class<?>[0]));
  }

  /** Android has no modules, and apps reflect on {@code java.*} freely. */
  private static void openJdk(Instrumentation instrumentation) throws ReflectiveOperationException {
    Module base = Object.class.getModule();
    Set<Module> ours = Set.of(Agent.class.getModule(), AppThread.class.getModule());
    instrumentation.redefineModule(
        base, ours, Map.of(), Map.of("java.lang", ours), Set.of(), Map.of());
    // Each process of the app has a module of its own, which no public method can open them to.
    Method open = Module.class.getDeclaredMethod("implAddOpensToAllUnnamed", String.class);
    open.setAccessible(true);
    for (Module module : ModuleLayer.boot().modules()) {
      for (String name : module.getPackages()) {
        open.invoke(module, name);
      }
    }
  }
}
