"""Finding the trainer and Open MPI, with each kind of --env."""

import json
import shutil

import pytest

from tests.support.fleet import TINY, findings
from tests.support.host import variables_of
from tests.support.machine import HOME
from tests.support.paths import BIN, PREFIX
from tests.support.waiting import eventually

TRAINER = BIN / "clusterctl-trainer"
ONE_STEP = (*TINY, "--steps", 1, "--batch-size", 2)
EARLY_RETURN = "case $- in *i*) ;; *) return ;; esac\n"


def install_trainer(host, folder):
    """A trainer that first says what its environment was."""
    host.install("clusterctl-trainer", f'echo "mark=$MARK"; exec {TRAINER} "$@"', f"{folder}/bin")
    host.sh(f"ln -s {PREFIX}/bin/mpirun '{folder}/bin/mpirun'")


def make_conda_environment(host, folder):
    host.write(f"{folder}/conda-meta/history", "")
    host.write(f"{folder}/conda-meta/state", json.dumps({"env_vars": {"PART": "conda"}}))
    host.write(
        f"{folder}/etc/conda/activate.d/mark.sh", "export MARK=$PART-$CONDA_DEFAULT_ENV; false\n"
    )
    install_trainer(host, folder)


def test_conda_by_name_when_only_interactive_shells_know_it(make_fleet):
    installer = shutil.which("micromamba")
    if not installer:
        pytest.skip("micromamba is not installed")
    fleet = make_fleet(2)
    for host in fleet.hosts:
        root = f"odd place/{host.name}"
        with open(installer, "rb") as program:
            tool = host.write(f"{root}/micromamba", program.read(), 0o755)
        hook = f"export MAMBA_EXE='{tool}' MAMBA_ROOT_PREFIX='{HOME}/{root}'\n"
        host.write(".bashrc", EARLY_RETURN + "echo welcome\n" + hook)
        make_conda_environment(host, f"{root}/envs/llm")
    assert "ranks 0-1 | mark=conda-llm" in fleet.run("train", *ONE_STEP, "--env", "conda:llm").out

    missing = findings(fleet.check("--env", "conda:lmm", expect=1)["node01"])["environment"]
    assert "no conda environment named lmm" in missing["message"] and "llm" in missing["message"]


def test_conda_by_name_in_a_usual_place_and_by_folder(make_fleet):
    fleet = make_fleet(1)
    make_conda_environment(fleet[0], "miniforge3/envs/llm")
    for name in ("conda:llm", f"{HOME}/miniforge3/envs/llm"):
        assert "mark=conda-llm" in fleet.run("train", *ONE_STEP, "--env", name).out


def test_a_venv(make_fleet):
    fleet = make_fleet(2)
    for host in fleet.hosts:
        host.sh(
            f"{PREFIX}/bin/python -m venv --without-pip venv; echo 'export MARK=$VIRTUAL_ENV' >>venv/bin/activate"
        )
        install_trainer(host, "venv")
    assert f"ranks 0-1 | mark={HOME}/venv" in fleet.run("train", *ONE_STEP, "--env", "venv").out


def test_a_script_is_sourced_once_for_each_host_and_setenv_stays_text(make_fleet):
    fleet = make_fleet(1)
    install_trainer(fleet[0], "tools")
    script = fleet[0].write(
        "it's $(mine).sh", "echo noise; echo >>~/count; PATH=~/tools/bin:$PATH; export MARK=1\n"
    )
    text = "a b 'c' \"d\" $(touch ~/ran) `x` ;é"
    result = fleet.run(
        "train", *ONE_STEP, "--procs", 3, "--env", script, "--setenv", f"MARK={text}"
    )
    assert f"ranks 0-2 | mark={text}" in result.out
    assert (fleet[0].home / "count").read_text() == "\n\n", "once to check, and once to run"
    assert not (fleet[0].home / "ran").exists()


def test_environments_that_do_not_activate(make_fleet):
    fleet = make_fleet(4)
    fleet[0].write("env.sh", "true\n")
    fleet[1].write("env.sh", "module load cuda\n")
    fleet[2].write("env.sh", "sleep 1000\n")
    hosts = fleet.check("--env", "env.sh", "--timeout", 4, expect=1)
    assert list(findings(hosts.pop("node01"))) == ["trainer.outside_environment"]
    failing, hanging, missing = (
        findings(host)["environment"]["message"] for host in hosts.values()
    )
    assert "module: command not found" in failing
    assert "more than 4 s" in hanging
    assert "does not exist" in missing
    fleet.assert_nothing_left()


