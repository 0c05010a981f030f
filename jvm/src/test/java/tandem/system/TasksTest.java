package tandem.system;

import static android.content.Intent.FLAG_ACTIVITY_CLEAR_TASK;
import static android.content.Intent.FLAG_ACTIVITY_CLEAR_TOP;
import static android.content.Intent.FLAG_ACTIVITY_NEW_TASK;
import static android.content.Intent.FLAG_ACTIVITY_REORDER_TO_FRONT;
import static android.content.Intent.FLAG_ACTIVITY_SINGLE_TOP;
import static android.content.pm.ActivityInfo.LAUNCH_MULTIPLE;
import static android.content.pm.ActivityInfo.LAUNCH_SINGLE_INSTANCE;
import static android.content.pm.ActivityInfo.LAUNCH_SINGLE_TASK;
import static android.content.pm.ActivityInfo.LAUNCH_SINGLE_TOP;
import static java.util.stream.Collectors.joining;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import android.content.Intent;
import android.content.pm.ActivityInfo;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import tandem.launch.Zygote;

/** The expected stacks are those of Android's guide to tasks and the back stack. */
final class TasksTest {
  private final Tasks tasks = new Tasks();

  @BeforeAll
  static void startAndroid() throws IOException {
    Zygote.boot(Path.of(System.getProperty("tandem.runtime")), 320);
  }

  /** Says whether a new instance was made. */
  private boolean start(String name, int mode, int flags) {
    ActivityInfo info = new ActivityInfo();
    info.packageName = "app";
    info.taskAffinity = "app";
    info.name = name;
    info.launchMode = mode;
    Intent intent = new Intent().setClassName("app", name).addFlags(flags);
    return tasks.start(
        new ActivityRecord(info, intent, false), tasks.visible().stream().findFirst().orElse(null));
  }

  private void open(String names) {
    List.of(names.split("")).forEach(name -> start(name, LAUNCH_MULTIPLE, 0));
  }

  /** The front task comes first, and each is written from its root up. */
  private String stacks() {
    return tasks.tasks().stream()
        .map(task -> task.activities.stream().map(it -> it.info.name).collect(joining()))
        .collect(joining(" "));
  }

  @Test
  void singleTopIsUsedAgainOnlyOnTop() {
    open("ABCD");
    assertFalse(start("D", LAUNCH_SINGLE_TOP, 0));
    assertTrue(start("B", LAUNCH_SINGLE_TOP, 0));
    assertEquals("ABCDB", stacks());
  }

  @Test
  void clearTopMakesAStandardActivityAnewUnlessSingleTopIsSetToo() {
    open("ABCD");
    assertFalse(start("C", LAUNCH_MULTIPLE, FLAG_ACTIVITY_CLEAR_TOP | FLAG_ACTIVITY_SINGLE_TOP));
    assertTrue(start("B", LAUNCH_MULTIPLE, FLAG_ACTIVITY_CLEAR_TOP));
    assertEquals("AB", stacks());
  }

  @Test
  void flagsReorderOrEmptyTheTask() {
    open("ABCD");
    start("B", LAUNCH_MULTIPLE, FLAG_ACTIVITY_REORDER_TO_FRONT);
    assertEquals("ACDB", stacks());
    start("E", LAUNCH_MULTIPLE, FLAG_ACTIVITY_NEW_TASK | FLAG_ACTIVITY_CLEAR_TASK);
    assertEquals("E", stacks());
  }

  @Test
  void singleInstanceStaysAloneInItsTask() {
    open("A");
    start("B", LAUNCH_SINGLE_INSTANCE, 0);
    assertEquals("B A", stacks());
    open("C");
    assertEquals("AC B", stacks());
  }

  @Test
  void whateverIsStartedNoSingleActivityExistsTwiceAndNoTaskIsEmpty() {
    int[] modes = {LAUNCH_MULTIPLE, LAUNCH_SINGLE_TOP, LAUNCH_SINGLE_TASK, LAUNCH_SINGLE_INSTANCE};
    int known =
        FLAG_ACTIVITY_NEW_TASK
            | FLAG_ACTIVITY_CLEAR_TASK
            | FLAG_ACTIVITY_CLEAR_TOP
            | FLAG_ACTIVITY_SINGLE_TOP
            | FLAG_ACTIVITY_REORDER_TO_FRONT;
    Random random = new Random(1);
    for (int step = 0; step < 2000; step++) {
      int which = random.nextInt(modes.length);
      start(
          "ABCD".substring(which, which + 1),
          modes[which],
          random.nextInt() & random.nextInt() & known);
      if (random.nextInt(4) == 0) {
        tasks.finish(tasks.visible().get(0), 0, null);
      }
      assertFalse(stacks().matches(".*(C.*C|D.*D|\\wD|D\\w).*"), this::stacks);
      assertTrue(tasks.tasks().stream().noneMatch(task -> task.activities.isEmpty()));
    }
  }
}
