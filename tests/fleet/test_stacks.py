"""`stacks`, and what is said and kept of a hang."""

import json
import os
import re
import signal

import pytest

from tests.support.fleet import ENDLESS, WITH_PYTHON
from tests.support.gpus import report_of
from tests.support.hangs import PROGRAM, STATES, assert_hang_is_named, line_of
from tests.support.waiting import eventually

PYTHON = WITH_PYTHON[1] / "bin/python"


def launch(fleet, program, *flags, command=("python", "train.py"), **options):
    fleet.laptop.write("code/train.py", program)
    return fleet.run("launch", *WITH_PYTHON, "--workdir", "code", *flags, "--", *command, **options)


def await_groups(fleet, test, limit=120):
    def settled():
        groups = fleet.run("stacks", "--json", expect=None).json.get("groups")
        return groups and test(groups) and groups

    return eventually(settled, limit, "the stacks")


@pytest.mark.parametrize("kind", STATES)
def test_a_hang_is_blamed_on_its_rank_and_line(make_fleet, kind):
    fleet = make_fleet(3)
    command = ("python", "train.py", kind)
    result = launch(fleet, PROGRAM, "--hang-timeout", 5, "--json", command=command, expect=1)
    assert_hang_is_named(result.json["cause"], kind, "node02")
    assert [group["ranks"] for group in result.json["cause"]["stacks"]] == [[1], [0, 2]]
    if kind != "lock":
        return

    # The evidence outlives the ranks.
    fleet.assert_nothing_left()
    row = rf"rank 1 \(node02\) +evaluate +train.py:{line_of(kind)} +waiting for a lock"
    assert re.search(row, fleet.run("status", expect=1).out)
    assert re.match(row, fleet.run("stacks").out)
    fleet.run("fetch", "-o", "got")
    stored = json.loads((fleet.laptop.home / "got/logs/attempt-0/stacks-1.json").read_text())
    assert stored["format"] == 1
    assert stored["ranks"][0]["threads"][0]["frames"][0]["line"] == line_of(kind)


def test_the_workers_of_torchrun_under_a_script_are_shown_and_go_on(make_fleet):
    fleet = make_fleet(2)
    program = """
import os, time, torch, torch.distributed as dist
dist.init_process_group("gloo")
model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(2, 2))
def prepare():
    while dist.get_rank() == 2 and not os.path.exists(os.path.expanduser("~/go")): time.sleep(1)
loss = model(torch.ones(2)).sum()
prepare()
loss.backward()
dist.destroy_process_group()
"""
    command = ("sh", "-c", "torchrun --nproc-per-node 2 train.py; exit $?")
    launch(fleet, program, "--per-node", "--detach", command=command)
    # Only the Flight Recorder knows of a collective inside backward.
    odd, others = await_groups(
        fleet, lambda all: len(all) == 2 and all[1]["line"] == 9 and all[1]["in_collective"]
    )
    assert (odd["ranks"], odd["host"], odd["function"], odd["line"]) == (
        [2],
        "node02",
        "prepare",
        6,
    )
    assert (others["ranks"], others["line"], others["missing"]) == ([0, 1, 3], 9, [2])
    assert odd["odd"] and re.fullmatch(r"all_reduce #\d+", others["state"])
    text = fleet.run("stacks").out
    assert re.search(r"^ranks 0-1,3 +<module> +train.py:9 +all_reduce #\d+ +without 2$", text, re.M)
    assert re.search(r"> <module> +train.py:9\n +backward +torch/_tensor.py", text)
    fleet[1].write("go", "")
    fleet.run("wait")
    assert "no rank of job" in fleet.run("stacks", expect=1).err


def test_the_environments_own_sitecustomize_and_path_still_work(make_fleet):
    fleet = make_fleet(1)
    fleet[0].write("extra/sitecustomize.py", "import builtins; builtins.mark = 'ran'")
    code = "import sys; print(mark, [one for one in sys.path if 'clusterctl-hook' in one])"
    flags = ("--setenv", "PYTHONPATH=extra")
    assert "| ran []" in fleet.run("launch", *flags, "--", PYTHON, "-c", code).out


