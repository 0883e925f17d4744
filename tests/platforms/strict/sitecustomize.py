"""With this folder on `PYTHONPATH`, textmill's own calls fail wherever Windows would fail them."""

import os
import sys
import sysconfig
import warnings

_STANDARD = sysconfig.get_path("stdlib")
_CHANGED_PATHS = {"os.remove": 1, "os.rename": 2, "shutil.rmtree": 1}


def _textmill_calls():
    frame = sys._getframe(2)
    while frame and _is_standard(frame.f_code.co_filename):
        frame = frame.f_back
    return bool(frame) and frame.f_globals.get("__name__", "").startswith("textmill.")


def _is_standard(file):
    return file.startswith((_STANDARD, "<frozen")) and "site-packages" not in file


def _held_files():
    with open("/proc/self/maps", encoding="utf-8", errors="surrogateescape") as maps:
        yield from (line[line.index("/") :].rstrip("\n") for line in maps if "/" in line)
    yield from (os.path.realpath(f"/proc/self/fd/{number}") for number in os.listdir("/proc/self/fd"))


def _audit(event, arguments):
    if event in ("os.fork", "os.exec") and _textmill_calls():
        raise SystemExit(f"Windows has no such {event}")
    if event in _CHANGED_PATHS and arguments[-1] in (None, -1) and _textmill_calls():
        for path in map(os.path.realpath, arguments[: _CHANGED_PATHS[event]]):
            for held in _held_files():
                if f"{held}/".startswith(f"{path}/"):
                    raise SystemExit(f"Windows would refuse {event} of {path}, since {held} is open")


warnings.filterwarnings("ignore", category=EncodingWarning)
warnings.filterwarnings("error", category=EncodingWarning, module=r"textmill\.")
if sys.platform == "linux":
    sys.addaudithook(_audit)
