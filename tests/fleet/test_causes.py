"""Which rank `status` blames, and for what. "row N" is in field-failures.md."""

import contextlib
import os
import signal
import time
from pathlib import Path

import pytest

from tests.support.fleet import ENDLESS, WITH_PYTHON
from tests.support.gpus import report_of
from tests.support.machine import STATE
from tests.support.waiting import eventually

# Three ranks take steps together, until rank 1 does what the test puts in.
LOCKSTEP = """
import os, time
import torch, torch.distributed as dist
def load(step):
    return {{}}["label"]
dist.init_process_group("gloo")
for step in range(1000):
    if step == 3 and dist.get_rank() == 1:
        {fault}
    dist.all_reduce(torch.ones(4))
    print("step", step)
    open(os.environ["CLUSTERCTL_PROGRESS_FILE"], "w").close()
dist.destroy_process_group()
"""


def cause_of(fleet, fault, *flags):
    fleet.laptop.write("code/train.py", LOCKSTEP.format(fault=fault))
    launch = ("launch", *WITH_PYTHON, "--workdir", "code", "--json", *flags)
    return fleet.run(*launch, "--", "python", "train.py", expect=1).json["cause"]


def test_an_exception_is_shown_with_its_traceback_and_its_victims_are_not(make_fleet):
    fleet = make_fleet(3)
    # Gloo aborts if its threads still hold a tensor when Python exits.
    cause = cause_of(fleet, "time.sleep(1); load(step)")
    assert (cause["host"], cause["rank"], cause["exit_code"]) == ("node02", 1, 1)
    assert cause["message"] == "rank 1 exited with status 1: KeyError: 'label'"
    assert "line 5, in load" in fleet.run("status", expect=1).out
    assert "by peer" in fleet.run("tail", "--rank", "0,2").out


def test_row_23_a_rank_that_prints_an_error_and_sleeps(make_fleet):
    fault = "print('CUDA out of memory. Tried to allocate 2 GiB'); time.sleep(1000)"
    fleet = make_fleet(3)
    # The timeout must outlast importing PyTorch on a busy machine.
    cause = cause_of(fleet, fault, "--hang-timeout", 20)
    assert (cause["host"], cause["rank"], cause["signature"]) == ("node02", 1, "cuda.out_of_memory")
    assert "no progress for 20 s" in cause["message"] and "batch size" in cause["fix"]
    fleet.assert_nothing_left()


def test_row_24_a_rank_with_fewer_batches(make_fleet):
    cause = cause_of(make_fleet(3), "break")
    assert (cause["host"], cause["rank"]) == ("node02", 1)
    assert "finished while others still needed it" in cause["message"]
    assert "same number of batches" in cause["fix"]


def test_a_silent_rank_is_told_from_those_that_wait_and_chatter_is_not_progress(make_fleet):
    fleet = make_fleet(3)
    script = """
import os, threading, time
def chatter():
    while True:
        print("alive at", time.time())
        time.sleep(0.2)
threading.Thread(target=chatter).start()
for step in range(6):
    open(os.environ["CLUSTERCTL_PROGRESS_FILE"], "w").close()
    time.sleep(1)
print("six steps done")
time.sleep(1000) if os.environ["RANK"] == "2" else threading.Event().wait()
"""
    launch = ("launch", "--hang-timeout", 3, "--json", "--", WITH_PYTHON[1] / "bin/python")
    result = fleet.run(*launch, "-c", script, expect=1)
    assert "six steps done" in result.err
    assert result.json["cause"]["message"] == "rank 2 is asleep; no progress for 3 s"


def test_stress_20_a_stopped_trainer_rank_is_named(make_fleet):
    fleet = make_fleet(3)
    fleet.run("train", *ENDLESS, "--hang-timeout", 10, "--detach")
    fleet.await_step(2)
    os.kill(fleet[2].ranks()[2], signal.SIGSTOP)
    cause = fleet.run("wait", "--json", expect=1).json["cause"]
    assert (cause["host"], cause["rank"]) == ("node03", 2) and "stopped" in cause["message"]
    fleet.assert_nothing_left()


