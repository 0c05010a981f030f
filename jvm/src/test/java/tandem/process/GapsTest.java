package tandem.process;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import android.view.Surface.OutOfResourcesException;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import org.junit.jupiter.api.Test;

final class GapsTest {
  private static final String APP = "org.example.Main";

  /** As if it came from these classes, innermost first. */
  private static Throwable from(Throwable failure, String... classes) {
    failure.setStackTrace(
        Arrays.stream(classes)
            .map(name -> new StackTraceElement(name, "run", null, 1))
            .toArray(StackTraceElement[]::new));
    return failure;
  }

  private static Optional<String> gap(Throwable failure) {
    return Gaps.behind(failure, null, APP::equals);
  }

  @Test
  void whatTheAppOrAndroidsOwnCodeThrowsIsTheApps() {
    for (Throwable failure :
        List.of(
            from(new NullPointerException(), APP),
            from(new IllegalStateException(), "android.app.Dialog", APP, "tandem.launch.Commands"),
            from(
                new SecurityException(),
                "tandem.system.PermissionService",
                "android.location.LocationManager",
                APP),
            from(new ExceptionInInitializerError(from(new ArithmeticException(), APP)), APP),
            from(new NoSuchMethodException(APP + ".<init>(java.lang.String)"), APP),
            from(new ClassNotFoundException(APP), "android.os.Parcel"))) {
      assertEquals(Optional.empty(), gap(failure), failure::toString);
    }
  }

  @Test
  void aGapIsFoundHoweverTheAppWrapsIt() {
    for (Throwable cause :
        List.of(
            from(new UnsatisfiedLinkError("the native library libx.so"), APP),
            from(new VerifyError("cannot translate"), APP),
            from(new OutOfResourcesException(), "android.view.SurfaceControl"),
            from(new NoSuchMethodException("java.lang.Thread.hidden()"), APP),
            from(new ClassNotFoundException("com.google.android.maps.MapView"), APP),
            from(
                new IndexOutOfBoundsException(),
                "org.robolectric.res.android.ResTable",
                "android.content.res.Resources",
                APP),
            from(new IllegalStateException(), "android.media.MediaPlayer", APP))) {
      assertTrue(gap(from(new RuntimeException(cause), APP)).isPresent(), cause::toString);
    }
  }

  @Test
  void aNullIsBlamedOnTheCallThatGotNoAnswer() {
    assertEquals(
        Optional.of("getSim"),
        Gaps.behind(from(new NullPointerException(), APP), "getSim", APP::equals));
    assertEquals(
        Optional.empty(), Gaps.behind(from(new ArithmeticException(), APP), "getSim", APP::equals));
  }

  @Test
  void causesThatFormACycleAreReadToAnEnd() {
    Throwable inner = from(new IllegalStateException(), APP);
    Throwable outer = from(new RuntimeException(inner), APP);
    inner.initCause(outer);
    assertEquals(Optional.empty(), gap(outer));
  }
}
