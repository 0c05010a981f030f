<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="tandem" time="61" tests="5" failures="1" errors="0" skipped="2">
  <testsuite name="org.example.trip" tests="4" failures="1" errors="0" skipped="2">
    <testcase classname="org.example.trip" name="The city is lost on rotation [aa]">
      <failure message="The field is empty.">The city is lost on rotation
Needs rotate. Seen on Pixel, API 30, x86_64, 1080x1920 at 420 dpi.

1. Open the app
2. Type &quot;Paris&quot; into the EditText `city`
3. Rotate the device, then rotate the device back

Expected: The field holds &quot;Paris&quot;.
Actual: The field is empty.

From the report&apos;s folder: tandem replay . aa</failure>
    </testcase>
    <testcase classname="org.example.trip" name="The city is lost on rotation [cc]">
      <skipped message="Ignored by the campaign">The city is lost on rotation
Needs rotate. Seen on Pixel, API 30, x86_64, 1080x1920 at 420 dpi.

1. Open the app
2. Type &quot;Paris&quot; into the EditText `city`
3. Rotate the device, then rotate the device back

Expected: The field holds &quot;Paris&quot;.
Actual: The field is empty.

From the report&apos;s folder: tandem replay . cc</skipped>
    </testcase>
    <testcase classname="org.example.trip" name="The city is lost on rotation [bb]">
      <skipped message="A suspicion that was not confirmed">The city is lost on rotation
Needs rotate. Seen on Pixel, API 30, x86_64, 1080x1920 at 420 dpi.

1. Open the app
2. Type &quot;Paris&quot; into the EditText `city`
3. Rotate the device, then rotate the device back

Expected: The field holds &quot;Paris&quot;.
Actual: The field is empty.

Not confirmed: It did not recur.

From the report&apos;s folder: tandem replay . bb</skipped>
    </testcase>
    <testcase classname="org.example.trip" name="display_immediate_1 was injected">
      <system-out>4 verified injections</system-out>
    </testcase>
  </testsuite>
  <testsuite name="tandem" tests="1" failures="0" errors="0" skipped="0">
    <testcase classname="tandem" name="The campaign is complete">
      <system-out>Shard 0, attempt 1 did not finish: lost</system-out>
    </testcase>
  </testsuite>
</testsuites>
