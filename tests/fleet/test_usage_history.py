"""What `status` says of a job's GPUs, and its page."""

import re

from tests.support.attempts import await_attempt
from tests.support.fleet import ENDLESS
from tests.support.gpus import report_of
from tests.support.waiting import eventually


def test_gpu_hours_mean_use_and_idle_gpus_cover_every_attempt(make_fleet):
    fleet = make_fleet(1)
    report = report_of(3)
    fleet[0].replay_gpus(report)
    uuids = re.findall("<uuid>(.*?)</uuid>", report)
    # The third is not the job's.
    rows = [f"{uuids[i]}, {i}, {use}, 2048\n" for i, use in enumerate((90, 0, 100))]
    fleet[0].write("gpu-use.csv", "".join(rows))
    script = "until [ -e ~/fail-$CLUSTERCTL_ATTEMPT ]; do sleep 0.2; done; kill -9 $$"
    fleet.launch(script, "--gpus", 2, "--max-restarts", 1, "--name", "a-b", "--detach")
    eventually(lambda: fleet.status()["gpu_use"]["idle"], 90)
    text = fleet.run("status").out
    assert "GPU-hours, 45% in use on average" in text
    assert "GPU 1 of node01: held, but under 5% in use for the last" in text

    fleet[0].write("gpu-use.csv", "".join(rows).replace(", 0, 2048", ", 90, 2048"))
    fleet[0].write("fail-0", "")
    await_attempt(fleet, 1)
    eventually(lambda: fleet.status()["gpu_use"]["mean_percent"] > 50, 60)
    eventually(lambda: list(fleet[0].home.glob(".clusterctl/jobs/*/attempt-1/*/usage.json")), 60)
    status = fleet.run("stop", "--json").json
    ran = sum(attempt["ran"] for attempt in status["attempts"])
    assert abs(status["gpu_use"]["hours"] * 3600 - 2 * ran) < 0.01
    assert status["gpu_use"]["mean_percent"] < 80 and not status["gpu_use"]["idle"]

    fleet.run("status", "--html", "job.html")
    page = (fleet.laptop.home / "job.html").read_text()
    assert (page.count("<svg"), page.count("<polyline")) == (6, 12)
    assert "GPU use, %" in page and "2.0 GiB" in page


def test_the_page_has_the_trainers_loss_and_says_whose_samples_it_lacks(make_fleet):
    fleet = make_fleet(2)
    fleet.run("train", *ENDLESS, "--detach")
    fleet.await_step(5)
    result = fleet.run("status", "--html", "job.html", "-w", "node01", expect=1)
    assert "lacks the samples of node02" in result.err
    page = (fleet.laptop.home / "job.html").read_text()
    points = re.search(r'>Loss<.*?<polyline points="(.*?)"', page)[1]
    assert len(points.split()) >= 5
