package tandem.patch;

import java.lang.annotation.ElementType;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;

/**
 * Puts a static method in the place of Android's.
 *
 * <p>The patch takes the receiver, if there is one, and then the arguments. It may leave out any
 * number from the end, and may take an {@code Object} for any reference. If it returns nothing, the
 * caller gets zero or null.
 */
@Retention(RetentionPolicy.RUNTIME)
@Target(ElementType.METHOD)
public @interface Patch {
  /** The methods, each as {@code package.Class#name}. Every overload that fits is patched. */
  String[] value();

  /** Runs the patch first, and then Android's own code. */
  boolean before() default false;

  /** Patches only the calls that this method makes, written like {@link #value}. */
  String in() default "";
}
