"""A rank's exit status tells whether it caused the job's end or suffered it."""

import os
import signal
import time
from contextlib import contextmanager, suppress

import pytest

from tests.trainer.harness import TINY, mpirun, started, trainer_command

# Stands between mpirun and a rank, as the keeper does: records the rank's process and how it ended,
# and then lingers so that mpirun does not end the others first.
RECORDER = """
ulimit -c 0
cd "$1" && shift
rank=$OMPI_COMM_WORLD_RANK
"$@" 2>stderr$rank &
echo $! >pid$rank
wait $!
echo $? >status$rank
exec sleep 60
"""


def first_line(path):
    deadline = time.monotonic() + 30
    while not (path.exists() and path.read_text().endswith("\n")):
        assert time.monotonic() < deadline, f"nothing was written to {path.name}"
        time.sleep(0.02)
    return path.read_text().splitlines()[0]


@contextmanager
def two_ranks_training(folder, timeout_seconds):
    """Gives the process of rank 1 once a step is done."""
    trainer = trainer_command(*TINY, "--steps", 10**6, "--collective-timeout", timeout_seconds)
    command = [*mpirun(2), "bash", "-c", RECORDER, "recorder", str(folder), *trainer]
    with started(command, CLUSTERCTL_METRICS_FILE=str(folder / "metrics")):
        first_line(folder / "metrics")
        pid = int(first_line(folder / "pid1"))
        try:
            yield pid
        finally:
            if not (folder / "status1").exists():
                with suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)


@pytest.mark.parametrize("fatal", [signal.SIGSEGV, signal.SIGKILL])
def test_a_rank_dies_of_its_signal_and_its_peer_blames_it(tmp_path, fatal):
    with two_ranks_training(tmp_path, timeout_seconds=25) as pid:
        os.kill(pid, fatal)
        assert int(first_line(tmp_path / "status1")) == 128 + fatal
        assert int(first_line(tmp_path / "status0")) == 75
    assert "MPI_ERR_PROC_FAILED" in (tmp_path / "stderr0").read_text()


def test_a_rank_gives_up_on_a_peer_that_hangs(tmp_path):
    with two_ranks_training(tmp_path, timeout_seconds=4) as pid:
        os.kill(pid, signal.SIGSTOP)
        assert int(first_line(tmp_path / "status0")) == 75
    assert "did not answer through MPI within 4 s" in (tmp_path / "stderr0").read_text()
