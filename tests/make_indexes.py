"""Copies a few real packages into a conda channel and a folder of wheels.

The test fleet has no route out, so its laptop resolves --requirements against these.
usage: make_indexes.py MICROMAMBA FOLDER
"""

import json
import os
import shutil
import subprocess
import sys
import urllib.request
from pathlib import Path

CONDA_PACKAGES = ["python=3.12.15", "pip", "tqdm", "six=1.17.0"]
WHEELS = ["huggingface_hub>=1,<3", "setuptools", "hatchling", "editables"]


def make_channel(micromamba, folder):
    solve = [micromamba, "create", "--dry-run", "--json", "--name", "any", "--override-channels"]
    solve += ["--root-prefix", folder.parent / "root", "--channel", "conda-forge", *CONDA_PACKAGES]
    answer = subprocess.check_output(solve, env=os.environ | {"CONDA_OVERRIDE_GLIBC": "2.28"})
    indexes = {name: {"packages": {}, "packages.conda": {}} for name in ("linux-64", "noarch")}
    for record in json.loads(answer)["actions"]["LINK"]:
        name, subdir = record.pop("fn"), record["subdir"]
        (folder / subdir).mkdir(parents=True, exist_ok=True)
        with urllib.request.urlopen(record.pop("url"), timeout=300) as download:
            (folder / subdir / name).write_bytes(download.read())
        record = {
            key: value for key, value in record.items() if value is not None and key != "channel"
        }
        indexes[subdir]["packages.conda" if name.endswith(".conda") else "packages"][name] = record
    for subdir, index in indexes.items():
        (folder / subdir / "repodata.json").write_text(json.dumps(index))
    shutil.rmtree(folder.parent / "root")


def main(micromamba, folder):
    stamp, wanted = folder / "contents", str([CONDA_PACKAGES, WHEELS])
    if stamp.exists() and stamp.read_text() == wanted:
        return
    shutil.rmtree(folder, ignore_errors=True)
    make_channel(micromamba, folder / "conda-forge")
    download = ["download", "--quiet", "--only-binary=:all:", "--dest", folder / "wheels"]
    subprocess.run([sys.executable, "-m", "pip", *download, *WHEELS], check=True)
    stamp.write_text(wanted)


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]).resolve())
