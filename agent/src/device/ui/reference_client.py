"""Prints the HTTP requests that openatx's own client makes for a fixed series of calls."""

import io
import json
from typing import Any, Self

import uiautomator2  # type: ignore
from uiautomator2 import core

RESULTS = {"dumpWindowHierarchy": "<hierarchy><node/></hierarchy>", "getLastToast": "Saved"}
requests: list[dict[str, Any]] = []


class Response(io.BytesIO):
    status = 200


class Recorder:
    """Stands where the connection to a device would."""

    def __init__(self, device: object, port: int) -> None:
        self.port = port

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        pass

    def request(self, method: str, path: str, body: str, headers: dict[str, str]) -> None:
        requests.append({"line": f"{method} :{self.port}{path}", "headers": headers, "body": body})

    def getresponse(self) -> Response:
        method = json.loads(requests[-1]["body"])["method"]
        return Response(json.dumps({"result": RESULTS.get(method, True)}).encode())


class Device(uiautomator2.Device):  # type: ignore
    """The client, without the start of its server."""

    def __init__(self) -> None:
        self._dev = None
        self._debug = False
        self._device_server_port = core.DEFAULT_SERVER_PORT

    def window_size(self) -> tuple[int, int]:
        return 1080, 2400


core.AdbHTTPConnection = Recorder
device = Device()
field = {"className": "android.widget.EditText", "packageName": "org.app", "instance": 1}

device.dump_hierarchy(max_depth=200)
assert device.last_toast == "Saved"
device.clear_toast()
device.click(10, 20)
device.long_click(10, 20, 0.8)
device.swipe(10, 20, 30, 40, duration=0.3)
device.swipe_points([(10, 20), (20, 30), (30, 40), (30, 40)], duration=0.1)
device.press("back")
device(resourceId="org.app:id/name", **field).set_text('é語😀"\n')
device(**field).clear_text()
print(json.dumps(requests))
