"""What keeping a job's files costs, and whether they survive faults."""

import json
import os
import re
import shutil
import sys
import time
from pathlib import Path

from bench.comparisons import prepare
from bench.measure import Row, in_turn, timed
from bench.recovery import cpu_seconds_of, seconds_until
from tests.support import file_soak
from tests.support.fleet import Fleet
from tests.support.frameworks import FRAMEWORKS, Example, count_differences

SOAK_FAULTS = 50
SOAK_SEED = 14
# Saves that many megabytes whenever it is asked to, and notes when it is done.
SAVER = """
import os, sys, time
block = os.urandom(1_000_000)
for save in range(1, 1000):
    while not os.path.exists(f"/tmp/save-{save}"):
        time.sleep(0.01)
    with open("last.bin", "wb") as file:
        for number in range(int(sys.argv[1])):
            file.write(f"{save:4}{number:8}".encode() + block[12:])
        file.flush()
        os.fsync(file.fileno())
    open(f"/tmp/saved-{save}", "w").close()
"""


def agents_of(fleet: Fleet) -> list[int]:
    return [pid for host in fleet.hosts for pid in host.processes("clusterctl-agent")]


def peak_agent_mb(fleet: Fleet) -> float:
    statuses = "".join(Path(f"/proc/{pid}/status").read_text() for pid in agents_of(fleet))
    return max(map(int, re.findall(r"VmHWM:\s+(\d+)", statuses))) * 1024 / 1e6


def is_safe(fleet: Fleet, job: str, generation: int) -> bool:
    manifest = fleet[1].home / f".clusterctl/jobs/{job}/generations/manifest-0-{generation}"
    return manifest.exists() and bool(
        json.loads(manifest.read_text().partition("\n")[0])["is_safe"]
    )


def time_generations(
    fleet: Fleet, megabytes: int, rounds: int
) -> tuple[list[float], list[float], float]:
    """Returns the seconds until a save is safe, those of a push, and the largest agent's memory."""
    fleet.laptop.write("code/saver.py", SAVER)
    script = f"[ $RANK = 0 ] && exec {sys.executable} saver.py {megabytes}; sleep 3000"
    job = fleet.launch(script, "--workdir", "code", "--detach").out.strip()
    temporary = Path(f"/proc/{fleet[0].pid}/root/tmp")
    saves = iter(range(1, 1000))

    def ours() -> float:
        save = next(saves)
        os.sync()
        (temporary / f"save-{save}").touch()
        seconds_until((temporary / f"saved-{save}").exists)
        return seconds_until(lambda: is_safe(fleet, job, save))

    def push() -> float:
        saved = fleet[0].home / f".clusterctl/jobs/{job}/workdir/last.bin"
        fleet.laptop.write("last.bin", "")
        shutil.copyfile(saved, fleet.laptop.home / "last.bin")
        (fleet[1].home / "last.bin").unlink(missing_ok=True)
        os.sync()
        return timed(fleet, ["clusterctl", "push", "-w", "node02", "last.bin", "last.bin"]).seconds

    safe, pushed = in_turn(rounds, ours, push)
    peak = peak_agent_mb(fleet)
    fleet.run("stop")
    fleet.run("clean", job, "--yes")
    fleet[0].sudo("rm /tmp/save*")
    return safe, pushed, peak


def idle_share(fleet: Fleet, rounds: int) -> list[Row]:
    make = "import os; [os.makedirs(f'd{n // 500}', exist_ok=True) or open(f'd{n // 500}/{n}', 'w').write(str(n)) for n in range(100_000)]"
    script = (
        f'[ $RANK = 0 ] && cd $CLUSTERCTL_JOB_FOLDER && {sys.executable} -c "{make}"; sleep 3000'
    )
    job = fleet.launch(script, "--detach").out.strip()
    index = fleet[0].home / f".clusterctl/jobs/{job}/generations/index"
    seconds_until(lambda: index.exists() and index.read_bytes().count(0) == 100_000)
    time.sleep(20)
    pids = agents_of(fleet)
    shares = []
    for _ in range(rounds):
        before = sum(map(cpu_seconds_of, pids))
        time.sleep(5)
        shares.append(100 * (sum(map(cpu_seconds_of, pids)) - before) / 5)
    work = "100,000 files that do not change, all agents of two hosts"
    return [
        Row(f"{work}: share of a core", "%", shares, None, 1),
        Row("the same: the largest agent's peak memory", "MB", [peak_agent_mb(fleet)], None, None),
    ]


