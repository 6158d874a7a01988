"""`fetch` brings whole files, says what it could not, and replaces only its own."""

import json
import os
import subprocess
import sys

from tests.support.fleet import ENDLESS, said_by_rank
from tests.support.job_files import (
    FOREVER,
    IN_JOB_FOLDER,
    await_safe,
    contents,
    finish,
    folder_of,
    start,
)
from tests.support.waiting import eventually

GROWING = """
import json, os
os.chdir(os.environ["CLUSTERCTL_JOB_FOLDER"])
for n in range(1, 10**9):
    text = json.dumps(list(range(n % 5000 * 20)))
    open("in_place.json", "w").write(text)
    open("renamed.json.tmp", "w").write(text)
    os.replace("renamed.json.tmp", "renamed.json")
    __import__("time").sleep(0.003)
"""


def test_files_that_the_job_keeps_saving_arrive_as_whole_versions(make_fleet):
    fleet = make_fleet(1)
    job = fleet.run("launch", "--detach", "--", sys.executable, "-c", GROWING).out.strip()
    eventually((folder_of(fleet[0], job) / "files/renamed.json").exists)
    for _ in range(6):
        fleet.run("fetch", "-o", "r")
        for name in ("in_place.json", "renamed.json"):
            numbers = json.loads((fleet.laptop.home / "r/files" / name).read_text())
            assert numbers == list(range(len(numbers)))


def test_with_a_host_down_its_second_copy_serves_and_the_rest_is_named(make_fleet):
    fleet = make_fleet(2)
    job = finish(fleet, f"{IN_JOB_FOLDER} echo $RANK >shard-$RANK; echo said")
    fleet[1].stop_sshd()
    result = fleet.run("fetch", "-o", "r", "--json", expect=1)
    assert contents(fleet.laptop.home / "r") == {"files/shard-0": "0", "files/shard-1": "1"}
    assert result.json["missing"] == ["logs/attempt-0/rank-1.log"]
    assert "node02 did not answer" in result.err
    fleet.run("fetch", job, "-o", "r", "--include", "shard-*")


def test_more_than_fifty_thousand_files_all_arrive(make_fleet):
    fleet = make_fleet(1)
    finish(fleet, f"{IN_JOB_FOLDER} seq 50001 | xargs touch", "--no-sync", "*")
    fleet.run("fetch", "-o", "r")
    assert len(os.listdir(fleet.laptop.home / "r/files")) == 50_001


def test_links_modes_old_times_and_files_of_one_name_all_arrive(make_fleet):
    fleet = make_fleet(2)
    fleet.laptop.write("code/main.py", "")
    script = f"echo w$RANK >m.pt; echo old >old; touch -d 2001-01-01 old; {IN_JOB_FOLDER}"
    script += " echo j$RANK >m.pt; touch -d 200$RANK-01-01 m.pt; ln -s m.pt last.ckpt; echo true >tool; chmod +x tool"
    job = finish(fleet, script, "--workdir", "code")
    fleet.run("fetch", "-o", "r")
    assert contents(fleet.laptop.home / "r") == {
        "files/m.pt": "j1",
        "files-node01/m.pt": "j0",
        "workdir-node01/m.pt": "w0",
        "workdir-node02/m.pt": "w1",
        "files/last.ckpt": "-> m.pt",
        "files/old": "old",
        "files/tool": "true",
    }
    assert os.access(fleet.laptop.home / "r/files/tool", os.X_OK)
    fleet.run("clean", job)


def test_what_cannot_be_read_is_named_and_kept(make_fleet):
    fleet = make_fleet(1)
    script = "mkdir -m 0 closed; echo 1 >fine; echo 2 >secret; chmod 0 secret"
    job = finish(fleet, f"{IN_JOB_FOLDER} {script}", "--no-sync", "secret")
    result = fleet.run("fetch", "-o", "r", "--json", expect=1)
    assert sorted(result.json["missing"]) == ["files/closed/", "files/secret"]
    assert contents(fleet.laptop.home / "r") == {"files/fine": "1"}
    assert "never fetched" in fleet.run("clean", job, expect=1).out
    assert f"removed {job}" in fleet.run("clean", job, "--yes").out
    assert not folder_of(fleet[0], job).exists()


def test_odd_names_arrive_and_survive_a_restart(make_fleet):
    fleet = make_fleet(2)
    script = f"""{IN_JOB_FOLDER} [ $CLUSTERCTL_ATTEMPT = 1 ] && {{ cat both both/* 2>/dev/null; exit 0; }}
    echo long >{"n" * 255}; echo bytes >"$(printf 'a\\377\\nb')"
    if [ $RANK = 0 ]; then echo file >both; else mkdir both; echo folder >both/in; fi; {FOREVER}"""
    start(fleet, script, "--max-restarts", 1)
    await_safe(fleet)
    fleet[1].kill("sleep 3000")
    fleet.run("wait")
    assert said_by_rank(fleet.run("tail", "--no-follow").out) == {0: ["file"], 1: ["folder"]}
    fleet.run("fetch", "-o", "r")
    assert contents(fleet.laptop.home / "r") == {
        f"files/{'n' * 255}": "long",
        os.fsdecode(b"files/a\xff\nb"): "bytes",
        "files/both": "file",
        "files-node02/both/in": "folder",
    }


