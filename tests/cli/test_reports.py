"""report, and the reading of sweep files."""

import csv
import html.parser
import io
import json
import shutil

import pytest

from tests.support.archives import archive, benchmark_logs
from tests.support.paths import ROOT

HOSTILE = '=cmd|"<script>alert(1)<,&\x1b[2J'
SWEEP = "hostfile: hosts\nflags:\n  synthetic: yes\n"


def write_archive(tmp_path, job, files):
    (tmp_path / f"jobs/{job}/output").mkdir(parents=True)
    (tmp_path / f"jobs/{job}/output/model.tar.gz").write_bytes(archive(files))


def cells(done):
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)["cells"]


def test_an_archive_of_the_older_format_is_reported(run, tmp_path):
    write_archive(tmp_path, "tf-1", benchmark_logs())
    (cell,) = cells(run("report", "jobs", "--price", "18", "--json"))
    wanted = {
        "name": "tf-1", "model": "resnet", "dataset": "ImageNet-synthetic", "hosts": 2, "gpus": 16,
        "gpu": "Tesla V100-SXM2-16GB", "cpu": "Xeon E5-2686 v4", "date": "2019-03-04T05:06:07Z",
        "images_per_second": 5000, "spread": 0.1, "cost_per_million_images": 2,
        "versions": {"tensorflow": "1.12.0"},
    }  # fmt: skip
    assert {name: cell[name] for name in wanted} == wanted
    assert cell["parameters"]["batch_size"] == "256" and cell["parameters"]["dtype"] == "fp16"
    table = run("report", "jobs/tf-1/output/model.tar.gz").stdout.splitlines()
    assert table[1].split() == ["tf-1", "2", "16", "5000.0", "10.0%", "1"]


def test_no_archive_writes_or_reads_a_file(run, tmp_path):
    (tmp_path / "private").write_text(json.dumps({"model_name": "leaked"}))
    escapes = {
        "../../../out": "x",
        f"{tmp_path}/absolute": "x",
        "up": ("link", "../../.."),
        "up/through": "x",
    }
    write_archive(tmp_path, "escapes", escapes | benchmark_logs())
    write_archive(tmp_path, "links", {"benchmark_run.log": ("link", f"{tmp_path}/private")})
    write_archive(tmp_path, "bomb", {"benchmark_run.log": " " * 70_000_000})
    write_archive(tmp_path, "deep", {"benchmark_run.log": "[" * 100_000})
    before = sorted(tmp_path.rglob("*"))
    done = run("report", "jobs", "--json")
    assert [cell["name"] for cell in cells(done)] == ["escapes"]
    assert done.stderr.count("skipped") == 3 and "larger than 64" in done.stderr
    assert sorted(tmp_path.rglob("*")) == before


def test_a_name_stays_text_in_every_form(run, tmp_path):
    write_archive(tmp_path, HOSTILE, benchmark_logs(HOSTILE))
    done = run("report", "jobs", "--format", "csv", "--html", "page.html")
    (row,) = csv.DictReader(io.StringIO(done.stdout))
    shown = HOSTILE.removesuffix("\x1b[2J")
    assert row["name"] == row["model"] == "'" + shown and row["images_per_second"] == "5000"
    assert "\x1b" not in run("report", "jobs").stdout

    tags, texts, page = set(), [], html.parser.HTMLParser()
    page.handle_starttag, page.handle_data = lambda tag, _: tags.add(tag), texts.append
    page.feed((tmp_path / "page.html").read_text())
    assert "script" not in tags and "circle" in tags and shown in texts


def test_a_stored_run_opens_and_a_newer_or_damaged_one_is_named(run, tmp_path):
    (tmp_path / "old/runs").mkdir(parents=True)
    shutil.copy(ROOT / "tests/samples/sweep-run-1.json", tmp_path / "old/runs")
    (tmp_path / "old/runs/newer.json").write_text('{"format": 2}')
    (tmp_path / "old/runs/cut.json").write_text('{"format": 1')
    done = run("report", "old", "--json")
    (cell,) = cells(done)
    stored = json.loads((ROOT / "tests/samples/sweep-run-1.json").read_text())
    for field in (
        "name",
        "fleet",
        "varied",
        "hosts",
        "images_per_second",
        "parameters",
        "versions",
        "cpu",
    ):
        assert cell[field] == stored[field]
    assert (
        "newer.json needs a newer clusterctl" in done.stderr
        and "cut.json is damaged" in done.stderr
    )


