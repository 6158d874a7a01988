"""Timing a command on the fleet's laptop, and comparing two series."""

import os
import statistics
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from tests.support.fleet import Fleet

LIMIT_SECONDS = 900


@dataclass(frozen=True)
class Run:
    seconds: float
    cpu_seconds: float  # With its children's.
    output: str


def timed(fleet: Fleet, command: Sequence[object], env: dict[str, str] | None = None) -> Run:
    with tempfile.TemporaryFile("w+") as output:
        start = time.perf_counter()
        child = fleet.laptop.start(
            *command, env=fleet.environment | (env or {}), stdout=output, stderr=output
        )
        deadline = threading.Timer(LIMIT_SECONDS, child.kill)
        deadline.start()
        _, status, usage = os.wait4(child.pid, 0)
        seconds = time.perf_counter() - start
        deadline.cancel()
        output.seek(0)
        text = output.read()
    if status != 0:
        raise RuntimeError(f"{command} failed:\n{text}")
    return Run(seconds, usage.ru_utime + usage.ru_stime, text)


def peak_mb(fleet: Fleet, command: Sequence[object]) -> float:
    """A child's peak starts at its parent's size, so a small Python starts the command, not we."""
    measure = (
        "import os, sys; child = os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ);"
        "_, status, usage = os.wait4(child, 0); print(usage.ru_maxrss); sys.exit(status != 0)"
    )
    output = timed(fleet, [sys.executable, "-IS", "-c", measure, *command]).output
    return int(output.split()[-1]) * 1024 / 1e6


def in_turn[Ours, Peer](
    rounds: int, ours: Callable[[], Ours], peer: Callable[[], Peer]
) -> tuple[list[Ours], list[Peer]]:
    """Alternates the two, so that a busy moment costs both alike."""
    pairs = [(ours(), peer()) for _ in range(rounds)]
    return [pair[0] for pair in pairs], [pair[1] for pair in pairs]


def summary(values: list[float], unit: str) -> str:
    def shown(value: float) -> str:
        return f"{value:.2f}" if unit == "%" else f"{value:.0f}" if value >= 100 else f"{value:.3g}"

    spread = f" ({shown(min(values))} to {shown(max(values))})" if len(values) > 1 else ""
    return f"{shown(statistics.median(values))} {unit}{spread}"


@dataclass(frozen=True)
class Row:
    work: str
    unit: str
    ours: list[float]
    peer: list[float] | None  # Without one, the target is in `unit` rather than a ratio.
    target: float | None
    more_is_better: bool = False

    @property
    def figure(self) -> float:
        return statistics.median(self.ours) / (statistics.median(self.peer) if self.peer else 1)

    @property
    def met(self) -> bool:
        if self.target is None:
            return True
        return self.figure >= self.target if self.more_is_better else self.figure <= self.target

    def as_markdown(self) -> str:
        bound = "at least" if self.more_is_better else "at most"
        cells = [
            self.work,
            summary(self.ours, self.unit),
            summary(self.peer, self.unit) if self.peer else "",
            f"{self.figure:.2f} ×" if self.peer else "",
        ]
        if self.target is None:
            cells += ["", ""]
        else:
            unit = "×" if self.peer else self.unit
            cells += [f"{bound} {self.target:g} {unit}", "yes" if self.met else "NO"]
        return f"| {' | '.join(cells)} |"
