package tandem.system;

import android.app.ContentProviderHolder;
import android.app.IApplicationThread;
import android.content.AttributionSource;
import android.content.ContentResolver;
import android.content.IContentProvider;
import android.content.pm.ProviderInfo;
import android.database.Cursor;
import android.database.IContentObserver;
import android.database.MatrixCursor;
import android.net.Uri;
import android.os.Bundle;
import android.os.CancellationSignal;
import android.os.ICancellationSignal;
import android.os.RemoteCallback;
import android.provider.Settings;
import java.io.FileNotFoundException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Objects;

/** Finds content providers, and tells observers of changes. The app's own run in its process. */
final class Providers {
  /** The phone's providers, which are all empty, and the permissions that open each. */
  private static final Map<String, List<String>> PHONES =
      Map.of(
          "media", List.of(),
          "downloads", List.of(),
          "user_dictionary", List.of(),
          "contacts", List.of("READ_CONTACTS", "WRITE_CONTACTS"),
          "com.android.contacts", List.of("READ_CONTACTS", "WRITE_CONTACTS"),
          "com.android.calendar", List.of("READ_CALENDAR", "WRITE_CALENDAR"),
          "call_log", List.of("READ_CALL_LOG", "WRITE_CALL_LOG"),
          "sms", List.of("READ_SMS"),
          "mms", List.of("READ_SMS"),
          "mms-sms", List.of("READ_SMS"));

  private record Observer(Uri uri, boolean withDescendants, IContentObserver client) {}

  private final SystemServer system;
  private final List<Observer> observers = new ArrayList<>();

  Providers(SystemServer system) {
    this.system = system;
  }

  public ContentProviderHolder getContentProvider(
      IApplicationThread app, String name, String authority) {
    ProviderInfo own = system.packages.resolveContentProvider(authority, 0);
    if (own != null) {
      // With no provider in the holder, the caller makes the instance itself.
      ContentProviderHolder holder = new ContentProviderHolder(own);
      holder.mLocal = true;
      holder.noReleaseNeeded = true;
      return holder;
    }
    boolean isSettings = authority.equals(Settings.AUTHORITY);
    if (!isSettings && !PHONES.containsKey(authority)) {
      return null;
    }
    if (!isSettings && !PHONES.get(authority).isEmpty()) {
      system.permissions.requireAny(
          "opening provider " + authority, PHONES.get(authority).toArray(String[]::new));
    }
    ProviderInfo info = new ProviderInfo();
    info.applicationInfo = OtherApps.application("android");
    info.packageName = "android";
    info.name = authority;
    info.authority = authority;
    ContentProviderHolder holder = new ContentProviderHolder(info);
    holder.provider =
        system.binders.serve(
            IContentProvider.class, isSettings ? system.settings : this, new Empty());
    holder.noReleaseNeeded = true;
    return holder;
  }

  public void getMimeTypeFilterAsync(Uri uri, int user, RemoteCallback callback) {
    callback.sendResult(Bundle.forPair(ContentResolver.REMOTE_CALLBACK_RESULT, null));
  }

  public void registerContentObserver(Uri uri, boolean withDescendants, IContentObserver client) {
    observers.add(new Observer(uri, withDescendants, client));
  }

  public void unregisterContentObserver(IContentObserver client) {
    observers.removeIf(observer -> observer.client() == client);
  }

  public void notifyChange(Uri[] uris, IContentObserver cause, boolean causeWantsIt, int flags) {
    for (Uri uri : uris) {
      for (Observer observer : List.copyOf(observers)) {
        boolean isAffected =
            isWithin(observer.uri(), uri)
                || (observer.withDescendants() && isWithin(uri, observer.uri()));
        boolean isOwn = observer.client() == cause;
        if (isAffected && (!isOwn || causeWantsIt)) {
          system.callApp(() -> observer.client().onChangeEtc(isOwn, new Uri[] {uri}, flags, 0));
        }
      }
    }
  }

  private static boolean isWithin(Uri inner, Uri outer) {
    List<String> path = inner.getPathSegments();
    int depth = outer.getPathSegments().size();
    return Objects.equals(inner.getAuthority(), outer.getAuthority())
        && path.size() >= depth
        && path.subList(0, depth).equals(outer.getPathSegments());
  }

  void processEnded() {
    observers.clear();
  }

  /** A provider with no rows, whatever columns are asked for. */
  private static final class Empty {
    public Cursor query(AttributionSource caller, Uri uri, String[] columns, Bundle arguments) {
      String[] asked = columns == null ? new String[] {"_id"} : columns;
      String[] names =
          Arrays.stream(asked)
              .map(it -> it.replaceFirst("(?is).*\\sas\\s+", "").strip())
              .toArray(String[]::new);
      MatrixCursor rows =
          new MatrixCursor(names) {
            // Without a projection a real provider has all its columns, and no row is ever read.
            @Override
            public int getColumnIndex(String name) {
              return columns == null ? 0 : super.getColumnIndex(name);
            }
          };
      // SQL gives one row for an aggregate of no rows, unless they are grouped.
      boolean isAggregate =
          String.join(",", asked).matches("(?is).*\\b(count|max|min|sum)\\s*\\([^,(]*\\).*");
      if (isAggregate && !String.valueOf(arguments).matches("(?is).*group[ -]by.*")) {
        rows.addRow(
            Arrays.stream(asked).map(it -> it.matches("(?is)\\s*count.*") ? 0 : null).toArray());
      }
      return rows;
    }

    public void getTypeAsync(AttributionSource caller, Uri uri, RemoteCallback callback) {
      callback.sendResult(Bundle.forPair(ContentResolver.REMOTE_CALLBACK_RESULT, null));
    }

    public ICancellationSignal createCancellationSignal() {
      return CancellationSignal.createTransport();
    }

    public void openTypedAssetFile(AttributionSource caller, Uri uri) throws FileNotFoundException {
      throw new FileNotFoundException("No item at " + uri);
    }
  }
}
