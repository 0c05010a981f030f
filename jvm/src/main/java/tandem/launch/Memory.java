package tandem.launch;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;

/**
 * Collects garbage when the JVM has grown. Pixels and the classes of ended processes lie outside
 * the Java heap, so they fill memory without ever making the collector run.
 */
final class Memory {
  private static final Path STATUS = Path.of("/proc/self/statm");
  private static final long PAGE_BYTES = 4096;
  private static final long GROWTH_BYTES = 48 << 20;

  private static final long MOST_IDLE_BYTES = 480 << 20;

  private long floor = Long.MAX_VALUE;

  void collectIfGrown() {
    long resident = residentBytes();
    if (resident - GROWTH_BYTES > floor) {
      System.gc();
      floor = residentBytes();
    }
    floor = Math.min(floor, resident);
  }

  /**
   * Whether ended processes have left so much behind that a new JVM is needed. None may be running.
   */
  boolean isFull() {
    if (residentBytes() > MOST_IDLE_BYTES) {
      System.gc();
    }
    return residentBytes() > MOST_IDLE_BYTES;
  }

  /** Zero on a system that has no such file. */
  private static long residentBytes() {
    try {
      return Long.parseLong(Files.readString(STATUS).split(" ")[1]) * PAGE_BYTES;
    } catch (IOException notLinux) {
      return 0;
    }
  }
}
