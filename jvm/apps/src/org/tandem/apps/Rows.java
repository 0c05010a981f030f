package org.tandem.apps;

import android.os.Bundle;
import android.view.View;
import android.widget.AdapterView;
import android.widget.ArrayAdapter;
import android.widget.ListView;

/** A list that is longer than the screen. */
public final class Rows extends Page implements AdapterView.OnItemLongClickListener {
  @Override
  protected void onCreate(Bundle saved) {
    super.onCreate(saved);
    ArrayAdapter<String> rows = new ArrayAdapter<>(this, android.R.layout.simple_list_item_1);
    for (int row = 0; row < 100; row++) {
      rows.add("Row " + row);
    }
    ListView list = new ListView(this);
    list.setAdapter(rows);
    list.setOnItemLongClickListener(this);
    column.addView(list);
  }

  @Override
  public boolean onItemLongClick(AdapterView<?> list, View row, int position, long id) {
    label.setText("held " + position);
    return true;
  }
}
