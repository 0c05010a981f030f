package org.tandem.apps;

/** Cannot start without its native library. */
public final class Compiled extends Page {
  static {
    System.loadLibrary("engine");
  }
}
