"""Commands that change things act on the job that was meant, whatever the hosts' speeds and clocks."""

import json
import time

from tests.support.clocks import wrong_clock
from tests.support.job_files import FOREVER, IN_JOB_FOLDER, contents, finish, folder_of, start


def states(fleet):
    return {job["job"]: job["state"] for job in fleet.run("ps", "--json").json["jobs"]}


def test_stop_and_fetch_wait_for_a_slow_or_lossy_host(make_fleet):
    fleet = make_fleet(2)
    both = finish(fleet, f"{IN_JOB_FOLDER} echo $RANK >$RANK", "--no-sync", "*")
    older, newer = (start(fleet, FOREVER, "-w", host.name) for host in fleet.hosts)
    fleet[1].write(".bashrc", "sleep 3\n")
    fleet.run("stop")
    fleet[1].firewall("numgen inc mod 7 0 drop")
    fleet.run("fetch", both, "-o", "r", "--timeout", 120)
    fleet[1].open_firewall()
    assert states(fleet) == {both: "succeeded", older: "running", newer: "stopped"}
    assert contents(fleet.laptop.home / "r") == {"files/0": "0", "files/1": "1"}


def test_with_a_silent_host_only_an_id_or_a_running_jobs_name_will_do(make_fleet):
    fleet = make_fleet(2)
    job = start(fleet, FOREVER, "-w", "node01", "--name", "exp")
    fleet[1].stop_sshd()
    assert job in fleet.run("stop", expect=1).err
    assert states(fleet) == {job: "running"}
    fleet.run("stop", "exp")
    for command in (("resume",), ("resume", "exp"), ("clean", "exp")):
        assert "node02, which did not answer" in fleet.run(*command, expect=1).err
    fleet.run("resume", job, "--detach")


def test_the_name_of_a_running_job_is_refused(make_fleet):
    fleet = make_fleet(2)
    ended = finish(fleet, "false", "--name", "exp", "-w", "node02", expect=1)
    running = start(fleet, FOREVER, "--name", "exp", "-w", "node01")
    assert running in fleet.launch("true", "--name", "exp", expect=2).err
    assert running in fleet.run("resume", ended, expect=2).err
    assert fleet.run("stop", "exp", "--json").json["job"] == running


def test_wrong_clocks_make_no_job_older(make_fleet):
    fleet = make_fleet(2)
    fleet[1].write(
        ".bashrc", "".join(f"export {name}={value}\n" for name, value in wrong_clock("-8d").items())
    )
    older = start(fleet, FOREVER, "-w", "node01")
    newer = fleet.launch(
        FOREVER, "--detach", "-w", "node02", "--ignore", "host.clock", env=wrong_clock("-10m")
    ).out.strip()
    assert newer < older
    assert fleet.run("stop", "--json").json["job"] == newer
    assert fleet.run("clean", "--json").json["removed"] == []


def test_a_job_that_was_lost_with_its_hosts_is_aged_from_its_end(make_fleet):
    fleet = make_fleet(1)
    job = start(fleet, FOREVER)
    time.sleep(16)
    fleet[0].kill("clusterctl-agent")
    assert fleet.run("clean", "--older-than", 14 / 86400, "--json").json["removed"] == []
    assert fleet.run("clean", "--older-than", 0, "--json").json["removed"] == [job]


def test_clean_removes_read_only_folders(make_fleet):
    fleet = make_fleet(1)
    job = finish(fleet, f"{IN_JOB_FOLDER} mkdir -p a/b; touch a/b/c; chmod -R a-w a")
    fleet.run("clean", job, "--yes")
    assert not folder_of(fleet[0], job).exists()


def test_clean_leaves_the_data_of_spares_and_of_jobs_with_damaged_records(make_fleet):
    fleet = make_fleet(3)
    fleet.laptop.write("data/x", "x")
    job = start(fleet, FOREVER, "--channel", "train=data", "--procs", 2, "--max-restarts", 1)
    [record] = folder_of(fleet[1], job).glob("attempt-0/*/record.json")
    record.write_text(json.dumps({"format": 99}))
    for host in fleet.hosts:
        host.sh("touch -d '2 hours ago' .clusterctl/data/*")
    fleet.run("clean")
    assert all(list(host.home.glob(".clusterctl/data/*/x")) for host in fleet.hosts)
