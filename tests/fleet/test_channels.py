"""--channel, --output and --sagemaker, with moto for S3."""

import json
import os
import re
import signal
import tarfile

import numpy as np

from tests.support.aws import Aws, require_cloud_tools
from tests.support.fleet import TINY, WITH_PYTHON, said_by_rank
from tests.support.images import write_colours
from tests.support.paths import CLOUD, ROOT
from tests.support.waiting import eventually

SHOW_TRAIN = 'cd "$CLUSTERCTL_CHANNEL_TRAIN"; grep -r "" . | sort'
ASK_TOOLKIT = """
import json, os, sys
ours = {name: value for name, value in os.environ.items() if name.startswith("SM_")}
from sagemaker_training import environment
toolkit = environment.Environment()
config = {name: json.load(open(f"{toolkit.input_config_dir}/{name}")) for name in os.listdir(toolkit.input_config_dir)}
with open(f"{toolkit.output_data_dir}/{os.environ.get('RANK', toolkit.current_host)}", "w") as out:
    json.dump([[ours, sys.argv[1:]], [toolkit.to_env_vars(), toolkit.to_cmd_args()], config], out)
"""


def members(path):
    with tarfile.open(path) as archive:
        return {one.name: archive.extractfile(one).read() for one in archive if one.isfile()}


def records(count, seed):
    """Each class has a bright band of its own."""
    random = np.random.default_rng(seed)
    table = random.integers(0, 100, (count, 785), dtype="B")
    table[:, 0] = random.integers(0, 10, count)
    for row in table:
        row[1 + 78 * int(row[0]) :][:78] += 150
    return table.tobytes()


def test_the_example_reads_two_channels_in_both_modes_and_leaves_its_model_on_s3(make_fleet):
    fleet = make_fleet(2)
    aws = Aws(fleet)
    for host in fleet.hosts:
        aws.give_cli(host)
    aws.put(
        {
            "train/a": records(400, 1),
            "train/b": records(400, 2),
            "test/a": records(200, 3),
            "train2/x": "not ours",
        }
    )
    script = (
        "--sagemaker",
        "--ignore=job.shared_pipe",
        "--procs-per-host",
        "2",
        "--workdir",
        ROOT / "examples",
        *WITH_PYTHON,
    )
    channels = ("--channel", "train=s3://lab/train", "--channel", "test=s3://lab/test/")
    rest = (
        "--hyperparameter",
        "epochs=3",
        "--output",
        "s3://lab/jobs",
        "--json",
        "--",
        "mnist_channels.py",
    )
    models = []
    for mode in ("Pipe", "File"):
        ran = fleet.run("launch", *script, *channels, "--input-mode", mode, *rest)
        assert [host["ranks"] for host in ran.json["hosts"]] == [2, 2]
        assert float(re.search(r"epoch 3: accuracy ([\d.]+)", ran.err)[1]) > 0.95
        assert any(fleet[0].home.glob(".clusterctl/data/*")) == (mode == "File")
        assert (
            ran.json["output"] == f"s3://lab/jobs/{ran.json['job']}"
            and "sent by the hosts" in ran.err
        )
        models.append(members(aws.download(f"jobs/{ran.json['job']}/output/model.tar.gz")))
    assert list(models[0]) == ["model.pt"] and models[0] == models[1]
    for host in fleet.hosts:
        host.sh("rmdir /tmp/torchinductor_*")  # PyTorch's own.
    fleet.assert_nothing_left()


def test_variables_and_arguments_equal_those_of_the_sagemaker_toolkit(make_fleet):
    fleet = make_fleet(2)
    require_cloud_tools()
    fleet.laptop.write("data/a", "a")
    fleet.laptop.write("code/ask.py", ASK_TOOLKIT)
    typed = {
        "epochs": "3", "lr": "1e-3", "tiny": "0.00001", "whole": "2.0", "n": "-1", "zip": "007",
        "amp": "true", "Loud": "True", "nothing": "null", "empty": "", "quoted": '"12"',
        "name": "it's é $HOME", "batch-size": "8", "sagemaker_own": '{"a": 1}',
        "layers": '[1, "it\'s", true, null, {"k": "a\\\\b\\n"}]', "mix": '{"b": [1.5], "a": false, "c": "x"}',
    }  # fmt: skip
    flags = [f"--hyperparameter={name}={value}" for name, value in typed.items()]
    flags += [
        "--channel=train=data",
        "--channel=val-2=data",
        "--input-mode=val-2=Pipe",
        "--output=out",
        "--ignore=job.shared_pipe",
    ]
    mpi = ("--mpi", "--mpi-options", "-x A=b", "--procs-per-host=2", *WITH_PYTHON)
    for more, ranks in (((), 2), (mpi, 4)):
        program = ("--workdir=code", "--json", "--", CLOUD / "bin/python", "ask.py")
        job = fleet.run("launch", "--sagemaker", *flags, *more, *program).json["job"]
        answers = members(fleet.laptop.home / f"out/{job}/output/output.tar.gz")
        assert len(answers) == ranks
        for answer in answers.values():
            ours, toolkits, config = json.loads(answer)
            assert json.loads(ours[0]["SM_TRAINING_ENV"]) == json.loads(
                toolkits[0]["SM_TRAINING_ENV"]
            )
            assert ours == toolkits
            assert config["hyperparameters.json"] | typed == config["hyperparameters.json"]
            assert config["resourceconfig.json"]["hosts"] == [host.address for host in fleet.hosts]
            assert config["inputdataconfig.json"]["val-2"]["TrainingInputMode"] == "Pipe"
    assert (
        json.loads(ours[0]["SM_FRAMEWORK_PARAMS"])["sagemaker_mpi_num_of_processes_per_host"] == 2
    )


