package tandem.launch;

import android.content.type.DefaultMimeMapFactory;
import android.graphics.Typeface;
import android.text.Hyphenator;
import android.view.ThreadedRenderer;
import java.io.IOException;
import java.io.InputStream;
import java.lang.reflect.Method;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.concurrent.atomic.AtomicReference;
import libcore.content.type.MimeMap;
import org.robolectric.RuntimeEnvironment;
import org.robolectric.Shadows;
import org.robolectric.annotation.Filter;
import org.robolectric.annotation.GraphicsMode;
import org.robolectric.annotation.Implementation;
import org.robolectric.annotation.LooperMode;
import org.robolectric.annotation.ResourcesMode;
import org.robolectric.annotation.SQLiteMode;
import org.robolectric.config.ConfigurationRegistry;
import org.robolectric.interceptors.AndroidInterceptors;
import org.robolectric.internal.bytecode.Interceptors;
import org.robolectric.internal.bytecode.InvokeDynamicSupport;
import org.robolectric.internal.bytecode.RobolectricInternals;
import org.robolectric.internal.bytecode.ShadowInfo;
import org.robolectric.internal.bytecode.ShadowInvalidator;
import org.robolectric.internal.bytecode.ShadowMap;
import org.robolectric.internal.bytecode.ShadowWrangler;
import org.robolectric.nativeruntime.DefaultNativeRuntimeLoader;
import org.robolectric.pluginapi.NativeRuntimeLoader;
import org.robolectric.sandbox.ShadowMatcher;
import org.robolectric.util.ReflectionHelpers;
import org.robolectric.util.TempDirectory;
import tandem.build.ShadowChoice;
import tandem.patch.SystemPatches;

/** Makes Android's framework ready to run an app. Every process of the app starts from here. */
public final class Zygote {
  private static final int API = 34;

  private static final Map<String, String> IDENTITY =
      Map.ofEntries(
          Map.entry("ro.product.manufacturer", "Tandem"),
          Map.entry("ro.product.brand", "Tandem"),
          Map.entry("ro.product.model", "Tandem JVM"),
          Map.entry("ro.product.name", "tandem_jvm"),
          Map.entry("ro.product.device", "tandem_jvm"),
          Map.entry("ro.product.board", "tandem_jvm"),
          Map.entry("ro.hardware", "tandem_jvm"),
          Map.entry("ro.build.type", "user"),
          Map.entry("ro.build.tags", "release-keys"),
          Map.entry("ro.build.version.incremental", "1"),
          Map.entry("ro.build.version.release_or_codename", "14"),
          Map.entry("ro.build.version.known_codenames", "UpsideDownCake"),
          // Libraries take other paths if the fingerprint is "robolectric".
          Map.entry(
              "ro.build.fingerprint", "Tandem/tandem_jvm/tandem_jvm:14/JVM1/1:user/release-keys"),
          Map.entry("ro.product.cpu.abilist", "x86_64,arm64-v8a"),
          Map.entry("ro.product.cpu.abilist64", "x86_64,arm64-v8a"),
          Map.entry("dalvik.vm.heapgrowthlimit", "192m"),
          Map.entry("dalvik.vm.heapsize", "192m"));

  private Zygote() {}

  /** {@code runtime} is the folder that {@code Assemble} filled. */
  public static void boot(Path runtime, int density) throws IOException {
    setProperties(density);
    bindShadows();
    RuntimeEnvironment.setAndroidFrameworkJarPath(runtime.resolve("framework-res.apk"));
    RuntimeEnvironment.setTempDirectory(new TempDirectory("shadows"));
    loadNativeRuntime(runtime.resolve("native"));
    MimeMap.setDefaultSupplier(DefaultMimeMapFactory::create);
    ThreadedRenderer.sRendererEnabled = false;
  }

  private static void setProperties(int density) throws IOException {
    Properties build = new Properties();
    try (InputStream file = ClassLoader.getSystemResourceAsStream("build.prop")) {
      build.load(file);
    }
    build.putAll(IDENTITY);
    build.put("ro.sf.lcd_density", Integer.toString(density));
    build.forEach((name, value) -> SystemPatches.setProperty(name.toString(), value.toString()));
    System.setProperty("java.vm.name", "Dalvik");
    System.setProperty("java.runtime.name", "Android Runtime");
    System.setProperty("java.vendor", "The Android Project");
    System.setProperty("http.agent", "Dalvik/2.1.0 (Linux; U; Android 14; Tandem JVM)");
  }

  @SuppressWarnings("deprecation")
  private static void bindShadows() {
    ReflectionHelpers.setStaticField(RuntimeEnvironment.class, "apiLevel", API);
    ConfigurationRegistry.instance =
        new ConfigurationRegistry(
            Map.of(
                GraphicsMode.Mode.class, GraphicsMode.Mode.NATIVE,
                LooperMode.Mode.class, LooperMode.Mode.PAUSED,
                ResourcesMode.Mode.class, ResourcesMode.Mode.BINARY,
                SQLiteMode.Mode.class, SQLiteMode.Mode.NATIVE));
    Interceptors interceptors = new Interceptors(AndroidInterceptors.all());
    ShadowMap shadows = ShadowMap.createFromShadowProviders(List.of(new Shadows()));
    Class<?> internals = RobolectricInternals.class;
    ReflectionHelpers.setStaticField(internals, "shadowInvalidator", new ShadowInvalidator());
    ReflectionHelpers.setStaticField(internals, "classLoader", ClassLoader.getSystemClassLoader());
    ReflectionHelpers.setStaticField(
        internals,
        "classHandler",
        new ShadowWrangler(shadows, new Chosen(), interceptors, List.of()));
    ReflectionHelpers.setStaticField(InvokeDynamicSupport.class, "INTERCEPTORS", interceptors);
  }

  private static final class Chosen implements ShadowMatcher {
    @Override
    public boolean matches(ShadowInfo shadow) {
      return shadow.supportsSdk(API) && ShadowChoice.isShadowed(shadow.shadowedClassName);
    }

    @Override
    public boolean matches(Method method) {
      Implementation plain = method.getAnnotation(Implementation.class);
      Filter filter = method.getAnnotation(Filter.class);
      // This shadow would stop vector animations from starting, and check boxes from being drawn
      // ticked.
      boolean stopsAnimation =
          method.getDeclaringClass().getSimpleName().equals("ShadowNativeAnimatedVectorDrawable")
              && !method.getName().startsWith("n");
      return !stopsAnimation
          && (plain == null || covers(plain.minSdk(), plain.maxSdk()))
          && (filter == null || covers(filter.minSdk(), filter.maxSdk()));
    }

    private static boolean covers(int first, int last) {
      return first <= API && (last == -1 || API <= last);
    }
  }

  /** Robolectric's own loader would unpack the fonts and the library again for each device. */
  private static void loadNativeRuntime(Path folder) {
    ReflectionHelpers.<AtomicReference<NativeRuntimeLoader>>getStaticField(
            DefaultNativeRuntimeLoader.class, "nativeRuntimeLoader")
        .set(() -> {});
    System.setProperty("robolectric.nativeruntime.fontdir", folder.resolve("fonts") + "/");
    System.setProperty("hyphen.data.dir", folder.resolve("hyphen-data").toString());
    System.setProperty("icu.data.path", folder.resolve("icu/icudt68l.dat").toString());
    System.setProperty("icu.locale.default", "en-US");
    System.load(folder.resolve(System.mapLibraryName("robolectric-nativeruntime")).toString());
    Hyphenator.init();
    Typeface.loadPreinstalledSystemFontMap();
  }
}
