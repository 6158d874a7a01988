"""Jobs on hosts that end: at a stated time, or at spot's notice."""

import json
import re

from tests.support.aws import NOTHING, Aws
from tests.support.fleet import TINY, findings, said_by_rank
from tests.support.images import write_colours
from tests.support.job_files import IN_JOB_FOLDER, await_state, contents, start
from tests.support.rented import give_notice, pretend_spot, serve_metadata, set_end
from tests.support.waiting import eventually

LEAD = 600
SAVES_AT_SIGTERM = (
    IN_JOB_FOLDER + "cat step$RANK 2>/dev/null && exit;"
    "trap 'sleep 1; echo saved >step$RANK; exit' TERM; touch ~/armed; sleep 3000 & wait"
)


def await_armed(*hosts):
    eventually(lambda: all((host.home / "armed").exists() for host in hosts))


def test_training_on_spot_saves_at_the_notice_and_goes_on_from_that_step_on_a_new_fleet(
    make_fleet, tmp_path
):
    fleet = make_fleet(2)
    aws = Aws(fleet, scripted=True)
    folder = write_colours(tmp_path / "colours")
    aws.put(
        {f"set/{path.relative_to(folder)}": path.read_bytes() for path in folder.rglob("*.png")}
    )

    def rent():
        for host in fleet.hosts:
            aws.give_cli(host)
            pretend_spot(host)
        aws.rent_out_hosts()
        terms = ("--type=c5.large", "--count=2", "--spot", "--ttl=8h", "--ssh-from=192.0.2.7")
        fleet.run("ec2", "up", "lab", *terms, "-l", "tester", "--yes")

    rent()
    train = ("train", *TINY[1:5], "--data=s3://lab/set", "--epochs=100000", "--batch-size=2")
    train += ("--display-every=1", "--lr=0.001", "--detach")
    job = fleet.run(*train, "--output=s3://lab/jobs").out.strip()
    fleet.await_step(3)
    give_notice(fleet[1])
    await_state(fleet, "failed")
    status = fleet.status()
    assert status["cause"]["host"] == fleet[1].address
    assert "EC2 is reclaiming this spot instance at 2030-01-02" in status["cause"]["message"]

    for host in fleet.hosts:
        host.power_off()
    fleet.remove_hosts()
    fleet.run("ec2", "down", "lab", "--yes", "--discard", "--timeout=1")
    assert aws.resources() == NOTHING
    fleet.add_hosts(2)
    rent()
    resumed = fleet.run("resume", job, "--output=s3://lab/jobs", "--detach")
    saved = int(re.search(r"step (\d+)", resumed.err)[1])
    assert saved >= status["step"] >= 3
    fleet.await_step(saved + 1)
    metrics = next(
        fleet.folder.glob("node*/home/.clusterctl/jobs/*/attempt-1/host-0.*/metrics.jsonl")
    )
    steps = [json.loads(line).get("step") for line in metrics.read_text().splitlines()]
    assert saved + 1 in steps and saved - 1 not in steps


def test_a_spare_takes_the_place_of_a_host_that_has_its_notice(make_fleet):
    fleet = make_fleet(3)
    pretend_spot(fleet[1])
    flags = ("--procs=2", "--max-restarts=1", "--ignore=job.fleet_ends")
    start(fleet, SAVES_AT_SIGTERM, *flags)
    await_armed(fleet[0], fleet[1])
    give_notice(fleet[1])
    status = fleet.run("wait", "--json").json
    assert [host["name"] for host in status["hosts"]] == ["node01", "node03"]
    assert said_by_rank(fleet.run("tail").out) == {0: ["saved"], 1: ["saved"]}


def test_a_job_is_stopped_before_its_hosts_end_and_its_last_save_is_delivered(make_fleet):
    fleet = make_fleet(2)
    for host in fleet.hosts:
        set_end(host, 7200)
    child = fleet.start("launch", "--output=out", "--", "sh", "-c", SAVES_AT_SIGTERM)
    await_armed(*fleet.hosts)
    for host in fleet.hosts:
        set_end(host, LEAD)
    assert child.wait(60) == 1
    status = fleet.status()
    assert "end time at" in status["cause"]["message"] and "resume" in status["cause"]["fix"]
    delivered = contents(fleet.laptop.home / "out" / status["job"])
    assert delivered == {"files/step0": "saved", "files/step1": "saved"}
    assert "end time within 10 minutes" in fleet.run("resume", expect=1).err
    fleet.assert_nothing_left()


def test_a_job_whose_results_would_go_with_its_hosts_is_refused(make_fleet):
    fleet = make_fleet(2)
    set_end(fleet[1], 7230)
    refused = fleet.launch("true", expect=2).err
    assert "the end time of node02 is in 2 h 0 min" in refused and "--output" in refused
    assert "leave --detach out" in fleet.launch("true", "--output=out", "--detach", expect=2).err
    assert not fleet.run("ps", "--json").json["jobs"]
    fleet.launch("true", "--procs=1")
    fleet.plan()
    job = fleet.launch("exit 1", "--procs=1", "--json", expect=1).json["job"]
    fleet.run("resume", job, "--procs=2", expect=2)
    fleet.run("resume", job, "--procs=2", "--ignore=job.fleet_ends", "--", "true")

    fleet[1].sudo("echo tomorrow >/etc/clusterctl/ends")
    assert (
        "does not hold a time" in findings(fleet.check()["node02"])["host.end_unknown"]["message"]
    )


def test_only_a_host_on_ec2_is_asked_for_its_metadata(make_fleet):
    fleet = make_fleet(3)
    serve_metadata(fleet[0])
    for host in fleet.hosts[1:]:
        pretend_spot(host)
    fleet[2].sh("echo export AWS_EC2_METADATA_DISABLED=True >>.bashrc")
    assert "EC2 may reclaim node02 at" in fleet.launch("true", "--ignore=job.fleet_ends").err
    assert [(host.state / "metadata.log").exists() for host in fleet.hosts] == [False, True, False]
