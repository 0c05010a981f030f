<?xml version="1.0" encoding="utf-8"?>
<manifest xmlns:android="http://schemas.android.com/apk/res/android" package="org.tandem.parcels" android:versionCode="1">
  <uses-sdk android:minSdkVersion="26" android:targetSdkVersion="34" />
  <application android:label="parcels" android:theme="@android:style/Theme.Material.Light">
    <activity android:name="org.tandem.apps.Parcels" android:exported="true">
      <intent-filter>
        <action android:name="android.intent.action.MAIN" />
        <category android:name="android.intent.category.LAUNCHER" />
      </intent-filter>
    </activity>
  </application>
</manifest>