def test_only_its_own_files_are_replaced_and_only_when_they_changed(make_fleet):
    fleet = make_fleet(1)
    job = finish(fleet, f"{IN_JOB_FOLDER} echo 1 | tee model.pt edited changes >same")
    other = finish(fleet, f'echo \'"{job}"\'; true "job": "{job}"')
    fleet.run("fetch", other, "-o", "other")
    assert f"does not belong to job {job}" in fleet.run("fetch", job, "-o", "other", expect=2).err

    fleet.laptop.write("r/files/model.pt", "mine")
    assert fleet.run("fetch", job, "-o", "r", "--json", expect=1).json["missing"] == [
        "files/model.pt"
    ]
    fleet.laptop.sh("echo mine >r/files/edited; rm r/files/model.pt")
    fleet[0].sh(f"echo 2 >.clusterctl/jobs/{job}/files/changes")
    result = fleet.run("fetch", job, "-o", "r", "--json", expect=1).json
    assert result["missing"] == ["files/edited"]
    brought = [one["name"] for one in result["files"] if not one["unchanged"]]
    assert brought == ["files/changes", "files/model.pt"]
    assert contents(fleet.laptop.home / "r") == {
        "files/model.pt": "1",
        "files/edited": "mine",
        "files/changes": "2",
        "files/same": "1",
    }


def test_include_brings_a_part_and_leaves_the_rest_unfetched(make_fleet):
    fleet = make_fleet(1)
    job = finish(
        fleet, f"{IN_JOB_FOLDER} mkdir -p a/b; echo 1 | tee a/b/x.pt >a/y.txt; echo 2 >z.txt"
    )
    fleet.run("fetch", "-o", "r", "--include", "*.pt", "--include", "a/y*")
    assert contents(fleet.laptop.home / "r") == {"files/a/b/x.pt": "1", "files/a/y.txt": "1"}
    assert "no such file" in fleet.run("fetch", "-o", "r", "--include", "*.bin", expect=1).err
    assert "never fetched" in fleet.run("clean", job, expect=1).out


def test_fetched_and_delivered_results_are_not_shipped_as_code(make_fleet):
    fleet = make_fleet(1)
    fleet.laptop.write("code/main.py", "")
    job = finish(fleet, "echo 1 >result", "--workdir", "code", "--output", "code/delivered")
    fleet.run("fetch", "-o", f"code/{job}")
    fleet.run("fetch", "-o", "code")
    assert said_by_rank(fleet.launch("find . -type f", "--workdir", "code").out) == {
        0: ["./main.py"]
    }


def test_a_host_that_falls_silent_in_mid_fetch_is_given_up_within_the_timeout(make_fleet):
    fleet = make_fleet(1)
    finish(fleet, f"{IN_JOB_FOLDER} head -c 40000000 /dev/urandom >large")
    fleet[0].throttle("16mbit")
    fetching = fleet.start("fetch", "-o", "r", "--timeout", 5, stderr=subprocess.PIPE)
    drafts = fleet.laptop.home / "r/.clusterctl-fetch"
    eventually(lambda: any(one.stat().st_size > 1e6 for one in drafts.glob(".clusterctl-part-*")))
    fleet[0].sudo("ip link set eth0 down")
    assert b"files/large" in fetching.communicate(timeout=90)[1] and fetching.returncode == 1
    assert contents(fleet.laptop.home / "r") == {}


def test_older_weights_never_replace_newer_ones_nor_pass_for_the_newest(make_fleet):
    fleet = make_fleet(2)
    job = fleet.run("train", *ENDLESS, "--detach").out.strip()
    fleet.await_step(2)
    first = fleet.run("stop", "--json", "--grace", 60).json["step"]
    fleet.run("resume", "--procs", 1, "--detach")
    fleet.await_step(first + 3)
    fleet.run("stop", "--grace", 60)
    fleet.run("fetch", "-o", "r")
    newer = (fleet.laptop.home / "r/last.safetensors").read_bytes()

    fleet[0].power_off()
    quick = ("--timeout", 2)
    assert (
        "last.safetensors"
        in fleet.run("fetch", job, "-o", "r", "--json", *quick, expect=1).json["missing"]
    )
    assert (fleet.laptop.home / "r/last.safetensors").read_bytes() == newer
    refusal = fleet.run("resume", "--procs", 1, *quick, expect=1).err
    assert "attempt 1 ran on node01" in refusal and f"step {first}" in refusal
