package tandem.screen;

import android.graphics.Rect;
import android.util.LongArray;
import android.view.SurfaceView;
import android.view.TextureView;
import android.view.View;
import android.view.accessibility.AccessibilityNodeIdManager;
import android.view.accessibility.AccessibilityNodeInfo;
import android.view.accessibility.AccessibilityNodeProvider;
import android.webkit.WebView;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;
import org.robolectric.util.ReflectionHelpers;

/** Reads the accessibility nodes that UI Automator would dump. It runs on the main thread. */
public final class Hierarchy {
  private static final int MOST_NODES = 5000;
  private static final int DEEPEST = 100;
  private static final int LONGEST_TEXT = 20_000;

  private static final int FETCH_FLAGS =
      AccessibilityNodeInfo.FLAG_SERVICE_REQUESTS_INCLUDE_NOT_IMPORTANT_VIEWS
          | AccessibilityNodeInfo.FLAG_SERVICE_REQUESTS_REPORT_VIEW_IDS
          | AccessibilityNodeInfo.FLAG_SERVICE_IS_ACCESSIBILITY_TOOL;

  /** Their content comes from a browser engine, a GPU or a decoder. */
  private static final List<Class<?>> NOT_DRAWN =
      List.of(WebView.class, SurfaceView.class, TextureView.class);

  private final List<Map<String, Object>> nodes = new ArrayList<>();
  private final Set<Long> seen = new HashSet<>();
  private final Consumer<String> lacks;

  private Hierarchy(Consumer<String> lacks) {
    this.lacks = lacks;
  }

  /**
   * The windows from the top down to the first modal one, each with its nodes in document order.
   */
  public static List<Map<String, Object>> read(
      List<AppWindow> backToFront, AppWindow focused, Consumer<String> lacks) {
    List<Map<String, Object>> windows = new ArrayList<>();
    for (int i = backToFront.size() - 1; i >= 0; i--) {
      AppWindow window = backToFront.get(i);
      if (window.isTouchable() && window.root.getView() != null) {
        Hierarchy hierarchy = new Hierarchy(lacks);
        withFetchFlags(
            window,
            () ->
                hierarchy.add(
                    window.root.getView().createAccessibilityNodeInfo(), 0, 0, window.frame));
        windows.add(0, Map.of("active", window == focused, "nodes", hierarchy.nodes));
      }
      if (window.isModal()) {
        break;
      }
    }
    return windows;
  }

  private static void withFetchFlags(AppWindow window, Runnable reading) {
    Object attachInfo = ReflectionHelpers.getField(window.root, "mAttachInfo");
    ReflectionHelpers.setField(attachInfo, "mAccessibilityFetchFlags", FETCH_FLAGS);
    try {
      reading.run();
    } finally {
      ReflectionHelpers.setField(attachInfo, "mAccessibilityFetchFlags", 0);
    }
  }

  private void add(AccessibilityNodeInfo node, int depth, int index, Rect clip) {
    if (node == null
        || (depth > 0 && !node.isVisibleToUser())
        || depth > DEEPEST
        || nodes.size() >= MOST_NODES) {
      return;
    }
    Rect bounds = new Rect();
    node.getBoundsInScreen(bounds);
    if (!bounds.intersect(clip)) {
      bounds.setEmpty();
    }
    nodes.add(describe(node, depth, index, bounds));
    LongArray children = node.getChildNodeIds();
    for (int i = 0; children != null && i < children.size(); i++) {
      if (seen.add(children.get(i))) {
        add(find(children.get(i)), depth + 1, i, node.isScrollable() ? bounds : clip);
      }
    }
  }

  private AccessibilityNodeInfo find(long id) {
    View view =
        AccessibilityNodeIdManager.getInstance()
            .findView(AccessibilityNodeInfo.getAccessibilityViewId(id));
    if (view == null || !view.isShown()) {
      return null;
    }
    NOT_DRAWN.stream()
        .filter(type -> type.isInstance(view))
        .forEach(type -> lacks.accept("drawing a " + type.getSimpleName()));
    AccessibilityNodeProvider provider = view.getAccessibilityNodeProvider();
    return provider == null
        ? view.createAccessibilityNodeInfo()
        : provider.createAccessibilityNodeInfo(AccessibilityNodeInfo.getVirtualDescendantId(id));
  }

  private static Map<String, Object> describe(
      AccessibilityNodeInfo node, int depth, int index, Rect bounds) {
    Map<String, Object> fields = new HashMap<>();
    fields.put("depth", depth);
    fields.put("index", index);
    fields.put("bounds", List.of(bounds.left, bounds.top, bounds.right, bounds.bottom));
    put(fields, "class", node.getClassName());
    put(fields, "text", node.getText());
    put(fields, "resource_id", node.getViewIdResourceName());
    put(fields, "description", node.getContentDescription());
    put(fields, "hint", node.getHintText());
    put(fields, "checkable", node.isCheckable());
    put(fields, "checked", node.isChecked());
    put(fields, "clickable", node.isClickable());
    put(fields, "enabled", node.isEnabled());
    put(fields, "focusable", node.isFocusable());
    put(fields, "focused", node.isFocused());
    put(fields, "scrollable", node.isScrollable());
    put(fields, "long_clickable", node.isLongClickable());
    put(fields, "password", node.isPassword());
    put(fields, "selected", node.isSelected());
    return fields;
  }

  private static void put(Map<String, Object> fields, String name, CharSequence value) {
    if (value != null && value.length() > 0) {
      fields.put(name, value.toString().substring(0, Math.min(value.length(), LONGEST_TEXT)));
    }
  }

  private static void put(Map<String, Object> fields, String name, boolean value) {
    if (value) {
      fields.put(name, true);
    }
  }
}
