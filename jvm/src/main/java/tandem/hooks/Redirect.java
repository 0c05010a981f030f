package tandem.hooks;

import java.lang.annotation.ElementType;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;

/** Calls to the JDK method of the same name go to this method instead. */
@Retention(RetentionPolicy.RUNTIME)
@Target(ElementType.METHOD)
public @interface Redirect {
  /** The classes that declare the JDK's method, by their internal names. */
  String[] value();

  /** Whether the first parameter is the receiver of an instance method. */
  boolean instance() default false;

  /** The JDK's name for it, if this method cannot have that. */
  String name() default "";
}
