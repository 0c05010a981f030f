package org.tandem.apps;

import android.content.Intent;

/** Gives a result, or opens {@link Single}. */
public final class Picker extends Page {
  @Override
  String[] buttons() {
    return new String[] {"Plum", "Single"};
  }

  @Override
  void pressed(String button) {
    if (button.equals("Single")) {
      startActivity(new Intent(this, Single.class));
    } else {
      setResult(RESULT_OK, new Intent(button));
      finish();
    }
  }
}
