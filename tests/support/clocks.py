"""Variables that make a process see another time."""

from pathlib import Path

import pytest


def _preloaded():
    libraries = list(Path("/usr/lib").glob("*/faketime/libfaketimeMT.so.1"))
    if not libraries:
        pytest.skip("libfaketime is not installed")
    return {"LD_PRELOAD": str(libraries[0]), "DONT_FAKE_MONOTONIC": "1"}


def wrong_clock(offset):
    return _preloaded() | {"FAKETIME": offset}


def clock_from_file(path):
    """The file has the offset, and may be changed at any time."""
    return _preloaded() | {"FAKETIME_TIMESTAMP_FILE": path, "FAKETIME_NO_CACHE": "1"}
