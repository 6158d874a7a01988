"""train --data, --weights, --timeline and fetch."""

import hashlib
import json
import re
import shutil

import pytest
import torch
import torchvision
from safetensors.torch import load_file, save

from examples import fashion_mnist
from tests.support.fleet import RESNET
from tests.support.images import write_colours
from tests.support.paths import PREFIX
from tests.support.scoring import plain_images, score
from tests.support.waiting import eventually

SHORT = ("--data", "data", "--image-size", 32, "--steps", 2)


def give_data(fleet):
    for host in fleet.hosts:
        write_colours(host.home / "data")


def test_the_plan_names_images_in_other_formats_and_refuses_too_many(make_fleet):
    fleet = make_fleet(1)
    give_data(fleet)
    images = sorted((fleet[0].home / "data/train").glob("*/*"))
    images[0].rename(images[0].with_suffix(".bmp"))  # Its content decides.
    images[1].with_suffix(".tiff").write_bytes(b"II*\0")
    assert f"1 of the {len(images) + 1} images" in fleet.run("train", *SHORT, "--dry-run").out
    for image in images:
        image.with_suffix(".tif").write_bytes(b"II*\0")
    assert "neither JPEG nor PNG" in fleet.run("train", *SHORT, expect=1).err
    assert not fleet.run("ps", "--json").json["jobs"]


def test_fashion_mnist_is_learnt_on_two_hosts_and_scores_the_same_in_torchvision(make_fleet):
    if not fashion_mnist.SOURCE.is_dir():
        pytest.skip("dataset-fashion-mnist is not installed")
    fleet = make_fleet(2, shared_home=True)
    data = fleet[0].home / "fashion"
    fashion_mnist.write_folders(data, train_each=100, test_each=50)
    trained = fleet.run(
        "train",
        "--data",
        "~/fashion",
        "--model",
        "resnet18",
        "--epochs",
        3,
        "--batch-size",
        16,
        "--json",
    )
    assert "1000 images of 10 classes, 500 to validate" in trained.err
    assert trained.json["top1"] > 0.4 and trained.json["top5"] > 0.8  # Chance is 0.1 and 0.5.

    assert re.search(r"out/best.safetensors +step \d+, top-1", fleet.run("fetch", "-o", "out").out)
    out, images = fleet.laptop.home / "out", plain_images(data / "val", 28)
    assert (out / "classes.txt").read_text().splitlines() == images.classes
    metrics = [json.loads(line) for line in (out / "metrics.jsonl").read_text().splitlines()]
    top1s = [line["top1"] for line in metrics if line["validation_images"]]
    assert len(top1s) == 3
    assert score(out / "last.safetensors", images)[0] == pytest.approx(top1s[-1])
    assert score(out / "best.safetensors", images)[0] == pytest.approx(max(top1s))
    assert re.match(
        r"\d{4}-\d\d-\d\dT[\d:.]+Z training resnet18",
        (out / "logs/attempt-0/rank-1.log").read_text(),
    )
    fleet.assert_nothing_left()


def test_hosts_whose_data_differs_are_named_with_the_file_before_launch(make_fleet):
    fleet = make_fleet(8)
    give_data(fleet)
    data = [host.home / "data" for host in fleet.hosts]
    (data[0] / "train/green/05.png").unlink()
    (data[2] / "val/red/01.png").write_bytes(b"cut")
    changed = data[3] / "train/red/02.png"
    changed.write_bytes(changed.read_bytes()[::-1])
    shutil.copytree(data[4] / "train/red", data[4] / "train/pink")
    shutil.rmtree(data[5])
    (data[6] / "train/red/.DS_Store").write_text("no difference")
    error = fleet.run("train", *SHORT, expect=1).err

    for words in [
        "node01: its copy of data differs from node02's: it lacks train/green/05.png; it has 32 images against 33",
        "node03: its copy of data differs from node02's: val/red/01.png has another size",
        "node04: its copy of data differs from node02's: train/red/02.png has other content",
        "node05: its copy of data differs from node02's: it also has train/pink",
        "node06: cannot read /home/tester/data: No such file",
        "-x 'node[01,03-06]'",
    ]:
        assert words in error
    assert fleet.run("ps", "--json").json["jobs"] == []


def test_only_the_first_hosts_rank_lists_the_data(make_fleet):
    fleet = make_fleet(2)
    give_data(fleet)
    # Once the check is over, the second host's files can still be opened but not listed.
    script = f'[ $(hostname) = node01 ] || chmod 111 data/*/*; exec {fleet.trainer} "$@"'
    fleet[1].sudo("chown -R tester data")
    assert (
        "top-1"
        in fleet.run("train", *SHORT, "--model", "resnet18", *fleet.use_program(script)[1:]).out
    )


def start_hub(fleet, content, tag):
    """A stand-in for the Hub on the laptop's loopback. Its one model needs a well-kept token."""
    fleet.laptop.write("model", content)
    server = f"""
import http.server, os
class Hub(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        known = self.path == "/me/net/resolve/main/model.safetensors"
        on_disk = os.system("grep -rqs hf_secret .cache") == 0
        allowed = self.headers["Authorization"] == "Bearer hf_secret" and not on_disk
        self.send_response(200 if self.path == "/store" else 302 if known and allowed else 401)
        self.send_header("Location", "/store")
        self.send_header("X-Linked-Etag", '"{tag}"')
        self.end_headers()
        if self.path == "/store":
            self.wfile.write(open("model", "rb").read())
server = http.server.HTTPServer(("127.0.0.1", 8000), Hub)
open("listening", "w")
server.serve_forever()
"""
    hub = fleet.laptop.start(PREFIX / "bin/python", "-c", server)
    eventually((fleet.laptop.home / "listening").exists)
    fleet.environment |= {"HF_ENDPOINT": "http://127.0.0.1:8000", "HF_TOKEN": "hf_secret"}
    return hub


