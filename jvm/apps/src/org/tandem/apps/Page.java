package org.tandem.apps;

import android.app.Activity;
import android.content.Intent;
import android.os.Bundle;
import android.util.Log;
import android.view.View;
import android.widget.Button;
import android.widget.GridLayout;
import android.widget.LinearLayout;
import android.widget.TextView;

/** A label and some buttons. It logs each step of its life cycle under the tag {@code Probe}. */
public abstract class Page extends Activity implements View.OnClickListener {
  LinearLayout column;
  TextView label;

  static void note(String text) {
    Log.i("Probe", text);
  }

  private void step(String name) {
    note(getClass().getSimpleName() + "." + name);
  }

  String[] buttons() {
    return new String[0];
  }

  void pressed(String button) {}

  @Override
  public void onClick(View button) {
    pressed(((Button) button).getText().toString());
  }

  @Override
  protected void onCreate(Bundle saved) {
    super.onCreate(saved);
    step(saved == null ? "create" : "recreate");
    column = new LinearLayout(this);
    column.setOrientation(LinearLayout.VERTICAL);
    label = new TextView(this);
    column.addView(label);
    GridLayout grid = new GridLayout(this);
    grid.setColumnCount(3);
    for (String name : buttons()) {
      Button button = new Button(this);
      button.setAllCaps(false);
      button.setText(name);
      button.setOnClickListener(this);
      grid.addView(button);
    }
    column.addView(grid);
    setContentView(column);
  }

  @Override
  protected void onRestart() {
    super.onRestart();
    step("restart");
  }

  @Override
  protected void onStart() {
    super.onStart();
    step("start");
  }

  @Override
  protected void onRestoreInstanceState(Bundle saved) {
    super.onRestoreInstanceState(saved);
    step("restore");
  }

  @Override
  protected void onActivityResult(int request, int result, Intent data) {
    step("result(" + result + (data == null ? "" : "," + data.getAction()) + ")");
  }

  @Override
  protected void onNewIntent(Intent intent) {
    step("newIntent");
  }

  @Override
  protected void onResume() {
    super.onResume();
    step("resume");
  }

  @Override
  protected void onPause() {
    super.onPause();
    step("pause");
  }

  @Override
  protected void onStop() {
    super.onStop();
    step("stop");
  }

  @Override
  protected void onSaveInstanceState(Bundle state) {
    super.onSaveInstanceState(state);
    step("save");
  }

  @Override
  protected void onDestroy() {
    super.onDestroy();
    step("destroy");
  }
}
