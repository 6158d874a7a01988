"""Which rank `status` blames, and for what."""

import contextlib
import json
import os
import signal
import subprocess
import time
from pathlib import Path

import pytest

from tests.support.attempts import await_attempt, hosts_of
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


def run_alone(fleet, program, *flags, command=("python", "train.py")):
    fleet.laptop.write("code/train.py", program)
    launch = ("launch", *WITH_PYTHON, "--workdir", "code", "--json", *flags)
    return fleet.run(*launch, "--", *command, expect=1).json["cause"]


@pytest.mark.parametrize(
    "fault, words",
    [
        ("load(step)", "status 1: KeyError: 'label'"),
        ("os.kill(os.getpid(), 9)", "status 1: worker 1 was killed by SIGKILL"),
    ],
    ids=["raises", "is-killed"],
)
def test_under_torchrun_the_cause_is_the_workers(make_fleet, fault, words):
    command = ("torchrun", "--nproc-per-node", 2, "train.py")
    program = LOCKSTEP.format(fault=f"time.sleep(1); {fault}")
    cause = run_alone(make_fleet(1), program, "--per-node", command=command)
    assert words in cause["message"] and "ChildFailedError" not in cause["message"]


def test_a_traceback_that_was_only_logged_is_not_the_cause(make_fleet):
    fleet = make_fleet(1)
    logs = """import logging, sys, time
try:
    import flash_attn
except ImportError:
    logging.warning("falling back", exc_info=True)
"""
    cause = run_alone(fleet, logs + "{}['label']")
    assert (cause["message"], cause["fix"]) == (
        "rank 0 exited with status 1: KeyError: 'label'",
        None,
    )
    cause = run_alone(fleet, logs + "time.sleep(2); sys.exit('no shards in data/')")
    assert cause["message"] == "rank 0 exited with status 1: no shards in data/"


LOADER = """import torch
class Images(torch.utils.data.Dataset):
    def __len__(self):
        return 4
    def __getitem__(self, index):
        return {}
list(torch.utils.data.DataLoader(Images(), num_workers=1))
"""


def test_a_data_workers_error_is_its_own_and_not_the_loaders(make_fleet):
    fleet = make_fleet(1)
    cause = run_alone(fleet, LOADER.format("open('images/0017.jpg')"))
    assert "No such file or directory: 'images/0017.jpg' (in DataLoader worker" in cause["message"]
    fleet[0].sudo("mount -o remount,size=8m /dev/shm")
    cause = run_alone(fleet, LOADER.format("torch.ones(2**23)"))
    assert "enlarge /dev/shm" in cause["fix"]


def test_a_message_keeps_its_last_line_when_the_line_end_comes_late(make_fleet):
    start = r"Traceback (most recent call last):\n  File x, line 1, in <module>\nValueError"
    script = rf"printf '{start}'; sleep 0.2; printf ': bad:\nreason'; sleep 0.2; echo; exit 1"
    cause = make_fleet(1).launch(script, "--json", expect=1).json["cause"]
    assert cause["message"].endswith("ValueError: bad: reason")


def test_nccls_reason_is_given_in_its_old_and_its_new_words(make_fleet):
    fleet = make_fleet(1)
    for label in ("Last error:\\n", "NCCL Last Error: "):
        text = f"NCCL error: unhandled system error\\n{'ncclSystemError ' * 30}\\n{label}no route to 10.0.0.7"
        cause = run_alone(
            fleet, f"class DistBackendError(Exception): pass\nraise DistBackendError('{text}')"
        )
        assert cause["message"].endswith("no route to 10.0.0.7")


@pytest.mark.parametrize(
    "error, where, restarts",
    [
        ("CUDA error: uncorrectable NVLink error detected", "$(hostname) = node02", 1),
        ("OSError: Input/output error", "$(hostname) = node02", 2),
        ("KeyError: label", "$RANK = 1", 4),
    ],
    ids=["known", "unknown", "follows-the-rank"],
)
def test_an_error_that_one_host_alone_repeats_moves_the_job(make_fleet, error, where, restarts):
    fleet = make_fleet(4)
    script = f"[ {where} ] || exit 0; echo {error}; exit 1"
    flags = ("--procs", 2, "--max-restarts", 4, "--json")
    status = fleet.launch(script, *flags, expect=None).json
    assert (status["state"], status["restarts"]) == (
        "failed" if restarts == 4 else "succeeded",
        restarts,
    )
    assert [host for one in status["setbacks"] for host in one["spares"]] == ["node02"]


