"""Runs the built trainer, alone or under mpirun, with all traffic on loopback."""

import json
import os
import signal
import socket
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from tests.support.paths import BIN

TRAINER = BIN / "clusterctl-trainer"
DEADLINE_SECONDS = 120

ENVIRONMENT = {
    "AWS_EC2_METADATA_DISABLED": "true",
    "OMP_NUM_THREADS": "1",
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "self,tcp",
    "OMPI_MCA_btl_tcp_if_include": "127.0.0.0/8",
    "GLOO_SOCKET_IFNAME": "lo",
    "NCCL_SOCKET_IFNAME": "=lo",
}

# Words between mpirun and each rank.
RANK_WRAPPER: list[str] = []

TINY = ["--model", "resnet18", "--image-size", "32", "--batch-size", "8"]


def trainer_command(*arguments: object) -> list[str]:
    data = [] if "--data" in arguments else ["--synthetic"]
    return [str(TRAINER), *data, *map(str, arguments)]


def mpirun(ranks: int) -> list[str]:
    return ["mpirun", "--bind-to", "none", "--oversubscribe", "-n", str(ranks), *RANK_WRAPPER]


def torchrun(ranks: int) -> list[str]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    loopback = ["--master-addr=127.0.0.1", "--local-addr=127.0.0.1", f"--master-port={port}"]
    return [sys.executable, "-m", "torch.distributed.run", f"--nproc-per-node={ranks}", *loopback]


@contextmanager
def started(command: Sequence[str], **variables: str) -> Iterator[subprocess.Popen[str]]:
    """Starts `command`, and on the way out ends whatever is left of it."""
    with subprocess.Popen(
        command,
        env=os.environ | ENVIRONMENT | variables,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    ) as process:
        try:
            yield process
        finally:
            # mpirun ends its ranks when it is asked to stop, which SIGKILL would prevent.
            process.send_signal(signal.SIGTERM)
            with suppress(subprocess.TimeoutExpired):
                process.wait(10)
            process.kill()


def run(
    command: Sequence[str], seconds: float = DEADLINE_SECONDS, **variables: str
) -> subprocess.CompletedProcess[str]:
    with started(command, **variables) as process:
        stdout, stderr = process.communicate(timeout=seconds)
    return subprocess.CompletedProcess(command, process.returncode, stdout, stderr)


def train(*arguments: object, ranks: int = 1, **variables: str) -> subprocess.CompletedProcess[str]:
    """Runs a job that must succeed."""
    launcher = mpirun(ranks) if ranks > 1 else []
    result = run(launcher + trainer_command("--world-size", ranks, *arguments), **variables)
    assert result.returncode == 0, result.stdout + result.stderr
    return result


def read_metrics(path: Path) -> list[dict]:
    def refuse(constant: str) -> None:
        raise ValueError(f"{constant} is not JSON")

    return [json.loads(line, parse_constant=refuse) for line in path.read_text().splitlines()]