def test_the_trainer_gives_its_phase_and_collective(make_fleet):
    fleet = make_fleet(2)
    fleet.run("train", *ENDLESS, "--detach")
    fleet.await_step(2)
    os.kill(fleet[1].ranks()[1], signal.SIGSTOP)
    odd, other = await_groups(fleet, lambda all: all[-1]["in_collective"])
    assert (odd["ranks"], odd["state"]) == ([1], "stopped")
    assert re.fullmatch(r"step \d+: \w+", other["function"])
    assert re.fullmatch(r"(all_reduce|broadcast|all_gather) #\d+", other["state"])


def test_jobs_on_one_host_have_their_own_ras_and_its_findings_are_shown(make_fleet):
    fleet = make_fleet(1)
    fleet[0].replay_gpus(report_of(2))
    # Stands in for NCCL.
    program = """
import os, socket, sys
host, port = os.environ["NCCL_RAS_ADDR"].split(":")
server = socket.create_server((host, int(port)))
while True:
    with server.accept()[0] as client, client.makefile("rw") as stream:
        assert [next(stream), next(stream)] == ["TIMEOUT 2\\n", "STATUS\\n"]
        stream.write("OK\\nJob summary\\n===\\n\\nErrors\\n======\\n\\nWarnings\\n========\\n\\n")
        stream.write(f"#0-0 (27a0) MISMATCH\\n  Rank 3 of {sys.argv[1]} is behind\\n")
"""
    for name in ("one", "two"):
        command = ("python", "train.py", name)
        launch(fleet, program, "--gpus", 1, "--name", name, "--detach", command=command)
    for name in ("one", "two"):
        report = eventually(lambda name=name: fleet.run("stacks", name, "--json").json["nccl"])
        assert report == ["#0-0 (27a0) MISMATCH", f"  Rank 3 of {name} is behind"]


def test_a_job_that_works_in_silence_is_not_hung_and_its_bar_is_shown(make_fleet):
    fleet = make_fleet(1)
    program = """
import os, time, lightning, torch
class Model(lightning.LightningModule):
    def __init__(self):
        super().__init__()
        self.net = torch.nn.Sequential(*(torch.nn.Linear(64, 64) for _ in range(4)))
    def training_step(self, batch):
        return self.net(batch).square().mean()
    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), 0.01)
trainer = lightning.Trainer(max_time={"seconds": 24}, logger=False, enable_checkpointing=False)
trainer.fit(Model(), torch.utils.data.DataLoader(torch.ones(10**6, 1).expand(-1, 64)))
"""
    result = launch(fleet, program, "--hang-timeout", 18)
    bars = re.findall(r"\| Epoch 0.* (\d+)/1000000", result.out)
    assert 8 <= len(set(bars)) <= 40, result.out[-3000:]


def test_a_spinner_is_no_progress(make_fleet):
    program = """
import time, rich.console
with rich.console.Console().status("downloading"):
    time.sleep(1000)
"""
    result = launch(make_fleet(1), program, "--hang-timeout", 8, "--json", expect=1)
    assert "downloading" in result.err
    assert "is asleep at train.py:4" in result.json["cause"]["message"]


def test_a_rank_that_the_others_steadily_wait_for_is_named(make_fleet):
    fleet = make_fleet(2)
    program = """
import time, torch, torch.distributed as dist
dist.init_process_group("gloo")
while True:
    time.sleep(0.2 if dist.get_rank() == 1 else 0.05)
    dist.all_reduce(torch.ones(4))
"""
    launch(fleet, program, "--detach")
    slow = eventually(lambda: fleet.status()["slow_rank"], 240, "a slow rank")
    assert (slow["host"], slow["rank"]) == ("node02", 1) and slow["percent"] > 50


def test_status_and_ps_say_how_long_a_job_has_been_silent(make_fleet):
    fleet = make_fleet(2)
    fleet.launch("[ $RANK = 0 ] || echo loading shard $RANK; sleep 1000", "--detach")
    eventually(lambda: fleet.status()["last_line"] == "loading shard 1")
    eventually(lambda: fleet.status()["silent"] > 2)
    text = fleet.run("status").out
    assert re.search(r"silent +[\d.]+ s\nlast line +rank 1: loading shard 1\n", text)
    assert re.search(r"[\d.]+ s +loading shard 1$", fleet.run("ps").out, re.M)
    fleet.run("stop")
    assert fleet.status()["silent"] is None
