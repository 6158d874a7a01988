"""An installed clusterctl, used as the manual says by someone who has nothing else."""

import json
import os
import re
import shutil
import stat
import subprocess
import sys

import pytest

from tests.support.fleet import said_by_rank
from tests.support.machine import PATH, STATE
from tests.support.manual import PAGES, commands_below, example_of, indented_lines
from tests.support.paths import BIN, PREFIX, ROOT

pytestmark = pytest.mark.first_contact

DIST = ROOT / "dist"


def packaged(pattern):
    found = list(DIST.glob(pattern))
    if not found:
        pytest.skip("the packages are not made: ./dev package")
    return found[0]


def by_cmake(folder):
    """Or CLUSTERCTL_INSTALLED, such as what `./dev install` made of another clone."""
    if other := os.environ.get("CLUSTERCTL_INSTALLED"):
        shutil.copytree(other, folder, symlinks=True)
        return
    first = folder.with_name("before-the-move")
    install = [PREFIX / "bin/cmake", "--install", BIN.parent, "--prefix", first]
    subprocess.run(install, check=True, stdout=subprocess.DEVNULL)
    first.rename(folder)


def from_archives(folder, patterns=("*-linux-*.tar.gz", "*-runtime-cpu-*")):
    folder.mkdir(exist_ok=True)
    for pattern in patterns:
        unpack = ["tar", "-C", folder, "--strip-components=1", "-xf", packaged(pattern)]
        subprocess.run(unpack, check=True)


def by_conda(folder):
    package = packaged("*.conda")
    if not shutil.which("micromamba"):
        pytest.skip("micromamba is not installed")
    create = [
        "micromamba",
        "create",
        "--yes",
        "--quiet",
        "--offline",
        "--no-rc",
        "--prefix",
        folder,
    ]
    own_cache = {"HOME": str(folder.with_name("conda-home")), "PATH": os.environ["PATH"]}
    subprocess.run([*create, package], check=True, env=own_cache, timeout=120)
    from_archives(folder, ["*-runtime-cpu-*"])


def by_pip(folder):
    """And then the runtime, with the command that the message gives."""
    wheel = packaged("*.whl")
    assert wheel.stat().st_size < 100e6
    install = [
        sys.executable,
        "-m",
        "pip",
        "install",
        "--quiet",
        "--no-index",
        "--ignore-installed",
    ]
    subprocess.run([*install, "--prefix", folder, wheel], check=True)
    build = [folder / "bin/clusterctl", "image", "build", "any", "--runtime", "cpu"]
    said = subprocess.run(build, capture_output=True, text=True).stderr
    subprocess.run(re.search("tar -C .*zst", said)[0].split(), cwd=DIST, check=True)


def stranger(fleet, install):
    """Installs on the laptop, hides the checkout everywhere, and returns how to run a line."""
    install(fleet.laptop.state / "installed")
    for machine in (fleet.laptop, *fleet.hosts):
        machine.hide_checkout()
    return lambda line: fleet.laptop.sh(line, env={"PATH": f"{STATE}/installed/bin:{PATH}"})


@pytest.mark.parametrize("install", [by_cmake, from_archives, by_conda, by_pip])
def test_the_first_run_goes_as_its_page_says(make_fleet, install):
    fleet = make_fleet(2)
    run = stranger(fleet, install)
    (fleet.laptop.home / "hosts").unlink()
    said = {line.split()[1]: run(line) for line in indented_lines(ROOT / "docs/first-run.md")}
    assert "clusterctl bootstrap" in said["check"]
    assert "2 changed" in said["bootstrap"]
    assert "on 2 CPU ranks" in said["tail"] and "succeeded" in said["status"]
    assert any(fleet.laptop.home.glob("results/*.safetensors"))
    assert said_by_rank(said["launch"]) == {0: ["0"], 1: ["1"]}
    assert "first" in said["ps"] and "first" not in run("clusterctl ps")
    share = fleet.laptop.state / "installed/share"
    assert (share / "man/man1/clusterctl.1").read_text() == run("clusterctl manual")


def test_whoever_serves_the_packages_can_read_them():
    for pattern in ("*-linux-*.tar.gz", "*-runtime-cpu-*", "*.conda", "*.whl"):
        assert packaged(pattern).stat().st_mode & stat.S_IROTH, pattern


def test_the_archive_is_small_and_its_aarch64_agent_checks_and_runs(make_fleet):
    assert packaged("*-linux-*.tar.gz").stat().st_size < 60e6
    if not shutil.which("qemu-aarch64"):
        pytest.skip("qemu-user is not installed")
    fleet = make_fleet(2)
    [sysroot] = ROOT.glob(".conda/packaging/aarch64-*/sysroot")
    libraries = fleet[1].state / "sysroot/lib"
    shutil.copytree(sysroot / "lib64", libraries, ignore=shutil.ignore_patterns("*.a", "gconv"))
    libraries.with_name("lib64").symlink_to("lib")
    fleet[1].become_aarch64(f"{STATE}/sysroot")
    run = stranger(fleet, lambda folder: from_archives(folder, ["*-linux-*.tar.gz"]))
    assert [host["cpus"] for host in json.loads(run("clusterctl check --json"))["hosts"]]
    assert any(fleet[1].home.glob(".clusterctl/clusterctl-agent-*-aarch64"))
    assert said_by_rank(run("clusterctl launch --procs 2 -- printenv RANK")) == {0: ["0"], 1: ["1"]}


def test_no_command_of_the_manual_or_of_help_is_bad_usage(make_fleet):
    """No host answers, so each gets as far as needing one, a container engine or AWS."""
    fleet = make_fleet(0)
    laptop = fleet.laptop
    for name in (
        "train.py",
        "setup.sh",
        "data/a",
        "test/a",
        ".env",
        "pets/a",
        "requirements.txt",
        "pyproject.toml",
        "uv.lock",
    ):
        laptop.write(name, "")
    laptop.write("sweep.yaml", (ROOT / "examples/sweep.yaml").read_text())
    laptop.write("sweep.results/runs/a.json", (ROOT / "tests/samples/sweep-run-1.json").read_text())
    laptop.write("inventory.ini", "[gpu]\nnode[01:08]\n[old]\nnode01\n")
    laptop.install("man", "cat")
    lines = [line for page in PAGES for line in indented_lines(page)]
    lines += map(example_of, commands_below())
    commands = {
        line for line in lines if line.startswith("clusterctl ") and not re.search(r" \[", line)
    }
    assert len(commands) > 60
    fleet.write_hostfile("node[01-08]\n")
    refused = []
    for line in sorted(commands):
        script = f"{line.partition(' #')[0]} 2>&1 || echo status $?"
        said = laptop.sh(script, env={"PATH": f"{BIN}:{PATH}", "HF_TOKEN": "secret"})
        needs_more = re.search("no terminal|no job is called|add --yes|aws is not installed", said)
        if re.search(r"status (?!1$)\d+$", said) and not needs_more:
            refused.append(f"{line}\n{said}")
    assert not refused, "\n".join(refused)
