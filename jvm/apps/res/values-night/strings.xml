<?xml version="1.0" encoding="utf-8"?>
<resources>
  <string name="shade">dark</string>
</resources>
