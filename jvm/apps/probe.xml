<?xml version="1.0" encoding="utf-8"?>
<manifest xmlns:android="http://schemas.android.com/apk/res/android" package="org.tandem.probe" android:versionCode="1">
  <uses-sdk android:minSdkVersion="26" android:targetSdkVersion="34" />
  <uses-permission android:name="android.permission.ACCESS_FINE_LOCATION" />
  <uses-permission android:name="android.permission.ACCESS_NETWORK_STATE" />
  <uses-permission android:name="android.permission.CAMERA" />
  <uses-permission android:name="android.permission.INTERNET" />
  <application android:label="probe" android:theme="@android:style/Theme.Material.Light">
    <activity android:name="org.tandem.apps.Main" android:exported="true">
      <intent-filter>
        <action android:name="android.intent.action.MAIN" />
        <category android:name="android.intent.category.LAUNCHER" />
      </intent-filter>
    </activity>
    <activity android:name="org.tandem.apps.Picker" />
    <activity android:name="org.tandem.apps.Single" android:launchMode="singleTask" />
    <activity android:name="org.tandem.apps.Components" android:exported="true" />
    <activity android:name="org.tandem.apps.Readings" android:exported="true" />
    <activity android:name="org.tandem.apps.Rows" android:exported="true" />
    <service android:name="org.tandem.apps.Components$Worker" />
    <receiver android:name="org.tandem.apps.Components$Listener" />
    <provider android:name="org.tandem.apps.Components$Answers" android:authorities="org.tandem.probe" />
  </application>
</manifest>
