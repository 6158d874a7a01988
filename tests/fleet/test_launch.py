"""`launch`: the user's own program, with and without MPI."""

import os
import pty
import re
import signal
import subprocess
import time
from pathlib import Path

import pytest

from tests.support.fleet import WITH_PYTHON, said_by_rank
from tests.support.gpus import report_of
from tests.support.machine import HOME
from tests.support.paths import BIN, OPEN_MPI_4, PREFIX, ROOT
from tests.support.waiting import eventually

ALL_REDUCE = """
import os
from mpi4py import MPI
world = MPI.COMM_WORLD
assert world.rank == int(os.environ["RANK"])
print(world.rank, "of", world.size, "sum", world.allreduce(world.rank + 1), MPI.get_vendor()[1][0])
"""
ACCELERATE = """
import time, torch
from accelerate import Accelerator
accelerator = Accelerator()
torch.manual_seed(accelerator.process_index)
model = torch.nn.Linear(4, 1)
model, optimiser = accelerator.prepare(model, torch.optim.SGD(model.parameters(), lr=0.1))
accelerator.backward(model(torch.randn(8, 4)).square().mean())
optimiser.step()
weights = accelerator.gather(accelerator.unwrap_model(model).weight.detach())
print(accelerator.process_index, "of", len(weights), "equal", bool((weights == weights[0]).all()))
accelerator.end_training()
time.sleep(1)  # Gloo aborts if its threads still hold a tensor when Python exits.
"""


def require_open_mpi_4():
    if not OPEN_MPI_4.is_dir():
        pytest.skip("./dev test has not installed Open MPI 4.1")


def test_a_torchrun_script_gives_torchruns_losses_on_hosts_without_mpi(make_fleet):
    fleet = make_fleet(3)
    for host in fleet.hosts:
        for program in ("mpirun", "prted", "prterun"):
            host.hide(PREFIX / "bin" / program)
    fleet.laptop.write("code/train.py", (ROOT / "examples/ddp_train.py").read_text())
    ours = fleet.run("launch", *WITH_PYTHON, "--workdir", "code", "--", "python", "train.py").out
    fleet.laptop.add_name("127.0.0.1", "laptop")
    theirs = fleet.laptop.sh(
        "torchrun --nproc-per-node 3 --master-addr 127.0.0.1 code/train.py",
        env=fleet.environment | {"GLOO_SOCKET_IFNAME": "lo"},
    )
    losses = re.findall(r"step \d+ loss (\S+)", ours)
    assert len(losses) == 20 and losses == re.findall(r"step \d+ loss (\S+)", theirs)
    assert float(losses[-1]) < float(losses[0]) / 2


def test_an_accelerate_script_runs_unchanged(make_fleet):
    fleet = make_fleet(2)
    said = said_by_rank(fleet.run("launch", *WITH_PYTHON, "--", "python", "-c", ACCELERATE).out)
    assert [said[rank][-1] for rank in (0, 1)] == ["0 of 2 equal True", "1 of 2 equal True"]


@pytest.mark.parametrize("version, environment", [(5, PREFIX), (4, OPEN_MPI_4)])
def test_an_mpi4py_all_reduce_runs_under_either_open_mpi(make_fleet, version, environment):
    if version == 4:
        require_open_mpi_4()
    fleet = make_fleet(3)
    fleet[1].rename_interface("eth0", "eno1")
    fleet.write_hostfile("node01 slots=2\nnode02 slots=1\nnode03 slots=2\n")
    result = fleet.run("launch", "--mpi", "--env", environment, "--", "python", "-c", ALL_REDUCE)
    assert said_by_rank(result.out) == {n: [f"{n} of 5 sum 15 {version}"] for n in range(5)}
    fleet.assert_nothing_left()


@pytest.mark.parametrize("flags", [(), ("--mpi", *WITH_PYTHON)])
def test_the_programs_words_arrive_as_they_are(make_fleet, flags):
    fleet = make_fleet(2)
    words = ["a b", "$HOME", ":", "--", "-np", "[1,2]", "", "'\"; exit 1", "--help", "ü"]
    result = fleet.run("launch", *flags, "--", "printf", "<%s>", *words)
    assert said_by_rank(result.out) == {n: ["".join(f"<{w}>" for w in words)] for n in (0, 1)}


