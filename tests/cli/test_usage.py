"""Bad input is refused before any host is contacted. These tests need no root."""

import json
import os
import pty
import re
import subprocess

import pytest

from tests.support.paths import BIN, PREFIX, ROOT


@pytest.mark.parametrize(
    "arguments, words",
    [
        ("", "no command"),
        ("chekc", "chekc"),
        ("check absent", "cannot read the hostfile absent"),
        ("check .", "directory"),
        ("check /dev/zero", "limit of 4 MiB"),
        ("check -w node[1-", "brackets"),
        ("check -x other", "not one of the hosts"),
        ("check --timeout 0", "--timeout"),
        ("check --timeout nan", "--timeout"),
        ("check --transport pigeon", "pigeon"),
        ("check -i absent.pem", "absent.pem"),
        ("check --env conda:", "needs a name"),
        ("check --ignore gpu.persistance", "gpu.persistence"),
        ("check --ignore ssh.refused", "with -x"),
        ("check --expect gpu=8", "did you mean gpus?"),
        ("check --expect gpus", "not a comparison"),
        ("check --check-script absent", "cannot read absent"),
        ("check --format xml", "junit"),
        ("check --only tcp", "--deep"),
        ("check --since hosts", "not a saved check"),
        ("check --save absent/file", "cannot write"),
        ("check --healthy-hostfile hosts", "lose the other hosts"),
        ("top --interval 0", "1 or more"),
        ("train", "--synthetic"),
        ("train --synthetic --gpus 0", "number of ranks"),
        ("train --synthetic --gpus many", "--gpus"),
        ("train --synthetic --gpus 1 --procs 1", "excludes"),
        ("train --synthetic --model vgg", "resnet50"),
        ("train --synthetic --batch-size 0", "--batch-size"),
        ("train --synthetic --steps 1 --epochs 1", "contradict"),
        ("train --synthetic --setenv 1x=2", "NAME=VALUE"),
        ("train --synthetic --mpi-options 'open", "quote"),
        ("train --synthetic --data d", "contradict"),
        ("train --data d --classes 5", "contradict"),
        ("train --data d --feature-extract", "without --weights"),
        ("train --data d --batch-size most", "or max"),
        ("train --data d --loss-scale auto", "or dynamic"),
        ("train --data d --recipe fast", "large-batch"),
        ("train --data d --weights hf:resnet18", "hf:timm/"),
        ("train --data d --weights hf:a/../b", "hf:timm/"),
        ("train --data d --weights hosts", "not a safetensors file"),
        ("train --data d --weights .", "is a folder"),
        ("launch", "no program"),
        ("launch python train.py", "put -- before"),
        ("launch --max-restarts -1 -- true", "--max-restarts"),
        ("launch --hang-timeout -5 -- true", "--hang-timeout"),
        ("launch --max-log-size 0 -- true", "--max-log-size"),
        ("launch --gpu-ids first -- true", "--gpu-ids"),
        ("launch --setenv NEVER_SET -- true", "not set here"),
        ("launch --env-file absent -- true", "absent"),
        ("launch --env-file hosts -- true", "hosts:1:"),
        ("launch --signatures hosts -- true", "hosts:1:"),
        ("launch --workdir hosts -- true", "not a folder"),
        ("launch --workdir . -- ./hosts", "not executable"),
        ("launch --workdir . -- python train.py", "train.py is not in"),
        ("launch --mpi-options=-v -- true", "without --mpi"),
        ("clean --older-than -1", "--older-than"),
        ("stop --grace -1", "--grace"),
        ("resume --gpus 0", "number of ranks"),
        ("tail -n some", "number of lines"),
        ("tail --rank first", "--rank"),
        ("status nightly", "no job is called nightly"),
    ],
)
def test_bad_input_exits_2_with_its_cause(run, arguments, words):
    result = run(*arguments.split())
    assert (result.returncode, result.stdout) == (2, "")
    assert words in result.stderr


def test_a_bad_hostfile_line_is_shown_safely_with_file_line_and_fix(run, tmp_path):
    (tmp_path / "hosts").write_text("localhost\n\x1b]0;title\x07\n")
    result = run("check", "--json")
    assert result.returncode == 2
    assert "hosts:2: " in result.stderr and "fix: " in result.stderr and "\x1b" not in result.stderr
    assert json.loads(result.stdout)["error"]["message"].startswith("hosts:2: ")


