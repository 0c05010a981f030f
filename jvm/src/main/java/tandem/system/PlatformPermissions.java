package tandem.system;

import android.content.pm.PackageItemInfo;
import android.content.pm.PermissionGroupInfo;
import android.content.pm.PermissionInfo;
import android.content.res.AssetManager;
import android.content.res.XmlResourceParser;
import java.io.IOException;
import java.util.HashMap;
import java.util.Map;
import org.xmlpull.v1.XmlPullParser;
import org.xmlpull.v1.XmlPullParserException;

/** The permissions that Android's own manifest declares, which the parser for apps refuses. */
@SuppressWarnings("deprecation")
final class PlatformPermissions {
  private static final String ANDROID = "http://schemas.android.com/apk/res/android";

  final Map<String, PermissionInfo> permissions = new HashMap<>();
  final Map<String, PermissionGroupInfo> groups = new HashMap<>();

  PlatformPermissions() {
    try (XmlResourceParser xml =
        AssetManager.getSystem().openXmlResourceParser("AndroidManifest.xml")) {
      while (xml.next() != XmlPullParser.END_DOCUMENT) {
        String tag = xml.getEventType() == XmlPullParser.START_TAG ? xml.getName() : "";
        if (tag.equals("permission")) {
          PermissionInfo info = named(new PermissionInfo(), xml);
          info.protectionLevel = xml.getAttributeIntValue(ANDROID, "protectionLevel", 0);
          info.group = xml.getAttributeValue(ANDROID, "permissionGroup");
          info.descriptionRes = xml.getAttributeResourceValue(ANDROID, "description", 0);
          permissions.put(info.name, info);
        } else if (tag.equals("permission-group")) {
          PermissionGroupInfo info = named(new PermissionGroupInfo(), xml);
          groups.put(info.name, info);
        }
      }
    } catch (IOException | XmlPullParserException failure) {
      throw new IllegalStateException("cannot read Android's own manifest", failure);
    }
  }

  private static <T extends PackageItemInfo> T named(T info, XmlResourceParser xml) {
    info.packageName = "android";
    info.name = xml.getAttributeValue(ANDROID, "name");
    info.labelRes = xml.getAttributeResourceValue(ANDROID, "label", 0);
    return info;
  }
}