def test_unequal_hosts_named_gpus_and_one_process_a_host(make_fleet):
    fleet = make_fleet(2)
    fleet[0].replay_gpus(report_of(3))
    fleet[1].replay_gpus(report_of(1))
    show = "echo $RANK/$WORLD_SIZE $LOCAL_RANK/$LOCAL_WORLD_SIZE $GROUP_RANK $CUDA_VISIBLE_DEVICES"

    def seen(*flags):
        return [lines[0] for lines in said_by_rank(fleet.launch(show, *flags).out).values()]

    assert seen() == [f"{n}/4 {n}/3 0 0,1,2" for n in range(3)] + ["3/4 0/1 1 0"]
    assert seen("--gpu-ids", "0", "--gpu-ids", "node01:2") == ["0/2 0/1 0 2", "1/2 0/1 1 0"]
    assert seen("--per-node") == ["0/2 0/1 0 0,1,2", "1/2 0/1 1 0"]
    assert "node02: no GPU 2" in fleet.launch(show, "--gpu-ids", "2", expect=1).err
    assert "not one of the hosts" in fleet.launch(show, "--gpu-ids", "nod1:0", expect=2).err


def test_a_missing_program_or_script_is_named_before_any_rank_starts(make_fleet):
    fleet = make_fleet(3)
    for host in fleet.hosts[:2]:
        host.install("mine", "touch ran")
        host.write("job.sh", "touch ran")
    for program, words in [(["mine"], "mine is not on the PATH"), (["sh", "job.sh"], "no job.sh")]:
        error = fleet.run("launch", "--", *program, expect=1).err
        assert words in error and "-x node03" in error
    assert not any((host.home / "ran").exists() for host in fleet.hosts)


def test_a_chatty_noexec_home_with_spaces(make_fleet):
    fleet = make_fleet(2)
    for host in fleet.hosts:
        host.write("my home/.bashrc", "echo hello; printf 'no line end'\n")
        host.sudo(
            f"mount --bind '{HOME}/my home' '{HOME}/my home'; mount -o remount,bind,noexec '{HOME}/my home'"
        )
        passwd = (host.state / "passwd").read_text()
        host.write_state("passwd", passwd.replace(HOME, f"{HOME}/my home"))
    fleet.laptop.install("run.sh", 'echo "$HOME" > "$CLUSTERCTL_JOB_FOLDER/x"; echo ran', "code")
    result = fleet.run("launch", "--workdir", "code", "--", "./run.sh")
    assert said_by_rank(result.out) == {0: ["ran"], 1: ["ran"]}


def test_each_rank_runs_once_on_large_fleets(make_fleet):
    require_open_mpi_4()
    fleet = make_fleet(250)
    for hosts, flags in [
        (250, ()),
        (65, ("--mpi", "--env", OPEN_MPI_4)),
        (129, ("--mpi", *WITH_PYTHON)),
    ]:
        chosen = ("-w", f"node[01-{hosts}]", "--timeout", 120)
        fleet.launch("echo $RANK >> ran-$WORLD_SIZE", *chosen, *flags, timeout=600)
        ran = [(host.home / f"ran-{hosts}").read_text() for host in fleet.hosts[:hosts]]
        assert ran == [f"{rank}\n" for rank in range(hosts)]
    said = fleet.laptop.sh("ulimit -n 128; clusterctl run -- cat ran-250", env=fleet.environment)
    assert sorted(said.splitlines()) == sorted(f"{h.name}: {n}" for n, h in enumerate(fleet.hosts))


def test_a_job_whose_controller_is_killed_runs_whole_or_not_at_all(make_fleet):
    fleet = make_fleet(4)
    fleet.check()
    script = "echo $RANK >> ran-$NAME"

    def launch(name):
        flags = ("--setenv", f"NAME={name}", "--name", name)
        return fleet.start("launch", *flags, "--", "sh", "-c", script, stderr=subprocess.PIPE)

    # Between the first runner and the last: that host's agent is frozen once the plan is shown.
    child = launch("halfway")
    while not child.stderr.readline().startswith(b"threads"):
        pass
    frozen = fleet[3].processes(" serve")
    for pid in frozen:
        os.kill(pid, signal.SIGSTOP)
    eventually(lambda: fleet[0].processes(" runner ") or child.poll() is not None)
    child.kill()
    for pid in fleet[3].processes(" serve"):
        os.kill(pid, signal.SIGKILL)

    start = time.monotonic()
    assert launch("whole").wait(60) == 0
    length = time.monotonic() - start
    for number in range(12):
        child = launch(f"cut{number}")
        time.sleep(length * number / 16)
        child.kill()

    eventually(lambda: not any(host.processes() for host in fleet.hosts), 90)
    states = {job["name"]: job["state"] for job in fleet.run("ps", "--json").json["jobs"]}
    for name in ["halfway", "whole", *(f"cut{number}" for number in range(12))]:
        ran = [(host.home / f"ran-{name}").exists() for host in fleet.hosts]
        assert ran == [states.get(name) == "succeeded"] * 4, name
        assert states.get(name) in ("succeeded", "failed", None)
    fleet.assert_nothing_left()


