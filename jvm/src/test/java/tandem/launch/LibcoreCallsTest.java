package tandem.launch;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.Random;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Test;
import tandem.hooks.LibcoreCalls;

final class LibcoreCallsTest {
  @Test
  void hoursFollowTheUsersChoiceAndQuotedTextStays() {
    assertEquals("HH:mm", LibcoreCalls.hourPattern("h:mm a", true));
    assertEquals("d MMM 'at' HH:mm", LibcoreCalls.hourPattern("d MMM 'at' h:mm a", true));
    assertEquals("h:mm:ss a 'Uhr'", LibcoreCalls.hourPattern("HH:mm:ss 'Uhr'", false));
    assertEquals("h:mm a", LibcoreCalls.hourPattern("h:mm a", false));
  }

  @Test
  void commentsAnywhereInARegularExpressionChangeNothing() {
    Random random = new Random(1);
    for (int round = 0; round < 200; round++) {
      StringBuilder commented = new StringBuilder();
      for (String part : new String[] {"(a|b)", "\\d+", "[x-z]", "\\(?#"}) {
        commented.append("(?#a note)".repeat(random.nextInt(3))).append(part);
      }
      assertTrue(
          Pattern.matches(LibcoreCalls.regex(commented.toString()), "b12y(#"), commented::toString);
    }
  }
}
