package tandem.translate;

import com.googlecode.d2j.node.DexFileNode;
import com.googlecode.d2j.reader.DexFileReader;
import java.io.BufferedOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import java.util.zip.Adler32;
import java.util.zip.ZipEntry;
import java.util.zip.ZipFile;
import java.util.zip.ZipOutputStream;

/** Turns the DEX files of the APKs that it is given into one jar, on standard output. */
public final class Translate {
  /** The exit status for an APK whose code cannot be read. The reason is on standard error. */
  private static final int DAMAGED = 65;

  private Translate() {}

  public static void main(String[] apks) throws IOException {
    OutputStream out = new BufferedOutputStream(System.out);
    System.setOut(System.err);
    DexFileNode code = new DexFileNode();
    try {
      for (String apk : apks) {
        read(apk, code);
      }
    } catch (IOException | RuntimeException damage) {
      System.err.println(damage.getMessage() == null ? damage : damage.getMessage());
      System.exit(DAMAGED);
    }
    // Of two classes with one name, Android loads the first.
    Set<String> names = new HashSet<>();
    code.clzs.removeIf(type -> !names.add(type.className));
    try (ZipOutputStream jar = new ZipOutputStream(out)) {
      jar.setLevel(1);
      for (Map.Entry<String, byte[]> type : new Converter().convert(code).entrySet()) {
        jar.putNextEntry(new ZipEntry(type.getKey() + ".class"));
        jar.write(type.getValue());
      }
    }
  }

  private static void read(String apk, DexFileNode code) throws IOException {
    try (ZipFile zip = new ZipFile(apk)) {
      for (int number = 1; ; number++) {
        ZipEntry entry = zip.getEntry("classes" + (number == 1 ? "" : number) + ".dex");
        if (entry == null) {
          return;
        }
        try (InputStream content = zip.getInputStream(entry)) {
          byte[] dex = content.readAllBytes();
          checkWhole(entry.getName(), dex);
          new DexFileReader(dex).accept(code, 0);
        }
      }
    }
  }

  /** A DEX file's header holds the Adler-32 sum of all that follows the sum. */
  private static void checkWhole(String name, byte[] dex) throws IOException {
    int start = 12;
    Adler32 sum = new Adler32();
    if (dex.length > start) {
      sum.update(dex, start, dex.length - start);
    }
    ByteBuffer header = ByteBuffer.wrap(dex).order(ByteOrder.LITTLE_ENDIAN);
    if (dex.length <= start || header.getInt(8) != (int) sum.getValue()) {
      throw new IOException(name + " has a wrong checksum");
    }
  }
}
