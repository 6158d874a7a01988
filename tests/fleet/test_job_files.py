"""A job's folders behave as one from attempt to attempt, on hosts with private disks."""

import pytest

from tests.support import file_soak
from tests.support.attempts import QUICKLY
from tests.support.aws import Aws
from tests.support.fleet import ENDLESS, said_by_rank
from tests.support.job_files import (
    FOREVER,
    IN_JOB_FOLDER,
    await_safe,
    await_state,
    contents,
    finish,
    folder_of,
    said,
    start,
)
from tests.support.libraries import compile_library
from tests.support.waiting import eventually

FIRST = "[ $CLUSTERCTL_ATTEMPT = 0 ]"
SOONEST = ("--host-timeout", 2)
SHOW = "grep -rH . * | sort; exit 0"
COUNTER = (
    "cd $CLUSTERCTL_CHECKPOINT_FOLDER; echo from $(cat count 2>/dev/null || echo 0);"
    f"{FIRST} || exit 0; [ $RANK = 0 ] && echo 24 >count; {FOREVER}"
)


def first_then_show(script):
    return f"{IN_JOB_FOLDER} {FIRST} || {{ {SHOW}; }}; {script}; {FOREVER}"


def test_kills_of_ranks_and_hosts_never_mix_two_saves_or_lose_a_safe_one(make_fleet):
    faults = file_soak.plan_faults(7, seed=3)
    restarts = file_soak.run_soak(make_fleet(file_soak.hosts_needed(faults)), faults)
    assert {one.fault for one in restarts} == {"rank", "host"}
    assert [one for one in restarts if one.lost_safe_work] == []
    assert int(restarts[-1].starts[0]) > 0


def test_each_place_keeps_its_own_file_and_a_spare_inherits_it(make_fleet):
    fleet = make_fleet(4)
    script = first_then_show("echo $RANK >own; echo $RANK >shard-$RANK")
    start(fleet, script, "--procs", 3, "--max-restarts", 1, *QUICKLY)
    await_safe(fleet)
    assert "is safe, and" in fleet.run("status").out
    fleet[1].power_off()
    fleet.run("wait", "-x", "node02")
    shards = ["shard-0:0", "shard-1:1", "shard-2:2"]
    assert said(fleet, "-x", "node02") == {rank: [f"own:{rank}", *shards] for rank in range(3)}


def test_a_folder_that_one_rank_renames_or_removes_takes_the_others_files_along(make_fleet):
    fleet = make_fleet(2)
    script = first_then_show(
        "mkdir old draft; echo old $RANK >old/$RANK; echo $RANK >draft/$RANK; [ $RANK = 1 ] ||"
        " { until [ -e /tmp/go ]; do sleep 0.1; done; mv draft saved; rm -r old; }"
    )
    start(fleet, script, "--max-restarts", 1)
    await_safe(fleet)
    fleet[0].sh("touch /tmp/go")
    await_safe(fleet, 2)
    fleet[1].kill("sleep 3000")
    fleet.run("wait")
    assert said(fleet) == dict.fromkeys((0, 1), ["saved/0:0", "saved/1:1"])
    fleet.run("fetch", "-o", "r")
    assert contents(fleet.laptop.home / "r") == {
        "files/saved/0": "0",
        "files/saved/1": "1",
        "set-aside/node02/attempt-1/files/old/1": "old 1",
    }


def test_a_save_that_was_cut_short_is_set_aside_and_fetched(make_fleet):
    fleet = make_fleet(2)
    script = first_then_show(
        "mkdir step-1; echo 1 >step-1/part-$RANK; echo 1 >last-$RANK;"
        "until [ -e /tmp/go ]; do sleep 0.1; done; mkdir step-2; echo 2 >step-2/part-$RANK; exec 3>last-$RANK"
    )
    job = start(fleet, script, "--max-restarts", 1)
    await_safe(fleet)
    fleet[1].sh("touch /tmp/go")
    eventually(
        lambda: (
            fleet[1].processes("sleep 3000")
            and (folder_of(fleet[1], job) / "files/step-2").exists()
        )
    )
    fleet[1].kill("sleep 3000")
    fleet.run("wait")
    whole = ["last-0:1", "last-1:1", "step-1/part-0:1", "step-1/part-1:1"]
    assert said(fleet) == {0: whole, 1: whole}
    assert not (folder_of(fleet[1], job) / "files/step-2").exists()
    assert "node02 set aside 2 files" in fleet.run("tail", "--no-follow").out
    assert "never fetched" in fleet.run("clean", job, expect=1).out
    fleet.run("fetch", "-o", "r")
    assert (
        contents(fleet.laptop.home / "r")["set-aside/node02/attempt-1/files/step-2/part-1"] == "2"
    )
    fleet.run("clean", job)


