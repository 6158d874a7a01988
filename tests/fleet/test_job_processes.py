"""The supervisor, runner and shim themselves: their logs, and their memory under ASan and UBSan."""

import os
import shutil
import signal
from pathlib import Path

import pytest

from tests.support.fleet import ENDLESS
from tests.support.machine import HOME
from tests.support.paths import BIN, PREFIX, ROOT
from tests.support.waiting import eventually

SANITIZED_AGENT = ROOT / "build-asan/bin/clusterctl-agent"
SAVER = """echo $CLUSTERCTL_ATTEMPT >attempt-$RANK; echo up
until [ -e ~/finish ]; do sleep 0.1; done; cat attempt-*"""


def test_what_a_detached_process_prints_is_logged_and_fetched(make_fleet):
    fleet = make_fleet(2)
    job = fleet.launch("exec sleep 1000", "--detach").out.strip()
    for host, role in [(fleet[0], "supervisor"), (fleet[1], "runner"), (fleet[1], "shim")]:
        [pid] = host.processes(f" {role} {job}")
        with Path(f"/proc/{pid}/fd/2").open("a") as errors:
            errors.write(f"said by the {role}\n")
    fleet.run("stop")
    fleet.run("fetch", "-o", "out")
    logs = {log.name: log.read_text() for log in (fleet.laptop.home / "out/logs").glob("*.log")}
    assert logs == {
        "supervisor-node01.log": "said by the supervisor\n",
        "runner-node02.log": "said by the runner\n",
        "shim-node02.log": "said by the shim\n",
    }


@pytest.fixture
def sanitized_fleet(make_fleet):
    """Three hosts, whose agents must end without a word from a sanitizer."""
    if not SANITIZED_AGENT.exists():
        pytest.skip("./dev test-all builds the sanitized agent, which is missing")
    fleet = make_fleet(3)
    folder = fleet.laptop.home / "sanitized"
    folder.mkdir()
    for program in (BIN / "clusterctl", SANITIZED_AGENT):
        shutil.copy(program, folder)
    fleet.controller = f"{HOME}/sanitized/clusterctl"
    fleet.environment["LD_LIBRARY_PATH"] = f"{PREFIX}/lib"
    for host in fleet.hosts:
        host.give_runtime()
    yield fleet
    fleet.hosts = [host for host in fleet.hosts if host.is_on()]
    fleet.assert_nothing_left()
    logs = list(fleet.folder.glob("node*/home/.clusterctl/jobs/*/logs/*.log"))
    assert {log.name.split(".")[0] for log in logs} == {"supervisor", "runner", "shim"}
    assert {log.name: log.read_text() for log in logs if log.read_text()} == {}


def await_attempt(fleet, attempt):
    def is_running():
        status = fleet.status()
        return (status["restarts"], status["state"]) == (attempt, "running")

    eventually(is_running, 120, f"attempt {attempt}")


@pytest.mark.first_contact
def test_sanitizers_pass_a_program_that_loses_a_rank_and_a_host(sanitized_fleet):
    fleet = sanitized_fleet
    fleet.laptop.write("code/main.sh", SAVER)
    flags = ("--procs", 2, "--workdir", "code", "--max-restarts", 2, "--output", "kept")
    fleet.run("launch", *flags, "--on-change", "true", "--detach", "--", "sh", "main.sh")
    eventually(lambda: (fleet.status()["files"] or {}).get("safe_generation"), 60)
    fleet[0].kill("sh main.sh", signal.SIGSEGV)
    await_attempt(fleet, 1)
    fleet[1].kill(" runner ")
    await_attempt(fleet, 2)
    for host in fleet.hosts:
        host.write("finish", "")
    assert fleet.run("wait", "--json").json["state"] == "succeeded"
    fleet.run("fetch", "-o", "out")
    assert (fleet.laptop.home / "out/files/attempt-1").read_text() == "2\n"


@pytest.mark.first_contact
def test_sanitizers_pass_a_trainer_that_crashes_stops_and_resumes(sanitized_fleet):
    fleet = sanitized_fleet
    fleet.run("train", *ENDLESS, "--procs", 2, "--max-restarts", 1, "--detach")
    fleet.await_step(1)
    os.kill(fleet[1].ranks()[1], signal.SIGSEGV)
    await_attempt(fleet, 1)
    fleet.await_step(2)
    step = fleet.run("stop", "--json").json["step"]
    fleet.run("resume", "--detach")
    fleet.await_step(step + 1)
    assert fleet.run("stop", "--json").json["state"] == "stopped"
