package org.tandem.apps;

import android.content.Intent;

/** Its launch mode is {@code singleTask}. */
public final class Single extends Page {
  @Override
  String[] buttons() {
    return new String[] {"Deeper"};
  }

  @Override
  void pressed(String button) {
    startActivity(new Intent(this, Picker.class));
  }
}