def test_two_versions_of_open_mpi_are_refused(make_fleet):
    require_open_mpi_4()
    fleet = make_fleet(3)
    for host, prefix in zip(fleet.hosts, [PREFIX, OPEN_MPI_4, PREFIX], strict=True):
        host.write("env.sh", f"export PATH={prefix}/bin:$PATH\n")
    error = fleet.launch("touch ran", "--mpi", "--env", "~/env.sh", expect=1).err
    assert "Open MPI is 4.1.6, against 5.0.8" in error and "-x node02" in error
    assert not (fleet[0].home / "ran").exists()


def test_a_program_of_another_mpi_is_refused(make_fleet, tmp_path):
    mpich = next(Path("/usr/lib").glob("*/libmpich.so.12"), None)
    if not mpich:
        pytest.skip("libmpich12 is not installed")
    require_open_mpi_4()
    fleet = make_fleet(2)
    source = "int MPI_Init(void*, void*); int main() { return MPI_Init(0, 0); }"
    compiler = next((PREFIX / "bin").glob("*-conda-linux-gnu-gcc"))
    build = [compiler, "-xc", "-", "-xnone", mpich, "-Wl,--allow-shlib-undefined"]
    subprocess.run([*build, "-o", tmp_path / "program"], input=source, text=True, check=True)
    for host in fleet.hosts:
        host.write("program", (tmp_path / "program").read_bytes(), 0o755)
    launch = ("launch", "--mpi", *WITH_PYTHON, "--")
    assert "uses MPICH, but" in fleet.run(*launch, "./program", expect=1).err
    error = fleet.run(*launch, OPEN_MPI_4 / "bin/python", "-c", ALL_REDUCE, expect=1).err
    assert "uses Open MPI 4.1.6, but" in error


def test_an_environment_that_only_interactive_shells_activate(make_fleet):
    fleet = make_fleet(2)
    for host in fleet.hosts:
        host.install("tool", "echo system")
        for name in ("tool", "other"):
            host.install(name, "echo mine", folder="env/bin")
        host.write(".bashrc", "case $- in *i*) ;; *) return ;; esac\nPATH=~/env/bin:$PATH\n")
    result = fleet.run("launch", "--", "tool")
    assert f"ranks run {HOME}/bin/tool, while your interactive shell runs {HOME}/env" in result.err
    assert "name its environment with --env" in fleet.run("launch", "--", "other", expect=1).err
    result = fleet.run("launch", "--env", "~/env", "--", "tool")
    assert re.search(f"program +{HOME}/env/bin/tool", result.err)
    assert said_by_rank(result.out) == {0: ["mine"], 1: ["mine"]}


def test_a_job_is_refused_only_where_logind_would_kill_it_and_lingering_is_denied(make_fleet):
    """tests/vm has the same with the real logind, and the job that leaves its session."""
    fleet = make_fleet(2)
    host = fleet[1]
    host.start_sshd(f"SetEnv XDG_SESSION_ID=7 PATH={HOME}/bin:/usr/bin:/bin")
    host.install("pkcheck", "exit 1")

    def logind(settings):
        host.install("loginctl", f"[ $1 != show-session ] || printf '%s\\n' {settings}")

    logind("KillUserProcesses=yes")
    assert "sudo loginctl enable-linger tester" in fleet.launch("touch ran", expect=1).err
    assert not (fleet[0].home / "ran").exists()
    for harmless in ("RemoveIPC=yes", "KillUserProcesses=yes KillExcludeUsers=tester"):
        logind(harmless)
        assert "linger" not in fleet.launch("true").err


def test_closing_the_terminal_leaves_the_job_running(make_fleet):
    fleet = make_fleet(2)
    terminal, far_end = pty.openpty()
    script = "echo waiting; until [ -e go ]; do sleep 0.1; done"
    command = ["setsid", "--ctty", BIN / "clusterctl", "launch", "--", "sh", "-c", script]
    child = fleet.laptop.start(*command, stdin=far_end, stdout=far_end, stderr=far_end)
    os.close(far_end)
    shown = b""
    while b"waiting" not in shown:
        shown += os.read(terminal, 4096)
    os.close(terminal)
    assert child.wait(30) == -signal.SIGHUP
    assert fleet.status()["state"] == "running"
    for host in fleet.hosts:
        host.write("go", "")
    assert fleet.run("wait", "--json").json["state"] == "succeeded"


def test_ranks_start_in_the_home_where_the_callers_folder_cannot_be_entered(make_fleet):
    fleet = make_fleet(1)
    fleet.laptop.sh("mkdir project")
    fleet[0].sudo("mkdir -m 700 project")
    output = fleet.laptop.sh(
        "cd project; clusterctl launch -f ../hosts -- pwd", env=fleet.environment
    )
    assert said_by_rank(output) == {0: ["/home/tester"]}
