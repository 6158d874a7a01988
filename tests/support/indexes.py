"""Gives the fleet's laptop, and no host, the indexes that --requirements and --hf-model need."""

import io
import subprocess
import sys
import zipfile

import pytest

from tests.support.index_server import LOGIN
from tests.support.machine import HOME
from tests.support.paths import ROOT

INDEXES = ROOT / ".conda/indexes"
SERVER = "127.0.0.1:8099"
INDEX_URL = f"http://{LOGIN}@{SERVER}/simple"
PASSWORD = LOGIN.partition(":")[2]
UV = ROOT / ".conda/tools/bin/uv"


def serve_indexes(fleet):
    """The laptop knows them as its user would have set it up: in pip's and conda's settings."""
    if not INDEXES.exists():
        pytest.skip("the test indexes are not made: ./dev test with arguments makes them")
    laptop = fleet.laptop
    script = ROOT / "tests/support/index_server.py"
    server = laptop.start(
        sys.executable,
        script,
        SERVER.split(":")[1],
        INDEXES,
        f"{HOME}/served",
        stdout=subprocess.PIPE,
    )
    assert server.stdout.readline() == b"ready\n"
    laptop.write(".config/pip/pip.conf", f"[global]\nindex-url = {INDEX_URL}\n")
    laptop.write(".condarc", f"mirrored_channels:\n  conda-forge: [http://{SERVER}/conda-forge]\n")
    fleet.environment["HF_ENDPOINT"] = f"http://{SERVER}"
    return server


def publish_wheel(fleet, name, version="1.0", *, needs=(), data=b"", tag="py3-none-any"):
    """Its module has VERSION, and its program, NAME-version, prints that."""
    module = name.replace("-", "_")
    info = f"{module}-{version}.dist-info"
    files = {
        f"{module}/__init__.py": f"VERSION = '{version}'\ndef main(): print(VERSION)\n",
        f"{module}/data, with a comma": data,
        f"{info}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"
        + "".join(f"Requires-Dist: {one}\n" for one in needs),
        f"{info}/WHEEL": f"Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: {tag}\n",
        f"{info}/entry_points.txt": f"[console_scripts]\n{name}-version = {module}:main\n",
    }
    files[f"{info}/RECORD"] = "".join(f'"{path}",,\n' for path in [*files, f"{info}/RECORD"])
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as wheel:
        for path, content in files.items():
            wheel.writestr(path, content)
    fleet.laptop.write(f"served/wheels/{module}-{version}-{tag}.whl", archive.getvalue())