def test_a_mark_that_a_rank_leaves_as_it_fails_is_there_in_the_next_attempt(make_fleet):
    fleet = make_fleet(1)
    script = f"{IN_JOB_FOLDER} echo x >>tries; [ $(wc -l <tries) = 3 ] || kill -9 $$"
    assert fleet.launch(script, "--max-restarts", 5, "--json").json["restarts"] == 2


def test_open_logs_and_restless_files_do_not_hold_up_a_generation(make_fleet):
    fleet = make_fleet(2)
    restless = "while :; do echo line >&3; echo line >&4; date +%N >status; sleep 0.02; done"
    script = f"{IN_JOB_FOLDER} {FIRST} || exec cat weights; [ $RANK = 1 ] && {FOREVER};"
    job = start(fleet, f"{script} exec 3>train.log 4>events; echo w >weights; {restless}", *SOONEST)
    await_safe(fleet, 2)
    fleet[0].power_off()
    await_state(fleet, "lost", job, "-x", "node01")
    assert said_by_rank(fleet.run("resume", "--procs", 1).out) == {0: ["w"]}


def test_sync_adds_a_folder_and_no_sync_leaves_files_where_they_are(make_fleet):
    fleet = make_fleet(2)
    fleet[0].write("runs/before", "b")
    script = f"cd ~/runs; {FIRST} || {{ {SHOW}; }}; [ $RANK = 0 ] && echo s >saved && echo c >big.cache; {FOREVER}"
    flags = ("--sync", "~/runs", "--no-sync", "*.cache", "--max-restarts", 1)
    job = start(fleet, script, *flags)
    await_safe(fleet, 2)
    fleet[1].kill("sleep 3000")
    fleet.run("wait")
    assert said(fleet) == {0: ["before:b", "big.cache:c", "saved:s"], 1: ["before:b", "saved:s"]}
    fleet.run("clean", job)
    assert sorted(path.name for path in (fleet[1].home / "runs").iterdir()) == ["before", "saved"]
    refusal = fleet.launch("true", "--sync", "~", expect=1).err
    assert "holds more than a job's files" in refusal


def test_the_plan_warns_of_restarts_that_would_not_find_the_working_folder(make_fleet):
    fleet = make_fleet(2)
    fleet.laptop.write("code/main.py", "")
    warning = "is not copied between hosts"
    assert warning in fleet.launch("true", "--max-restarts", 1, "--dry-run").out
    plan = fleet.launch("true", "--max-restarts", 1, "--workdir", "code", "--dry-run").out
    assert warning not in plan and "the workdir, $CLUSTERCTL_JOB_FOLDER" in plan


def test_hosts_that_share_a_home_copy_nothing(make_fleet):
    fleet = make_fleet(2, shared_home=True)
    job = finish(fleet, f"{IN_JOB_FOLDER} echo $RANK >shard-$RANK")
    assert fleet.status()["files"]["shared"]
    assert not list(folder_of(fleet[0], job).glob("generations*"))
    fleet.run("fetch", "-o", "r")
    assert contents(fleet.laptop.home / "r") == {"files/shard-0": "0", "files/shard-1": "1"}


def test_resume_takes_new_code_and_arguments_and_keeps_the_files(make_fleet):
    fleet = make_fleet(2)
    fleet.laptop.write(
        "code/main.sh", "[ $RANK = 0 ] && mkdir out && echo 7 >out/step; sleep 1; typo"
    )
    fleet.laptop.write("code/old.txt", "old")
    fleet.run("launch", "--workdir", "code", "--", "sh", "main.sh", expect=1)
    fleet.laptop.write("code/main.sh", "echo $1 $(cat out/step) $(ls)")
    (fleet.laptop.home / "code/old.txt").unlink()
    result = fleet.run("resume", "--workdir", "code", "--", "sh", "main.sh", "--fixed")
    assert said_by_rank(result.out) == dict.fromkeys((0, 1), ["--fixed 7 main.sh out"])
    fleet.run("fetch", "-o", "r")
    assert contents(fleet.laptop.home / "r") == {"files/out/step": "7"}


def test_resume_keeps_what_the_user_edited_on_a_host(make_fleet):
    fleet = make_fleet(2)
    job = finish(
        fleet,
        f"{IN_JOB_FOLDER} {FIRST} || {{ {SHOW}; }}; [ $RANK = 1 ] || echo 1 | tee bad >rate; sleep 1; false",
        expect=1,
    )
    fleet[0].sh(f"cd .clusterctl/jobs/{job}/files; rm bad; echo 2 >rate")
    assert said_by_rank(fleet.run("resume").out) == dict.fromkeys((0, 1), ["rate:2"])


