<?xml version="1.0" encoding="utf-8"?>
<manifest xmlns:android="http://schemas.android.com/apk/res/android" package="org.tandem.ledger" android:versionCode="2" android:versionName="1.2">
  <uses-sdk android:minSdkVersion="26" android:targetSdkVersion="34" />
  <application android:label="ledger" android:theme="@android:style/Theme.Material.Light">
    <activity android:name="org.tandem.apps.Ledger" android:exported="true">
      <intent-filter>
        <action android:name="android.intent.action.MAIN" />
        <category android:name="android.intent.category.LAUNCHER" />
      </intent-filter>
    </activity>
    <activity android:name="org.tandem.apps.Ledger$Note" android:exported="true">
      <intent-filter>
        <action android:name="android.intent.action.VIEW" />
        <category android:name="android.intent.category.DEFAULT" />
        <data android:scheme="ledger" android:host="note" />
      </intent-filter>
    </activity>
    <activity android:name="org.tandem.apps.Ledger$Archive" />
  </application>
</manifest>