def test_a_sweep_is_the_product_of_its_lists(run, tmp_path):
    (tmp_path / "s.yaml").write_bytes(
        b"\xef\xbb\xbfhostfile: hosts\r\nrepeats: 2\r\nflags: {setenv: {A: 1}}\r\nvary:\r\n"
        b"  data: [synthetic, s3://lab/pets]\r\n  mpi_options: ['', --mca pml ucx]\r\n"
    )
    runs = json.loads(run("bench", "s.yaml", "--dry-run", "--json").stdout)["runs"]
    assert [one["command"].removeprefix("clusterctl train --setenv=A=1 ") for one in runs] == 2 * [
        "--synthetic",
        "--synthetic '--mpi-options=--mca pml ucx'",
        "--data=s3://lab/pets",
        "--data=s3://lab/pets '--mpi-options=--mca pml ucx'",
    ]
    assert not (tmp_path / "s.results").exists()
    example = run("bench", ROOT / "examples/sweep.yaml", "--dry-run", "--json")
    assert len(json.loads(example.stdout)["runs"]) == 36


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (SWEEP + "repeat: 3\n", "s.yaml:4: a sweep has no 'repeat'"),
        (SWEEP + "  bach-size: 3\n", "s.yaml:4: "),
        (SWEEP + "vary:\n  batch-size: [8, many]\n", "s.yaml:5: --batch-size"),
        (SWEEP + "vary:\n  model: [resnet18, resnet18]\n", "s.yaml:5: resnet18 is given twice"),
        (SWEEP + "vary:\n  synthetic: [yes]\n", "s.yaml:5: synthetic is given twice"),
        (SWEEP + "  name: mine\n", "s.yaml:4: the sweep sets name itself"),
        (SWEEP + "hosts: [1, 2]\n", "hosts has 1 host, and the sweep needs 2"),
        (SWEEP + "hosts: 0\n", "s.yaml:4: hosts: '0' is not a count"),
        (SWEEP + "prices: {hosts: cheap}\n", "s.yaml:4: that is not a price"),
        (SWEEP + "time-limit: 60\n", "s.yaml:4: that is not a length of time"),
        (SWEEP + "speed: images\n", "s.yaml:4: speed: that pattern has no group"),
        (SWEEP + "type: p4d.24xlarge\nhosts: 1\nec2:\n  ttl: soon\n", "s.yaml:7: --ttl"),
        ("flags: {synthetic: yes}\n", "the sweep has no fleet"),
    ],
)
def test_a_bad_sweep_is_refused_before_anything_runs(run, tmp_path, text, message):
    (tmp_path / "s.yaml").write_text(text)
    done = run("bench", "s.yaml", "--yes", env={"PATH": "/nowhere"})
    assert done.returncode == 2 and message in done.stderr
    assert not (tmp_path / "s.results").exists()


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("ec2 up", "no fleet was named"),
        ("ec2 up a* --type t", "is not a valid fleet name"),
        ("ec2 up a --ssh-from home", "not an IPv4 address or range"),
        ("ec2 up a --ttl 8", "is not a time"),
        ("ec2 up a --count 0", "--count"),
        ("ec2 up a --max-price 3", "--spot"),
        ("ec2 up a --spot --reservation cr-1", "excludes"),
        ("ec2 up a --nope", "clusterctl ec2 up --help"),
        ("image build a:1 nowhere", "nowhere is not a folder"),
        ("image push a:1 --registry-user ann", "go together"),
        ("launch --image=--privileged -- true", "is not a valid image name"),
        ("launch --mount /a -- true", "without --image"),
        ("launch --image a --mount /a:b -- true", "is not a mount"),
        ("launch --channel data -- true", "lacks a NAME="),
        ("launch --channel ../a=. -- true", "is not a valid channel name"),
        ("launch --channel a=nowhere -- true", "cannot read"),
        ("launch --channel a=gs://b -- true", "neither a folder nor in S3"),
        ("launch --channel a=. --input-mode FastFile -- true", "is not a mode"),
        ("launch --hyperparameter a=1 -- true", "without --sagemaker"),
        ("report nowhere", "does not exist"),
        ("report . --price free", "is not a price"),
    ],
)
def test_bad_flags_are_refused_before_any_tool_is_called(run, line, message):
    done = run(*line.split(), env={"PATH": "/nowhere"})
    assert done.returncode == 2 and message in done.stderr and "fix:" in done.stderr
