package org.tandem.apps;

import android.app.AlertDialog;

/** Loses its dialog when it is rotated. One button crashes, and one needs what only phones have. */
public final class Forgetful extends Page {
  @Override
  String[] buttons() {
    return new String[] {"Help", "Divide", "Keys"};
  }

  @Override
  void pressed(String button) {
    if (button.equals("Help")) {
      new AlertDialog.Builder(this).setMessage("Tap things").setPositiveButton("Close", null).show();
    } else if (button.equals("Divide")) {
      label.setText("Each gets " + 1 / label.length());
    } else {
      try {
        java.security.KeyStore.getInstance("AndroidKeyStore");
      } catch (java.security.KeyStoreException everyPhoneHasIt) {
        throw new IllegalStateException(everyPhoneHasIt);
      }
    }
  }
}
