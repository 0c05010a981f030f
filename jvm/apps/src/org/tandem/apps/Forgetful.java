package org.tandem.apps;

import android.app.AlertDialog;
import android.content.Intent;
import java.security.KeyStore;
import java.security.KeyStoreException;

/** Loses its dialog when it is rotated. One button crashes, and one needs what only phones have. */
public final class Forgetful extends Page {
  public static final class More extends Page {}

  @Override
  String[] buttons() {
    return new String[] {"Help", "Divide", "Keys", "More"};
  }

  @Override
  void pressed(String button) {
    if (button.equals("Help")) {
      new AlertDialog.Builder(this)
          .setMessage("Tap things")
          .setPositiveButton("Close", null)
          .show();
    } else if (button.equals("Divide")) {
      label.setText("Each gets " + 1 / label.length());
    } else if (button.equals("More")) {
      startActivity(new Intent(this, More.class));
    } else {
      try {
        KeyStore.getInstance("AndroidKeyStore");
      } catch (KeyStoreException everyPhoneHasIt) {
        throw new IllegalStateException(everyPhoneHasIt);
      }
    }
  }
}