def test_weights_from_the_hub_are_checked_fetched_once_and_sent_to_one_host(make_fleet):
    if not shutil.which("curl"):
        pytest.skip("curl is not installed")
    fleet = make_fleet(2)
    give_data(fleet)
    original = torchvision.models.squeezenet1_0().state_dict()
    content = save(original)
    hub = start_hub(fleet, content[:-1] + b"!", hashlib.sha256(content).hexdigest())
    tune = ("train", *SHORT, "--feature-extract", "--weights")

    assert "HTTP 401" in fleet.run(*tune, "hf:me/other", expect=2).err
    assert "SHA-256 is wrong" in fleet.run(*tune, "hf:me/net", expect=1).err
    fleet.laptop.write("model", content)
    first = fleet.run(*tune, "hf:me/net")
    assert "downloading" in first.err and "the head of squeezenet1_0" in first.out
    assert "hf_secret" not in first.err + first.out
    hub.kill()
    assert "downloading" not in fleet.run(*tune, "hf:me/net").err
    assert (
        "is a squeezenet1_0" in fleet.run(*tune, "hf:me/net", "--model", "resnet18", expect=2).err
    )

    assert [len(list(host.home.glob(".clusterctl/weights/*"))) for host in fleet.hosts] == [1, 0]
    job = fleet.run("fetch", "--json").json["folder"]
    tuned = load_file(fleet.laptop.home / job / "last.safetensors")
    assert tuned["features.0.weight"].equal(original["features.0.weight"])


def test_weights_from_a_file_here_or_on_the_first_host(make_fleet):
    fleet = make_fleet(2)
    give_data(fleet)
    content = save(torchvision.models.resnet18().state_dict())
    fleet.laptop.write("here.safetensors", content)
    fleet[0].write("there.safetensors", content)

    assert "training resnet18" in fleet.run("train", *SHORT, "--weights", "here.safetensors").out
    there = fleet.run("train", *SHORT, "--weights", "there.safetensors", "--model", "resnet18")
    assert "with a new head" in there.out
    assert "node01 cannot read" in fleet.run("train", *SHORT, "--weights", "nowhere", expect=2).err


def spans_by_rank_and_track(trace):
    events = json.loads(trace.read_text())["traceEvents"]
    names = {(one["name"], one["tid"]): one["args"]["name"] for one in events if one["ph"] == "M"}
    spans = {}
    for one in events:
        if one["ph"] == "X":
            key = names["process_name", one["pid"]], names["thread_name", one["tid"]]
            spans.setdefault(key, []).append((one["ts"], one["ts"] + one["dur"], one["name"]))
    return spans


def test_hierarchical_all_reduce_on_two_hosts_of_two_ranks_and_its_timeline(make_fleet):
    fleet = make_fleet(2)
    job = ("train", "--procs", 4, *RESNET, "--steps", 2, "--timeline", "--fusion-threshold", 8)
    for name, flags in {"flat": [], "by host": ["--hierarchical-allreduce"]}.items():
        fleet.run(*job, *flags, "--save-weights", "rank {rank}")
        fleet.run("fetch", "-o", name)
    flat, by_host = (fleet.laptop.home / name for name in ("flat", "by host"))

    weights = load_file(by_host / "last.safetensors")
    torch.testing.assert_close(weights, load_file(flat / "last.safetensors"), rtol=1e-3, atol=1e-5)
    for rank in range(4):
        torch.testing.assert_close(
            load_file(fleet[rank // 2].home / f"rank {rank}"), weights, rtol=0, atol=0
        )

    assert ("rank 0", "all-reduce phases") not in spans_by_rank_and_track(flat / "timeline.json")
    spans = spans_by_rank_and_track(by_host / "timeline.json")
    for track in spans.values():  # A viewer drops spans that overlap on one track.
        assert all(a[0] <= a[1] <= b[0] for a, b in zip(track, track[1:], strict=False))
    for rank in range(4):
        steps, compute, buckets, phases = (
            [name for *_, name in spans[f"rank {rank}", track]]
            for track in ("steps", "compute", "all-reduce", "all-reduce phases")
        )
        assert steps == ["step 1", "step 2"]
        assert compute == ["data", "forward", "backward", "wait", "update"] * 2
        kibibytes = sum(int(re.fullmatch(r"bucket \d+: (\d+) KiB", name)[1]) for name in buckets)
        assert len(buckets) > 8 and kibibytes * 1024 == pytest.approx(2 * 4 * 11_181_642, rel=1e-3)
        between = ["all-reduce between hosts"] if rank % 2 == 0 else []
        assert phases == ["reduce inside the host", *between, "broadcast inside the host"] * len(
            buckets
        )


def test_a_loss_that_is_not_finite_is_the_jobs_cause(make_fleet):
    fleet = make_fleet(2)
    explosive = ("--lr", 1000, "--weight-decay", 1, "--steps", 200, "--json")
    cause = fleet.run("train", *RESNET, *explosive, expect=1).json["cause"]
    assert "the loss is no longer finite" in cause["message"] and "--lr" in cause["fix"]
    assert "has any weights" in fleet.run("fetch").err
