<?xml version="1.0" encoding="utf-8"?>
<resources>
  <string name="greeting">Hello</string>
  <string name="shade">light</string>
  <item name="field" type="id" />
</resources>
