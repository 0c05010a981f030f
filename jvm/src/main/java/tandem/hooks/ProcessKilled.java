package tandem.hooks;

/** Unwinds a thread whose process has ended. */
public final class ProcessKilled extends Error {
  private static final long serialVersionUID = 1;

  public ProcessKilled() {
    super("the app's process has ended");
  }
}
