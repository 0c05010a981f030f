package org.tandem.apps;

import android.Manifest;
import android.app.AlertDialog;
import android.content.Intent;
import android.content.SharedPreferences;
import android.database.DatabaseUtils;
import android.database.sqlite.SQLiteDatabase;
import android.net.Uri;
import android.os.Bundle;
import android.view.Menu;
import android.view.MenuItem;
import android.widget.EditText;
import android.widget.Toast;
import java.io.File;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;

/** Counts taps in every place that an app can keep state, and opens what an app can open. */
public final class Main extends Page {
  private static int inStatic;
  private int inField;
  private int inState;

  @Override
  String[] buttons() {
    return new String[] {"Count", "Pick", "Single", "Ask", "Dialog", "Toast", "Browse"};
  }

  @Override
  protected void onCreate(Bundle saved) {
    super.onCreate(saved);
    inState = saved == null ? 0 : saved.getInt("count");
    EditText field = new EditText(this);
    field.setId(R.id.field);
    column.addView(field);
    column.setBackgroundColor(0xffffe0c0);
    count(0);
  }

  @Override
  protected void onSaveInstanceState(Bundle state) {
    super.onSaveInstanceState(state);
    state.putInt("count", inState);
  }

  private void count(int more) {
    inField += more;
    inState += more;
    inStatic += more;
    SharedPreferences preferences = getPreferences(MODE_PRIVATE);
    int inPreferences = preferences.getInt("count", 0) + more;
    preferences.edit().putInt("count", inPreferences).apply();
    try (SQLiteDatabase database = openOrCreateDatabase("taps", MODE_PRIVATE, null);
        FileOutputStream file = openFileOutput("taps", MODE_APPEND)) {
      database.execSQL("create table if not exists taps (size)");
      database.execSQL("insert into taps values (" + more + ")");
      file.write(new byte[more]);
      long inDatabase = DatabaseUtils.longForQuery(database, "select sum(size) from taps", null);
      long inFile = new File(getFilesDir(), "taps").length();
      label.setText(
          String.format(
              "field %s state %s static %s disk %s %s %s",
              inField, inState, inStatic, inPreferences, inDatabase, inFile));
    } catch (IOException failure) {
      throw new UncheckedIOException(failure);
    }
  }

  @Override
  void pressed(String button) {
    switch (button) {
      case "Count":
        count(1);
        break;
      case "Pick":
        startActivityForResult(new Intent(this, Picker.class), 1);
        break;
      case "Single":
        startActivity(new Intent(this, Single.class));
        break;
      case "Ask":
        requestPermissions(new String[] {Manifest.permission.CAMERA}, 2);
        break;
      case "Dialog":
        new AlertDialog.Builder(this).setMessage("Sure?").setPositiveButton("Yes", null).show();
        break;
      case "Toast":
        Toast.makeText(this, "Toasted", Toast.LENGTH_SHORT).show();
        break;
      default:
        startActivity(new Intent(Intent.ACTION_VIEW, Uri.parse("https://example.org")));
    }
  }

  @Override
  public void onRequestPermissionsResult(int request, String[] names, int[] answers) {
    label.setText(
        "answer " + answers[0] + " explain " + shouldShowRequestPermissionRationale(names[0]));
  }

  @Override
  public boolean onCreateOptionsMenu(Menu menu) {
    menu.add("About");
    return true;
  }

  @Override
  public boolean onOptionsItemSelected(MenuItem item) {
    label.setText("chose " + item.getTitle());
    return true;
  }
}