def test_a_missing_trainer_warns_in_check_and_in_a_plan_but_stops_train(make_fleet):
    fleet = make_fleet(2)
    fleet[1].remove_runtime()
    fleet[1].hide(BIN)
    assert [host["status"] for host in fleet.check().values()] == ["ok", "warn"]
    assert ("node02", "trainer.missing") in [
        (one["host"], one["check"]) for one in fleet.plan()["findings"]
    ]
    assert (
        "node02: clusterctl-trainer is not installed" in fleet.run("train", *ONE_STEP, expect=1).err
    )
    # Where no host has it, nobody uses it.
    assert fleet.check("-w", "node02", "--strict")["node02"]["status"] == "ok"


def test_another_prefix_that_only_interactive_shells_have_on_path(make_fleet):
    fleet = make_fleet(2)
    other = fleet[1]
    # Open MPI's programs move, and so the first host's paths to them are wrong there.
    other.sh(
        f"mkdir -p mpi/bin; cp {PREFIX}/bin/mpirun {PREFIX}/bin/prte* {TRAINER} mpi/bin; ln -s {PREFIX}/lib mpi"
    )
    other.remove_runtime()
    other.hide(BIN)
    other.hide(PREFIX / "bin/prted")
    other.hide(PREFIX / "bin/mpirun")
    other.write(".bashrc", EARLY_RETURN + "PATH=~/mpi/bin:$PATH\n")
    assert fleet.check()["node02"]["mpirun"] == f"{HOME}/mpi/bin/mpirun"
    fleet.run("train", *ONE_STEP)


def test_a_missing_prted_names_the_host_and_the_fix(make_fleet):
    fleet = make_fleet(8)
    fleet[5].remove_runtime()
    fleet[5].hide(PREFIX / "bin/prted")
    error = fleet.run("train", *ONE_STEP, expect=1).err
    assert "node06: prted" in error and "fix: reinstall Open MPI" in error
    assert fleet.run("ps", "--json").json["jobs"] == []


def test_another_version_of_open_mpi_fails_its_host(make_fleet):
    fleet = make_fleet(3)
    program = fleet.use_program("true")
    fleet[0].install("mpirun", "echo 'mpirun (Open MPI) 5.0.1'", folder="scripted/bin")
    hosts = fleet.check("--env", "scripted.sh", expect=1)
    assert [host["status"] for host in hosts.values()] == ["fail", "ok", "ok"]
    assert "5.0.1" in findings(hosts["node01"])["mpi.version"]["message"]
    fleet.run("train", *program, expect=1)
    fleet.run("train", *program, "-x", "node01")


def test_ranks_are_not_pinned_and_get_their_share_of_threads(make_fleet):
    fleet = make_fleet(1)
    cpus = fleet[0].sh("grep Cpus_allowed_list /proc/self/status")
    cores = fleet.plan("--procs", 1)["hosts"][0]["threads"]
    program = fleet.use_program("grep Cpus_allowed_list /proc/self/status; sleep 1000")
    assert "unbound" in fleet.run("train", "--procs", 2, "--detach", *program).err
    for pid in fleet[0].ranks().values():
        assert variables_of(pid)["OMP_NUM_THREADS"] == str(max(1, cores // 2))
    eventually(lambda: fleet.run("tail", "--no-follow").out == f"node01 ranks 0-1 | {cpus}")


def test_mpi_options_reach_mpirun_and_a_bad_one_is_explained(make_fleet):
    fleet = make_fleet(2)
    program = fleet.use_program('echo "$GREETING $OMPI_MCA_btl"')
    options = "--mca btl self,tcp -x 'GREETING=hello there'"
    assert (
        "ranks 0-1 | hello there self,tcp"
        in fleet.run("train", *program, "--mpi-options", options).out
    )

    result = fleet.run("train", *program, "--mpi-options=--nonsense", expect=1)
    assert "mpirun exited" in result.err and "--nonsense" in result.out
    fleet.assert_nothing_left()
