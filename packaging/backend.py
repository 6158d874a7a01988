"""Lets pip and uv install clusterctl from its source, as a build back end of PEP 517."""

import shutil
import subprocess
import tempfile
from pathlib import Path


def build_wheel(
    wheel_directory: str, config_settings: object = None, metadata_directory: object = None
) -> str:
    with tempfile.TemporaryDirectory() as folder:
        if subprocess.run(["bash", "dev", "wheel", folder]).returncode != 0:
            raise SystemExit("clusterctl could not be built; the cause is above")
        [wheel] = Path(folder).iterdir()
        shutil.copy(wheel, wheel_directory)
        return wheel.name


def build_sdist(sdist_directory: str, config_settings: object = None) -> str:
    raise SystemExit("clusterctl has no source package; install its wheel, or from its repository")