def test_resume_brings_files_from_hosts_that_the_job_leaves(make_fleet):
    fleet = make_fleet(4)
    start(fleet, first_then_show("echo $RANK >shard-$RANK"))
    await_safe(fleet)
    fleet.run("stop")
    shown = said_by_rank(fleet.run("resume", "--procs", 1).out)
    assert shown == {0: [f"shard-{rank}:{rank}" for rank in range(4)]}


def test_a_generation_that_is_not_whole_is_named_and_needs_force(make_fleet):
    fleet = make_fleet(5)
    job = start(
        fleet,
        first_then_show("echo $RANK >shard-$RANK"),
        "--procs",
        3,
        "--max-restarts",
        2,
        *QUICKLY,
    )
    await_safe(fleet)
    for host in fleet.hosts[1:3]:
        host.kill("clusterctl-agent", how=19)
    for host in fleet.hosts[1:3]:
        host.power_off()
    left = ("-x", "node[02-03]")
    status = fleet.run("wait", "--json", *left, expect=1).json
    assert "shard-1" in status["cause"]["message"] + str(status["gave_up"])
    refusal = fleet.run("resume", job, *left, expect=1).err
    assert "no host that answers has files/shard-1" in refusal and "--force" in refusal
    assert "by --force" in fleet.run("resume", job, "--force", *left).err
    fleet.run("fetch", job, "-o", "r", *left)
    assert "0" in contents(fleet.laptop.home / "r").values()


def test_a_full_disk_is_told_and_costs_no_safe_generation(make_fleet):
    fleet = make_fleet(2)
    fleet[1].sudo(
        "mkdir -p .clusterctl/jobs; mount -t tmpfs -o size=8m,mode=777 small .clusterctl/jobs"
    )
    large = "until [ -e /tmp/go ]; do sleep 0.1; done; head -c 6000000 /dev/zero >large"
    job = start(fleet, first_then_show(f"[ $RANK = 1 ] || {{ echo 1 >small; {large}; }}"), *SOONEST)
    await_safe(fleet)
    fleet[0].sh("touch /tmp/go")
    problem = eventually(lambda: fleet.status()["files"]["problem"])
    assert "node02" in problem and "--no-sync" in problem
    assert fleet.status()["files"]["safe_generation"] == 1
    fleet[0].power_off()
    await_state(fleet, "lost", job, "-x", "node01")
    assert "files/large" in fleet.run("resume", "--procs", 1, expect=1).err
    assert said_by_rank(fleet.run("resume", "--procs", 1, "--force").out) == {0: ["small:1"]}


def test_resume_goes_on_from_the_lost_first_hosts_checkpoint(make_fleet):
    fleet = make_fleet(3)
    job = start(fleet, COUNTER, "--procs", 2, "--output", "results", *SOONEST)
    await_safe(fleet)
    fleet[0].power_off()
    await_state(fleet, "lost", job, "-x", "node01")
    assert said_by_rank(fleet.run("resume").out) == dict.fromkeys((0, 1), ["from 24"])
    assert contents(fleet.laptop.home / "results" / job) == {"checkpoints/count": "24"}


@pytest.mark.parametrize("place", ["folder", "s3_by_hosts", "s3_through_here"])
def test_a_job_whose_whole_fleet_is_gone_goes_on_from_its_output(make_fleet, place):
    fleet = make_fleet(2)
    output = "results" if place == "folder" else "s3://lab/jobs"
    if place != "folder":
        aws = Aws(fleet)
        aws.put({})
        for host in fleet.hosts if place == "s3_by_hosts" else []:
            aws.give_cli(host)
    job = start(fleet, COUNTER, "--output", output, "-w", "node01")
    waiting = fleet.start("wait", "-w", "node01")
    await_safe(fleet)
    waiting.kill()
    fleet[0].power_off()

    refusal = fleet.run("resume", job, "--output", output, "--timeout", 2, expect=1).err
    assert "attempt 0 ran on node01" in refusal
    result = fleet.run("resume", job, "--output", output, "-x", "node01")
    assert said_by_rank(result.out) == {0: ["from 24"]}
    if place != "folder":
        assert aws.download(f"jobs/{job}/checkpoints/count").read_text() == "24\n"
        assert aws.stored(f"jobs/{job}/generations/content") == []


def test_the_trainer_goes_on_from_its_output_when_its_host_is_gone(make_fleet):
    fleet = make_fleet(2)
    job = fleet.run(
        "train", *ENDLESS, "--output", "results", "-w", "node01", "--detach"
    ).out.strip()
    fleet.await_step(2)
    step = fleet.run("stop", "--json", "--grace", 60).json["step"]
    fleet[0].power_off()
    fleet.run("resume", job, "--output", "results", "-x", "node01", "--detach")
    eventually(
        lambda: f"checkpoint of step {step}" in fleet.run("tail", "--no-follow", "-x", "node01").out
    )


