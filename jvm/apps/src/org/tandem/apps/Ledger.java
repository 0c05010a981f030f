package org.tandem.apps;

import android.content.SharedPreferences;
import android.content.pm.PackageManager.NameNotFoundException;
import android.os.Bundle;
import android.text.InputType;
import android.widget.EditText;

/** Has a login, and a note that only a link opens. Each odd version loses the note's text. */
public final class Ledger extends Page {
  public static final class Archive extends Page {}

  public static final class Note extends Page {
    @Override
    protected void onCreate(Bundle saved) {
      super.onCreate(saved);
      label.setText(isSignedIn(this) ? "New note" : "Sign in first");
      if (isSignedIn(this)) {
        // Android saves the text only of a field that has an id.
        field(this, "Note").setId(version() % 2 == 0 ? 1 : EditText.NO_ID);
      }
    }

    @SuppressWarnings("deprecation")
    private int version() {
      try {
        return getPackageManager().getPackageInfo(getPackageName(), 0).versionCode;
      } catch (NameNotFoundException impossible) {
        throw new IllegalStateException(impossible);
      }
    }
  }

  private EditText password;

  private static SharedPreferences account(Page page) {
    return page.getSharedPreferences("account", MODE_PRIVATE);
  }

  static boolean isSignedIn(Page page) {
    return account(page).getBoolean("open", false);
  }

  static EditText field(Page page, String hint) {
    EditText field = new EditText(page);
    field.setHint(hint);
    page.column.addView(field);
    return field;
  }

  @Override
  String[] buttons() {
    return new String[] {isSignedIn(this) ? "Refresh" : "Sign in"};
  }

  @Override
  protected void onCreate(Bundle saved) {
    super.onCreate(saved);
    if (isSignedIn(this)) {
      label.setText("Balance");
    } else {
      password = field(this, "Password");
      password.setId(1);
      password.setInputType(InputType.TYPE_CLASS_TEXT | InputType.TYPE_TEXT_VARIATION_PASSWORD);
    }
  }

  @Override
  void pressed(String button) {
    if (button.equals("Sign in") && password.getText().toString().equals("open sesame")) {
      account(this).edit().putBoolean("open", true).commit();
      recreate();
    } else if (button.equals("Sign in")) {
      label.setText("Wrong password");
    }
  }
}
