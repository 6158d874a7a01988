"""Checks and plans for GPU hosts, whose nvidia-smi replays real captures."""

import csv
import re

import pytest

from tests.support.fleet import problems, said_by_rank
from tests.support.gpus import eight_v100s, report_of
from tests.support.paths import DATA

H100 = "nvidia-smi/aicr-8xh100.xml"


def gpu_fleet(make_fleet, count, capture=H100):
    fleet = make_fleet(count)
    for host in fleet.hosts:
        host.replay_gpus(capture)
    return fleet


def test_64_h100s_are_planned_as_8_by_8_at_batch_256(make_fleet):
    fleet = gpu_fleet(make_fleet, 8)
    assert re.search(
        r"node\[01-08\] +ok +8 × H100 80GB HBM3 +8 +570.86.15 +12.8", fleet.run("check").out
    )

    plan = fleet.plan("--gpus", 64)
    assert (plan["schema"], plan["ranks"], plan["batch_size"], plan["larc"]) == (1, 64, 256, False)
    assert [(host["ranks"], host["interface"]) for host in plan["hosts"]] == [(8, "eth0")] * 8
    assert plan["env"]["NCCL_SOCKET_IFNAME"] == "=eth0"
    assert "mpirun -np 64 " in plan["command"] and "--epochs 5" in plan["command"]
    assert {finding["check"] for finding in plan["findings"]} == {"trainer.cuda"}
    assert plan["command"] in fleet.run("train", "--gpus", 64, "--synthetic", "--dry-run").out
    assert fleet.plan()["ranks"] == 64

    assert "without CUDA" in fleet.run("train", "--gpus", 64, "--synthetic", expect=1).err
    assert fleet.run("ps", "--json").json["jobs"] == []


def test_every_capture_gives_the_expected_facts(make_fleet):
    if not (DATA / "expected.tsv").exists():
        pytest.skip("the shared data is absent")
    with (DATA / "expected.tsv").open() as table:
        rows = list(csv.DictReader(table, delimiter="\t"))
    assert {row["file"] for row in rows} >= {
        f"nvidia-smi/{path.name}" for path in DATA.glob("nvidia-smi/*")
    }
    fleet = make_fleet(1)
    for row in rows:
        fleet[0].replay_gpus(row["file"])
        host = fleet.check(expect=None if row["unhealthy"] != "-" else 0)["node01"]
        first = host["gpus"][0]
        found = (host["driver_version"], len(host["gpus"]), first["name"], first["memory_mib"])
        assert [str(value or "") for value in found] == [
            row[column]
            for column in ("driver_version", "gpu_count", "product_name", "fb_total_mib")
        ], row["file"]


def test_too_few_gpus_says_where_the_rest_went(make_fleet):
    fleet = gpu_fleet(make_fleet, 8)
    fleet[2].replay_gpus("nvidia-smi/datakit-gtx-8card.xml")
    error = fleet.run("train", "--gpus", 64, "--synthetic", expect=1).err
    assert "asked for 64, 56 free" in error
    assert "node03: GPUs 0-7 in use by python" in error
    assert "node03" not in [host["name"] for host in fleet.plan("--gpus", 56)["hosts"]]


def test_a_hanging_nvidia_smi_fails_its_host_and_keeps_the_other_facts(make_fleet):
    fleet = gpu_fleet(make_fleet, 3, report_of(2))
    fleet[1].install("nvidia-smi", "trap '' TERM; sleep 1000")
    hosts = fleet.check("--timeout", 5, expect=1)
    assert [host["status"] for host in hosts.values()] == ["ok", "fail", "ok"]
    assert problems(hosts["node02"]) == {"fail gpu.hung"}
    assert hosts["node02"]["cpus"] > 0 and hosts["node02"]["mpi_version"].startswith("5.")
    assert "eth0" in [interface["name"] for interface in hosts["node02"]["interfaces"]]
    fleet.assert_nothing_left()


def test_a_sick_host_stops_only_the_jobs_that_would_use_it(make_fleet):
    fleet = gpu_fleet(make_fleet, 3, report_of(2))
    fleet[1].install(
        "nvidia-smi", "echo 'Failed to initialize NVML: Driver/library version mismatch'; exit 18"
    )
    table = fleet.run("check", expect=1).out
    assert re.search(r"^node\[01,03\] +ok", table, re.M)
    assert re.search(r"fail +node02: .*version mismatch \[gpu.driver\]\n +fix: .*reboot", table)

    assert fleet.plan("--gpus", 2)["ranks"] == 2
    assert fleet.plan("--procs", 3)["ranks"] == 3
    assert "-x node02" in fleet.run("train", "--gpus", 4, "--synthetic", "--dry-run", expect=1).err
    assert fleet.plan("--gpus", 4, "-x", "node02")["ranks"] == 4