def test_a_steadily_slow_trainer_rank_is_named(make_fleet):
    fleet = make_fleet(2)
    fleet.run("train", *ENDLESS, "--detach")
    fleet.await_step(1)
    pid, deadline = fleet[1].ranks()[1], time.monotonic() + 120
    while not (slow := fleet.status()["slow_rank"]):
        assert time.monotonic() < deadline
        for _ in range(100):
            os.kill(pid, signal.SIGSTOP)
            time.sleep(0.008)
            os.kill(pid, signal.SIGCONT)
            time.sleep(0.002)
    assert (slow["host"], slow["rank"]) == ("node02", 1) and slow["percent"] >= 10


@pytest.fixture
def small_cgroup():
    """A cgroup of 200 MiB, below the one that the tests run in where that is allowed."""
    lines = Path("/proc/self/cgroup").read_text().splitlines()
    paths = {line.split(":")[1]: line.split(":")[2] for line in lines}
    parent = f"/sys/fs/cgroup/memory{paths['memory']}" if "memory" in paths else "/sys/fs/cgroup"
    group = Path(parent) / f"clusterctl-test-{os.getpid()}"
    try:
        group.mkdir()
        limit = "memory.limit_in_bytes" if "memory" in paths else "memory.max"
        (group / limit).write_text(str(200 * 2**20))
        for swap in ("memory.swappiness", "memory.swap.max"):
            if (group / swap).exists():
                (group / swap).write_text("0")
    except OSError as error:
        with contextlib.suppress(OSError):
            group.rmdir()
        pytest.skip(f"cannot make a memory cgroup: {error}")
    yield group
    eventually(lambda: not (group / "cgroup.procs").read_text())
    group.rmdir()


def test_row_22_the_oom_killer_is_named_and_a_plain_kill_is_not(small_cgroup, make_fleet):
    fleet = make_fleet(2)
    fleet[1].sudo(f"cat {STATE}/sshd.pid > {small_cgroup}/cgroup.procs")
    hog = f"[ $RANK = 1 ] || exec sleep 1000; exec {WITH_PYTHON[1]}/bin/python -c 'b\"x\" * 2**29'"
    cause = fleet.launch(hog, "--json", expect=1).json["cause"]
    assert (cause["host"], cause["rank"], cause["signal"]) == ("node02", 1, "SIGKILL")
    assert "OOM killer" in cause["kernel"] and "200.0 MiB" in cause["message"]

    killed = fleet.launch("[ $RANK = 1 ] || exec sleep 1000; kill -9 $$", "--json", expect=1)
    assert killed.json["cause"]["kernel"] is None


def test_an_xid_of_the_jobs_own_gpu_is_the_cause_and_its_host_is_replaced(make_fleet):
    fleet = make_fleet(3)
    xid = "[{}.0] NVRM: Xid (PCI:0000:{}:00): 79, pid=1, name=python, GPU has fallen off the bus."
    for host in fleet.hosts:
        host.replay_gpus(report_of(2))
        host.write("kernel.log", xid.format(1, 10) + "\n")  # From before the job.
        host.install("dmesg", "cat ~/kernel.log")
    script = f"""[ $CLUSTERCTL_ATTEMPT = 0 ] || exit 0
        case $RANK in
          0) echo '{xid.format(2, 77)}' >> kernel.log; sleep 1; echo 'error: of a victim'; exit 1 ;;
          3) echo '{xid.format(3, 11)}' >> kernel.log ;;
        esac; exec sleep 1000"""
    status = fleet.launch(script, "--gpus", 4, "--max-restarts", 1, "--json").json
    [setback] = status["setbacks"]
    cause = setback["cause"]
    assert (cause["host"], cause["rank"], cause["signature"]) == ("node02", 3, "xid.off_the_bus")
    assert "0000:11:00" in cause["kernel"] and setback["spares"] == {"node02": "node03"}


def test_users_add_signatures_of_their_own(make_fleet):
    fleet = make_fleet(2)
    fleet.laptop.write(
        ".config/clusterctl/signatures.yaml",
        "- {name: licence, match: licence ... expired, fault: program, fix: renew it}\n",
    )
    script = "[ $RANK = 1 ] || exit 0; echo the licence for X expired; echo bye; exit 4"
    status = fleet.launch(script, "--max-restarts", 3, "--json", expect=1).json
    assert status["cause"]["message"].endswith("status 4: the licence for X expired")
    assert (status["cause"]["fix"], status["restarts"]) == ("renew it", 0)