def test_a_first_host_that_was_left_for_its_errors_can_still_replace_a_lost_one(make_fleet):
    fleet = make_fleet(3)
    script = "[ $RANK = 0 -a $CLUSTERCTL_ATTEMPT -lt 2 ] || exec sleep 1000; echo bad read; exit 1"
    fleet.launch(script, "--procs", 2, "--max-restarts", 3, "--detach")
    assert hosts_of(await_attempt(fleet, 2)) == ["node03", "node02"]
    fleet[1].kill(" runner ")
    assert hosts_of(await_attempt(fleet, 3)) == ["node03", "node01"]


def test_without_a_spare_a_host_that_repeats_an_error_keeps_its_place(make_fleet):
    script = "[ $RANK = 1 -a $CLUSTERCTL_ATTEMPT -lt 3 ] || exit 0; echo timed out; exit 1"
    assert make_fleet(2).launch(script, "--max-restarts", 3, "--json").json["restarts"] == 3


def test_signatures_may_come_from_a_pipe(make_fleet):
    fleet = make_fleet(1)
    line = """exec "$@" --signatures <(echo '- {name: own, match: expired}') -- sh -c 'echo expired; exit 1'"""
    child = fleet.start(
        "launch", "--json", wrapper=("bash", "-c", line, "bash"), stdout=subprocess.PIPE
    )
    assert json.loads(child.communicate(timeout=60)[0])["cause"]["signature"] == "own"


def test_a_rank_that_prints_an_error_and_sleeps(make_fleet):
    fault = "print('CUDA out of memory. Tried to allocate 2 GiB'); time.sleep(1000)"
    fleet = make_fleet(3)
    # The timeout must outlast importing PyTorch on a busy machine.
    cause = cause_of(fleet, fault, "--hang-timeout", 20)
    assert (cause["host"], cause["rank"], cause["signature"]) == ("node02", 1, "cuda.out_of_memory")
    assert "no progress for 20 s" in cause["message"] and "batch size" in cause["fix"]
    fleet.assert_nothing_left()


def test_a_rank_with_fewer_batches(make_fleet):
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
    message = result.json["cause"]["message"]
    assert message.startswith("rank 2 is asleep at <string>:12 in <module>, while 2 others are")
    assert message.endswith("; no progress for 3 s")


def test_a_stopped_trainer_rank_is_named(make_fleet):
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


def test_the_oom_killer_is_named_and_a_plain_kill_is_not(small_cgroup, make_fleet):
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


def test_nccls_and_open_mpis_current_words_are_known(make_fleet):
    completion = "NET/IB: Got completion from peer 10.0.0.2<3> with status=IBV_WC_X(4) opcode=0 {}"
    expected = {
        completion.format("vendor_err=81 hca mlx5_0"): "nccl.acs",
        completion.format("vendor err 81 (Recv)"): "nccl.acs",
        completion.format("vendor_err=129"): "nccl.rdma_retries",
        completion.format("vendor_err=249"): "nccl.peer",
        "Call to ibv_modify_qp failed with 110 Connection timed out": "nccl.rdma_connect",
        "NET/IB : Remote RoCE device is incompatible with the local [0]mlx5_0:1/IB.": "nccl.link_types",
        "NET/OFI GDR disabled on GDR-supported instance type p4d.24xlarge": "nccl.efa_gpudirect",
        "[TC][rank=1][name=0] Operation timed out after 600000 ms": "nccl.watchdog",
        "Two mutually-exclusive MCA variables were specified.": "mpi.interfaces",
    }
    fleet = make_fleet(1)
    for line, signature in expected.items():
        status = fleet.launch(f"echo '{line}'; exit 1", "--json", expect=1).json
        assert status["cause"]["signature"] == signature, line


@pytest.mark.parametrize("victim", [0, 1])
def test_a_shutdown_fails_the_job_in_that_hosts_name_after_a_checkpoint(make_fleet, victim):
    fleet = make_fleet(2)
    fleet.run("train", "--procs", 2, *ENDLESS, "--detach")
    fleet.await_step(2)
    fleet[victim].kill("", signal.SIGTERM)  # As systemd does.
    status = fleet.run("wait", "--json", expect=1).json
    assert (status["state"], status["cause"]["host"]) == ("failed", fleet[victim].name)
    assert "shutting down" in status["cause"]["message"]
    assert "its checkpoint is on" in fleet.run("tail", "--no-follow").out