def test_a_running_job_holds_its_gpus_until_it_ends(make_fleet):
    fleet = gpu_fleet(make_fleet, 1, report_of(4))
    program = fleet.use_program('echo "$LOCAL_RANK of $CUDA_VISIBLE_DEVICES"; sleep 1000')
    first = fleet.run("train", "--gpus", 3, "--detach", *program).out.strip()
    second = fleet.run("train", "--detach", *program).out.strip()
    assert "held by a clusterctl job of tester" in fleet.run("train", *program, expect=1).err

    fleet.run("stop", first)
    assert fleet.plan()["hosts"][0]["gpus"] == [0, 1, 2]
    assert fleet.status(second)["state"] == "running"
    fleet.run("stop", second)
    assert "rank 2 | 2 of 0,1,2" in fleet.run("tail", first).out
    assert "rank 0 | 0 of 3" in fleet.run("tail", second).out


def test_of_two_jobs_that_race_for_a_gpu_one_runs(make_fleet):
    fleet = gpu_fleet(make_fleet, 1, report_of(1))
    program = fleet.use_program("sleep 1000")
    racers = [fleet.start("train", "--detach", *program) for _ in range(2)]
    assert sorted(racer.wait(60) for racer in racers) == [0, 1]
    assert len(fleet[0].processes("sleep 1000")) == 1


def test_eight_hosts_of_v100s_on_driver_535_get_a_whole_plan(make_fleet):
    fleet = gpu_fleet(make_fleet, 8, eight_v100s())
    plan = fleet.plan("--gpus", 64)
    assert (plan["ranks"], plan["batch_size"], plan["device"]) == (64, 256, "cuda")
    assert [host["gpus"] for host in plan["hosts"]] == [list(range(8))] * 8
    assert plan["env"]["CUDA_VISIBLE_DEVICES"] == "0,1,2,3,4,5,6,7"
    assert plan["env"]["CUDA_DEVICE_ORDER"] == "PCI_BUS_ID"


def test_a_login_that_limits_the_gpus_limits_the_plan(make_fleet):
    fleet = gpu_fleet(make_fleet, 1, report_of(8))
    fleet[0].write(".bashrc", "export CUDA_VISIBLE_DEVICES=5,6\n")
    shown = fleet.launch("echo $CUDA_VISIBLE_DEVICES $CUDA_DEVICE_ORDER")
    assert said_by_rank(shown.out) == {0: ["5,6 PCI_BUS_ID"], 1: ["5,6 PCI_BUS_ID"]}
    refusal = fleet.launch("true", "--gpu-ids", 0, expect=1).err
    assert "GPU 0 left out by the host's CUDA_VISIBLE_DEVICES=5,6" in refusal
    fleet[0].write("env.sh", "export CUDA_VISIBLE_DEVICES=GPU-3\n")
    assert fleet.plan("--env", "~/env.sh")["hosts"][0]["gpus"] == [3]


def test_gpus_cannot_be_chosen_behind_the_plan(make_fleet):
    fleet = gpu_fleet(make_fleet, 1, report_of(8))
    fleet.laptop.write("job.env", "CUDA_VISIBLE_DEVICES=7\n")
    for flags in (
        ("--setenv", "CUDA_VISIBLE_DEVICES=7"),
        ("--setenv", "CUDA_VISIBLE_DEVICES=7", "--procs", 1),
        ("--setenv", "CUDA_VISIBLE_DEVICES"),
        ("--setenv", "CUDA_DEVICE_ORDER=FASTEST_FIRST"),
        ("--env-file", "job.env"),
    ):
        refusal = fleet.launch("touch ran", *flags, expect=2, env={"CUDA_VISIBLE_DEVICES": "7"})
        assert "--gpu-ids" in refusal.err
    assert not (fleet[0].home / "ran").exists()
    fleet.launch("true", "--procs", 1, "--setenv", "CUDA_VISIBLE_DEVICES=")


def test_a_restart_follows_its_gpu_when_the_loss_of_another_renumbers_it(make_fleet):
    fleet = gpu_fleet(make_fleet, 1, report_of(3))
    fleet[0].write("fewer.xml", re.sub("<gpu .*?</gpu>", "", report_of(3), count=1))
    script = """echo $CUDA_VISIBLE_DEVICES >>seen
        [ $CLUSTERCTL_ATTEMPT = 1 ] || { cp fewer.xml nvidia-smi.xml; exit 1; }"""
    fleet.launch(script, "--gpu-ids", 2, "--max-restarts", 1)
    assert (fleet[0].home / "seen").read_text().split() == ["2", "1"]