def test_s3_data_is_cached_follows_changes_and_reaches_hosts_without_credentials(make_fleet):
    fleet = make_fleet(3)
    aws = Aws(fleet)
    aws.give_cli(fleet[0])
    aws.give_cli(fleet[1], credentials=False)
    fleet[2].install("aws", "exit 127")
    aws.put({"train/a b": "1", "train/deep/c": "2", "train/gone": "3"})
    channel = ("--channel", "train=s3://lab/train")
    first = fleet.launch(SHOW_TRAIN, *channel)
    assert "from S3 to node01" in first.err and re.search(
        "locate credentials.* to node02", first.err
    )
    assert list(said_by_rank(first.out).values()) == 3 * [["./a b:1", "./deep/c:2", "./gone:3"]]
    assert "cached on node[01-03]" in fleet.launch("true", *channel).err

    aws.put({"train/a b": "9"})
    aws.cli("s3", "rm", "s3://lab/train/gone")
    changed = fleet.launch(SHOW_TRAIN, *channel)
    assert list(said_by_rank(changed.out).values()) == 3 * [["./a b:9", "./deep/c:2"]]
    assert fleet[0].sh("cat .clusterctl/data/*/a*") in ("19", "91")

    for host in fleet.hosts:
        host.sh("touch -d '2 hours ago' .clusterctl/data/*.sealed")
    for job in fleet.run("ps", "--json").json["jobs"][1:]:
        fleet.run("clean", job["job"])
    assert [host.sh("cat .clusterctl/data/*/a*") for host in fleet.hosts] == 3 * ["9"]
    missing = fleet.launch("true", "--channel", "train=s3://lab/trai", expect=2)
    assert "s3://lab/trai holds no file" in missing.err


def test_pipes_may_be_closed_early_and_a_broken_stream_fails_the_job(make_fleet):
    fleet = make_fleet(1)
    aws = Aws(fleet)
    aws.give_cli(fleet[0])
    fleet.laptop.write("data/1", b"x" * 3_000_000)
    fleet.laptop.write("data/2", b"end")
    script = "pipe=$CLUSTERCTL_CHANNEL_BIG; head -c 2 ${pipe}_0; echo; wc -c <${pipe}_1; tail -c 3 ${pipe}_2"
    piped = ("--channel", "big=data", "--input-mode", "Pipe")
    assert said_by_rank(fleet.launch(script, *piped).out) == {0: ["xx", "3000003", "end"]}

    aws.put({})
    uploaded = (*piped, "--upload-to", "s3://lab/kept")
    first = fleet.launch("wc -c <${CLUSTERCTL_CHANNEL_BIG}_0", *uploaded)
    assert "uploading" in first.err and said_by_rank(first.out) == {0: ["3000003"]}
    (key,) = (key for key in aws.stored() if key.endswith("/2"))
    script = f"pipe=$CLUSTERCTL_CHANNEL_BIG; head -c 1 ${{pipe}}_0; aws s3 rm s3://lab/{key}; cat ${{pipe}}_1 >/dev/null; echo EOF"
    broken = fleet.launch(script, *uploaded, expect=1)
    assert "uploading" not in broken.err and "node01: channel big: " in broken.err
    assert "| EOF" not in broken.out
    fleet.assert_nothing_left()


