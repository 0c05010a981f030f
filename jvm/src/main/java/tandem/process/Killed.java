package tandem.process;

import tandem.hooks.ProcessKilled;

/** Each process has its own copy of this class, which the app's code polls as it runs. */
public final class Killed {
  public static volatile boolean flag;

  private Killed() {}

  public static void unwind() {
    throw new ProcessKilled();
  }
}
