"""Two ranks that train without end, and leave their process ids and exit statuses in a folder."""

import os
import signal
import time
from contextlib import contextmanager, suppress

from tests.trainer.harness import TINY, mpirun, started, trainer_command

# Stands between mpirun and a rank, as the runner does: records the rank's process and how it ended,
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
    deadline = time.monotonic() + 60
    while not (path.exists() and path.read_text().endswith("\n")):
        assert time.monotonic() < deadline, f"nothing was written to {path.name}"
        time.sleep(0.02)
    return path.read_text().splitlines()[0]


@contextmanager
def two_ranks_training(folder, timeout_seconds, *more):
    """Gives the process of rank 1 once a step is done."""
    trainer = trainer_command(
        *TINY, "--steps", 10**6, "--collective-timeout", timeout_seconds, *more
    )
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
