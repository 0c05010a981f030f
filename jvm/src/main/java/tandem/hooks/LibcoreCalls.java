package tandem.hooks;

import java.text.DateFormat;
import java.text.SimpleDateFormat;
import java.util.LinkedHashMap;
import java.util.Locale;
import java.util.Map;
import java.util.TimeZone;

/** Where Android's {@code java.*} differs from the JDK's in ways that apps can see. */
public final class LibcoreCalls {
  /** Null follows the locale. */
  private static volatile Boolean prefers24Hours;

  private LibcoreCalls() {}

  @Redirect("java/text/DateFormat")
  public static void set24HourTimePref(Boolean preference) {
    prefers24Hours = preference;
  }

  @Redirect({"java/text/DateFormat", "java/text/SimpleDateFormat"})
  public static DateFormat getInstance() {
    return withPreferredHours(DateFormat.getInstance());
  }

  @Redirect({"java/text/DateFormat", "java/text/SimpleDateFormat"})
  public static DateFormat getTimeInstance() {
    return withPreferredHours(DateFormat.getTimeInstance());
  }

  @Redirect({"java/text/DateFormat", "java/text/SimpleDateFormat"})
  public static DateFormat getTimeInstance(int style) {
    return getTimeInstance(style, Locale.getDefault());
  }

  @Redirect({"java/text/DateFormat", "java/text/SimpleDateFormat"})
  public static DateFormat getTimeInstance(int style, Locale locale) {
    DateFormat format = DateFormat.getTimeInstance(style, locale);
    return style >= DateFormat.MEDIUM ? withPreferredHours(format) : format;
  }

  @Redirect({"java/text/DateFormat", "java/text/SimpleDateFormat"})
  public static DateFormat getDateTimeInstance() {
    return withPreferredHours(DateFormat.getDateTimeInstance());
  }

  @Redirect({"java/text/DateFormat", "java/text/SimpleDateFormat"})
  public static DateFormat getDateTimeInstance(int dateStyle, int timeStyle) {
    return getDateTimeInstance(dateStyle, timeStyle, Locale.getDefault());
  }

  @Redirect({"java/text/DateFormat", "java/text/SimpleDateFormat"})
  public static DateFormat getDateTimeInstance(int dateStyle, int timeStyle, Locale locale) {
    DateFormat format = DateFormat.getDateTimeInstance(dateStyle, timeStyle, locale);
    return timeStyle >= DateFormat.MEDIUM ? withPreferredHours(format) : format;
  }

  /** Android's short and medium time formats follow the user's choice of 12 or 24 hours. */
  private static DateFormat withPreferredHours(DateFormat format) {
    Boolean preference = prefers24Hours;
    if (preference != null && format instanceof SimpleDateFormat simple) {
      simple.applyPattern(hourPattern(simple.toPattern(), preference));
    }
    return format;
  }

  /** A date pattern with its hours in the 24-hour or the 12-hour form. */
  public static String hourPattern(String pattern, boolean twentyFour) {
    String unquoted = "(?=(?:[^']*'[^']*')*[^']*$)";
    return twentyFour
        ? pattern.replaceAll("[hK]+" + unquoted, "HH").replaceAll("\\h*a" + unquoted, "").strip()
        : pattern.replaceFirst("[Hk]+([:.]mm(?:[:.]ss)?)" + unquoted, "h$1 a");
  }

  /** On Android, null means the system's zone. */
  @Redirect("java/util/TimeZone")
  public static void setDefault(TimeZone zone) {
    TimeZone.setDefault(
        zone == null ? TimeZone.getTimeZone(System.getProperty("user.timezone", "UTC")) : zone);
  }

  @Redirect(value = "java/util/LinkedHashMap", instance = true)
  public static Map.Entry<?, ?> eldest(LinkedHashMap<?, ?> map) {
    return map.isEmpty() ? null : map.entrySet().iterator().next();
  }

  /** ICU's regular expressions, which Android uses, may hold comments. */
  public static String regex(String pattern) {
    int start = pattern == null ? -1 : pattern.indexOf("(?#");
    int end = start < 0 ? -1 : pattern.indexOf(')', start);
    return end < 0 || (start > 0 && pattern.charAt(start - 1) == '\\')
        ? pattern
        : pattern.substring(0, start) + regex(pattern.substring(end + 1));
  }
}