def test_hosts_sync_checkpoints_and_merge_their_results_with_the_laptop_gone(make_fleet):
    fleet = make_fleet(2)
    aws = Aws(fleet)
    for host in fleet.hosts:
        aws.give_cli(host, credentials=False)
    aws.put({})
    script = """cd $CLUSTERCTL_MODEL_FOLDER; echo $RANK >same; echo $RANK >./-own$RANK
        echo $RANK >$CLUSTERCTL_CHECKPOINT_FOLDER/early$RANK
        until [ -e ~/go ]; do sleep 0.1; done; echo $RANK >$CLUSTERCTL_CHECKPOINT_FOLDER/late$RANK"""
    keys = {"AWS_ACCESS_KEY_ID": "testing", "AWS_SECRET_ACCESS_KEY": "very-secret"}
    secrets = [f"--setenv={name}" for name in keys]
    assert "NoSuchBucket" in fleet.launch("true", "--output", "s3://none/x", expect=2).err
    job = fleet.launch(
        script, "--output", "s3://lab/jobs", "--detach", *secrets, env=keys
    ).out.strip()
    eventually(lambda: len(aws.stored(f"jobs/{job}/checkpoints/early")) == 2, 90, "checkpoints")
    assert not any(host.processes("very-secret") for host in fleet.hosts)
    for host in fleet.hosts:
        host.write("go", "")
    eventually(lambda: not fleet[0].processes("supervisor"), 90, "the job's end")
    names = [key.removeprefix(f"jobs/{job}/") for key in aws.stored("jobs/")]
    checkpoints = [f"checkpoints/{name}" for name in ("early0", "early1", "late0", "late1")]
    unlike = [name for name in names if name.endswith("/model/same")]
    rest = [name for name in names if name not in unlike and "generations/manifests/" not in name]
    assert len(unlike) == 2
    assert rest == [*checkpoints, "job.json", "output/model.tar.gz", "output/output.tar.gz"]
    model = members(aws.download(f"jobs/{job}/output/model.tar.gz"))
    assert model == {"same": b"0\n", "-own0": b"0\n", "-own1": b"1\n"}
    assert fleet.run("clean", job, "--json").json["removed"] == [job]


def test_a_folder_gets_checkpoints_while_wait_runs_and_the_results_of_a_failed_job(make_fleet):
    fleet = make_fleet(2)
    script = """echo $RANK >$SM_MODEL_DIR/$RANK; echo $RANK >$SAGEMAKER_BASE_DIR/checkpoints/$RANK
        until [ -e ~/go ]; do sleep 0.1; done; echo 'too few\nrows' >$SM_OUTPUT_DIR/failure; exit 3"""
    started = fleet.launch(script, "--sagemaker", "--procs=2", "--output", "out", "--detach")
    assert "get its output: clusterctl wait" in started.err
    place = fleet.laptop.home / "out" / started.out.strip()
    waiting = fleet.start("wait")
    eventually(lambda: all((place / f"checkpoints/{rank}").exists() for rank in (0, 1)), 60)
    fleet[1].write("go", "")
    assert waiting.wait(60) == 1
    assert fleet.status()["cause"]["message"].endswith("status 3: too few rows")
    assert members(place / "output/model.tar.gz") == {"0": b"0\n", "1": b"1\n"}

    lost = fleet.launch(
        "echo >$CLUSTERCTL_MODEL_FOLDER/$RANK; sleep 100", "--output", "out", "--detach"
    )
    eventually(lambda: all(host.processes("sleep 100") for host in fleet.hosts))
    fleet[1].kill(" runner ", signal.SIGKILL)
    assert "it lacks the files of node02" in fleet.run("wait", expect=1).err
    assert list(members(fleet.laptop.home / f"out/{lost.out.strip()}/output/model.tar.gz")) == ["0"]
    fleet.assert_nothing_left()


def test_a_hosts_link_sends_no_file_of_the_laptop_to_s3(make_fleet):
    fleet = make_fleet(1)
    aws = Aws(fleet)
    fleet[0].install("aws", "exit 127")
    aws.put({"any": ""})
    fleet.laptop.write("private", "only here")
    script = "cd $CLUSTERCTL_CHECKPOINT_FOLDER; echo >own; ln -s ~/private link"
    job = fleet.launch(script, "--output", "s3://lab/jobs", "--json").json["job"]
    assert aws.stored(f"jobs/{job}/checkpoints") == [f"jobs/{job}/checkpoints/own"]


def test_the_trainer_reads_s3_and_writes_to_it_through_the_laptop(make_fleet, tmp_path):
    fleet = make_fleet(2)
    aws = Aws(fleet)
    for host in fleet.hosts:
        aws.give_cli(host, credentials=False)
    folder = write_colours(tmp_path / "colours")
    aws.put(
        {
            f"colours/{os.path.relpath(path, folder)}": path.read_bytes()
            for path in folder.rglob("*.png")
        }
    )
    small = (*TINY[1:5], "--epochs", "1", "--batch-size", "4")
    job = fleet.run(
        "train", *small, "--data", "s3://lab/colours", "--output", "s3://lab/jobs", "--json"
    ).json["job"]
    model = members(aws.download(f"jobs/{job}/output/model.tar.gz"))
    assert model["classes.txt"] == b"blue\ngreen\nred\n"
    fleet.run("fetch", "-o", "fetched")
    assert (
        model["last.safetensors"] == (fleet.laptop.home / "fetched/last.safetensors").read_bytes()
    )
    assert any(
        key.endswith("/weights.safetensors") for key in aws.stored(f"jobs/{job}/checkpoints")
    )