def test_a_checkpoint_with_an_old_time_and_the_same_size_still_reaches_s3(make_fleet):
    fleet = make_fleet(1)
    aws = Aws(fleet)
    aws.put({})
    again = "until [ -e /tmp/go ]; do sleep 0.1; done; echo 2 >last; touch -d yesterday last"
    job = start(
        fleet,
        f"cd $CLUSTERCTL_CHECKPOINT_FOLDER; echo 1 >last; {again}",
        "--output",
        "s3://lab/jobs",
    )
    waiting = fleet.start("wait")
    await_safe(fleet)
    fleet[0].sh("touch /tmp/go")
    assert waiting.wait(120) == 0
    assert aws.download(f"jobs/{job}/checkpoints/last").read_text() == "2\n"


def test_output_has_what_the_job_wrote_in_any_folder_and_claims_no_empty_model(make_fleet):
    fleet = make_fleet(2)
    fleet.laptop.write("code/main.py", "")
    script = f"mkdir out; echo w$RANK >out/w$RANK; {IN_JOB_FOLDER} echo j$RANK >j$RANK"
    result = fleet.launch(script, "--workdir", "code", "--output", "results", "--json")
    job = result.json["job"]
    assert "the model is in" not in result.err and "the job's files are in" in result.err
    assert contents(fleet.laptop.home / "results" / job) == {
        "files/out/w0": "w0",
        "files/out/w1": "w1",
        "files/j0": "j0",
        "files/j1": "j1",
    }
    fleet.run("clean", job)

    job = finish(
        fleet, f"{IN_JOB_FOLDER} echo x >x.cache", "--no-sync", "*.cache", "--output", "results"
    )
    assert "never fetched" in fleet.run("clean", job, expect=1).out


def test_a_stored_file_of_code_with_wrong_bytes_is_sent_again(make_fleet):
    fleet = make_fleet(1)
    fleet.laptop.write("code/word", "right")
    fleet.launch("true", "--workdir", "code")
    [blob] = [
        one for one in (fleet[0].home / ".clusterctl/code").iterdir() if one.read_text() == "right"
    ]
    blob.write_text("wrong")
    assert said_by_rank(fleet.launch("cat word", "--workdir", "code").out) == {0: ["right"]}


def test_a_save_on_sigterm_counts_even_if_it_is_unlike_the_others(make_fleet):
    fleet = make_fleet(2)
    saving = "echo 1 | tee best.pt >last.pt; trap 'echo 2 >last.pt; exit 0' TERM; sleep 3000 & wait"
    start(fleet, first_then_show(saving))
    await_safe(fleet)
    fleet.run("stop")
    assert said_by_rank(fleet.run("resume").out) == dict.fromkeys(
        (0, 1), ["best.pt:1", "last.pt:2"]
    )


def test_a_host_whose_file_service_was_killed_gives_way_to_a_spare(make_fleet):
    fleet = make_fleet(3)
    start(fleet, first_then_show("echo $RANK >shard-$RANK"), "--procs", 2, "--max-restarts", 2)
    await_safe(fleet)
    fleet[1].kill(" service ")
    hosts = fleet.run("wait", "--json").json["hosts"]
    assert [host["name"] for host in hosts] == ["node01", "node03"]
    assert said(fleet) == dict.fromkeys((0, 1), ["shard-0:0", "shard-1:1"])


def test_nothing_is_marked_complete_that_the_disk_did_not_take(make_fleet, tmp_path):
    fleet = make_fleet(2)
    failing = """#include <errno.h>
    #include <stdio.h>
    #include <string.h>
    #include <unistd.h>
    int syncfs(int file) { errno = EIO; return -1; }
    int fsync(int file) {
      char link[64], path[4096] = "";
      sprintf(link, "/proc/self/fd/%d", file);
      if (readlink(link, path, sizeof path - 1) < 0 || !strstr(path, "/content/")) return 0;
      return syncfs(file);
    }"""
    compile_library(tmp_path / "failing.so", failing)
    library = fleet[1].write("failing.so", (tmp_path / "failing.so").read_bytes())
    fleet[1].write(".bashrc", f"export LD_PRELOAD={library}\n")
    fleet.laptop.write("data/x", "x")
    assert "to the disk" in fleet.launch("true", "--channel", "train=data", expect=1).err
    assert not list(fleet[1].home.glob(".clusterctl/data/*.sealed"))

    start(fleet, first_then_show("echo $RANK >shard-$RANK"))
    assert "node02" in eventually(lambda: fleet.status()["files"]["problem"])
    assert fleet.status()["files"]["safe_generation"] is None