def cost(fleet: Fleet, rounds: int) -> list[Row]:
    prepare(fleet, 2)
    small, _, small_mb = time_generations(fleet, 100, rounds)
    large, pushed, large_mb = time_generations(fleet, 1000, rounds)
    return [
        Row("from a save of 1 GB until it is safe, beside `push`", "s", large, pushed, 1.5),
        Row("the same, beside a save of 100 MB", "s", large, small, 10),
        Row("the largest agent meanwhile", "MB", [large_mb], None, 50),
        Row("the same, beside a save of 100 MB", "MB", [large_mb], [small_mb], 10),
        *idle_share(fleet, rounds),
    ]


def restart_with_nothing_to_copy(fleet: Fleet, rounds: int) -> list[Row]:
    prepare(fleet, 2)
    save = '[ -e "$CLUSTERCTL_JOB_FOLDER/state" ] || head -c 10000000 /dev/zero >"$CLUSTERCTL_JOB_FOLDER/state"'
    job = fleet.launch(
        f"{save}; echo up; exec sleep 3000", "--max-restarts", 100, "--detach"
    ).out.strip()

    def is_up(attempt: int) -> bool:
        logs = fleet[1].home.glob(f".clusterctl/jobs/{job}/attempt-{attempt}/*/rank-1.log")
        return any("up" in log.read_text() for log in logs)

    seconds = []
    for attempt in range(max(rounds, 7)):
        time.sleep(2)
        [rank] = fleet[1].processes("sleep 3000")
        os.kill(rank, 9)
        seconds.append(seconds_until(lambda attempt=attempt: is_up(attempt + 1)))  # type: ignore[misc]
    return [
        Row(
            "from a killed rank to the next attempt's ranks, with nothing to copy",
            "s",
            seconds,
            None,
            0.3,
        )
    ]


def soak(fleet: Fleet, rounds: int) -> list[Row]:
    faults = file_soak.plan_faults(SOAK_FAULTS, SOAK_SEED)
    prepare(fleet, file_soak.hosts_needed(faults))
    restarts = file_soak.run_soak(fleet, faults)
    hosts, saving = (
        sum(one.fault == "host" for one in restarts),
        sum(one.was_saving for one in restarts),
    )
    work = f"soak of a job's files, {SOAK_FAULTS} kills ({hosts} of a host, {saving} in a save)"
    together = sum(one.is_together for one in restarts)
    return [
        Row(f"{work}: all ranks start at one step", "times", [together], None, SOAK_FAULTS, True),
        Row(
            "the same: the last attempt starts after",
            "steps",
            [int(restarts[-1].starts[0])],
            None,
            100,
            True,
        ),
        Row(
            "the same: a safe generation is lost",
            "times",
            [sum(one.lost_safe_work for one in restarts)],
            None,
            0,
        ),
    ]


def frameworks(fleet: Fleet, rounds: int) -> list[Row]:
    rows = []
    for framework in FRAMEWORKS:
        prepare(fleet, 3)
        example = Example(fleet, framework)
        calm = example.undisturbed()

        example.launch("--max-restarts", 2, "--host-timeout", 5)
        example.await_step(13)
        fleet[1].kill(example.script)
        example.await_step(25, attempt=1)
        fleet[1].sudo("ip link set eth0 down")
        restarted = example.final_weights("-x", "node02")
        starts = example.starts(1) + example.starts(2)

        fleet[1].sudo("ip link set eth0 up")
        example.launch("--host-timeout", 2)
        example.await_step(16)
        fleet[0].power_off()
        fleet.run("wait", example.job, "-x", "node01", expect=1)
        fleet.run("resume", example.job, "--detach", "-x", "node01")
        resumed = example.final_weights("-x", "node01")
        if starts + example.starts(1) != [10, 10, 20, 20, 10, 10]:
            raise RuntimeError(f"{framework} went on from steps {starts + example.starts(1)}")
        fleet.remove_hosts()
        for fault, weights in (
            ("a killed rank and an unplugged host", restarted),
            ("`resume` without its first host", resumed),
        ):
            differing = count_differences(calm, weights)
            rows.append(
                Row(f"`{example.script}` after {fault}", "weights differ", [differing], None, 0)
            )
    return rows