@pytest.mark.parametrize("env, coloured", [({}, True), ({"NO_COLOR": "1"}, False)])
def test_colour_only_on_a_terminal(run, env, coloured):
    ours, theirs = pty.openpty()
    run("check", env=env, stdout=theirs)
    assert (b"\x1b[" in os.read(ours, 65536)) == coloured
    os.close(ours)
    os.close(theirs)
    assert "\x1b" not in run("check", env=env).stdout


def dynamic_sections(*files):
    [readelf] = PREFIX.glob("bin/*-conda-linux-gnu-readelf")
    return subprocess.check_output([readelf, "-dV", *files], text=True)


def needed_beyond_glibc(dynamic):
    needed = set(re.findall(r"\(NEEDED\).*\[(.+)\]", dynamic))
    assert "libc.so.6" in needed
    glibc = re.compile(r"ld-|lib(c|dl|m|pthread|rt|util|resolv)\.so")
    return {name for name in needed if not glibc.match(name)}


def test_the_runtime_holds_every_library_that_it_asks_for():
    runtime = BIN.parent / "runtime/cpu"
    found = [*runtime.glob("lib/*.so*"), *runtime.glob("lib/pmix/*.so")]
    libraries = [path for path in found if not path.is_symlink()]
    programs = [runtime / "bin/clusterctl-trainer", *(runtime / "libexec").iterdir()]
    needed = needed_beyond_glibc(dynamic_sections(*programs, *libraries))
    assert "libtorch_cpu.so" in needed
    assert [name for name in needed if not (runtime / "lib" / name).exists()] == []
    verbs = needed_beyond_glibc(dynamic_sections(*(runtime / "lib/verbs").iterdir()))
    assert [name for name in verbs if not (runtime / "lib/verbs" / name).exists()] == []


def test_the_agent_needs_nothing_but_an_old_glibc():
    dynamic = dynamic_sections(BIN / "clusterctl-agent")
    assert not needed_beyond_glibc(dynamic)
    assert "PATH)" not in dynamic
    minors = [
        int(line.split("GLIBC_2.")[1].split()[0].split(".")[0])
        for line in dynamic.splitlines()
        if "Name: GLIBC_2." in line
    ]
    assert max(minors) <= 28


def test_the_demo_runs_and_leaves_nothing_behind(tmp_path):
    home, scratch = tmp_path / "home", tmp_path / "scratch"
    home.mkdir()
    scratch.mkdir()
    env = os.environ | {
        "HOME": str(home),
        "TMPDIR": str(scratch),
        "AWS_EC2_METADATA_DISABLED": "true",
    }
    demo = subprocess.run(
        [ROOT / "examples/demo.sh", BIN], env=env, capture_output=True, text=True, timeout=600
    )
    if "run the demo as another user" in demo.stderr:
        pytest.skip(demo.stderr)
    assert demo.returncode == 0, demo.stderr
    assert "2 ok" in demo.stdout and "node1 rank 0 |" in demo.stdout and "succeeded" in demo.stdout
    assert list(home.iterdir()) + list(scratch.iterdir()) == []
    running = subprocess.check_output("cat /proc/[0-9]*/cmdline 2>/dev/null || true", shell=True)
    assert bytes(scratch) not in running


@pytest.mark.parametrize(
    "line, words",
    [
        ("max-restart: 3", "did you mean max-restarts?"),
        ("gpus: many", "--gpus"),
        ("gpus: [1, 2]", "--gpus"),
        ("hang-timeout: -1", "out of range"),
        ("mpi: perhaps", "true or false"),
        ("workdir:", "no value"),
        ("name: again", "given twice"),
        ("on-change: echo a: b", "quotes"),
        ("gpus:\u00a016", "no-break space"),
        ("\u00a0gpus: 16", "no-break space"),
    ],
)
def test_a_slip_in_the_job_file_is_told_with_its_line(run, tmp_path, line, words):
    (tmp_path / "clusterctl.yaml").write_text(f"name: nightly\n{line}\n")
    result = run("launch", "--", "true")
    assert result.returncode == 2
    assert "clusterctl.yaml:2: " in result.stderr and words in result.stderr
    error = json.loads(run("launch", "--json", "--", "true").stdout)["error"]
    assert "clusterctl.yaml:2: " in error["message"]


def test_train_takes_its_options_from_the_job_file_unless_they_are_contradicted(run, tmp_path):
    (tmp_path / "clusterctl.yaml").write_text("synthetic: true\nepochs: 3\nlr: 1e-3\nprocs: 1\n")
    command = json.loads(run("train", "--steps", "7", "--dry-run", "--json").stdout)["command"]
    assert "--lr 1e-3 --" in command and "--steps 7" in command and "--epochs" not in command
