"""Drives the probe app with the uiautomator2 client, and prints what it saw as JSON.

Usage: drive_with_uiautomator2.py ADB_SERVER_HOST:PORT SERIAL
"""

import json
import sys
from xml.etree import ElementTree

import adbutils  # type: ignore[import-not-found,import-untyped,unused-ignore]
import uiautomator2  # type: ignore[import-not-found,import-untyped,unused-ignore]

PACKAGE = "org.tandem.probe"
PATIENCE = 120


def drive(server: str, serial: str) -> dict[str, object]:
    host, port = server.split(":")
    device = uiautomator2.connect(adbutils.AdbClient(host, int(port)).device(serial))
    device.app_start(PACKAGE)

    device(resourceId=f"{PACKAGE}:id/count").click(timeout=PATIENCE)
    device(text="Taps: 1").must_wait(timeout=PATIENCE)
    device(resourceId=f"{PACKAGE}:id/note").set_text("Grüße")
    # This installs the client's own keyboard, and types through that.
    device.send_keys(", 世界")
    device.jsonrpc.waitForIdle(PATIENCE * 1000)
    device.press("back")

    device.orientation = "left"
    device.jsonrpc.waitForIdle(PATIENCE * 1000)
    hierarchy = ElementTree.fromstring(device.dump_hierarchy().encode())
    return {
        "api": device.info["sdkInt"],
        "package": device.app_current()["package"],
        "orientation": device.orientation,
        "rotation": hierarchy.get("rotation"),
        "texts": {n.get("resource-id"): n.get("text") for n in hierarchy.iter("node")},
        "screenshot": device.screenshot().size,
    }


if __name__ == "__main__":
    print(json.dumps(drive(sys.argv[1], sys.argv[2])))
