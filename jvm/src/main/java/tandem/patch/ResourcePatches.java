package tandem.patch;

import android.app.Application;
import android.content.res.Resources;
import java.lang.ref.Cleaner;
import org.robolectric.res.android.CppAssetManager2;
import org.robolectric.res.android.Registries;
import org.robolectric.util.ReflectionHelpers;

/** What Robolectric's reader of resources leaves out. */
public final class ResourcePatches {
  private static final Cleaner CLEANER = Cleaner.create();

  private ResourcePatches() {}

  /** A theme is applied afresh when its configuration changes, as for dark mode. */
  @Patch("android.content.res.AssetManager#nativeThemeRebase")
  public static void rebaseTheme(long assets, long id, int[] styles, boolean[] force, int count) {
    CppAssetManager2.Theme theme = Registries.NATIVE_THEME9_REGISTRY.getNativeObject(id);
    theme.Clear();
    ReflectionHelpers.setField(
        theme, "asset_manager_", Registries.NATIVE_ASSET_MANAGER_REGISTRY.getNativeObject(assets));
    for (int i = 0; i < count; i++) {
      theme.ApplyStyle(styles[i], force[i]);
    }
  }

  @Patch(
      value = "libcore.util.NativeAllocationRegistry#registerNativeAllocation",
      in = "android.content.res.ResourcesImpl$ThemeImpl#<init>")
  public static void freeThemeLater(Object registry, Object owner, long id) {
    CLEANER.register(owner, () -> Registries.NATIVE_THEME9_REGISTRY.unregister(id));
  }

  /** A manifest's labels can be bold, and it is parsed before there is an application. */
  @Patch(
      value = "android.app.Application#getResources",
      in = "android.content.res.StringBlock#applyStyles")
  public static Resources resources(Application application) {
    return application == null ? Resources.getSystem() : application.getResources();
  }
}
