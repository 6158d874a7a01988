"""How surely `check --deep` names a slow host."""

import json
import random

from bench.comparisons import prepare
from bench.measure import Row, timed
from tests.support.fleet import Fleet, problems

TRIALS = 10


def one_slow_link(fleet: Fleet, rounds: int) -> list[Row]:
    prepare(fleet, 16)
    seconds = []

    def named() -> list[str]:
        run = timed(fleet, ["sh", "-c", "clusterctl check --deep --json; true"])
        seconds.append(run.seconds)
        return [host["name"] for host in json.loads(run.output)["hosts"] if problems(host)]

    silent = sum(named() == [] for _ in range(TRIALS))
    chance = random.Random(6)
    right = 0
    for trial in range(TRIALS):
        # Half are far below the machine's own speed, and half at 40% of equal, slower links.
        usual, slow = ("100gbit", "1gbit") if trial % 2 else ("1gbit", "400mbit")
        victim = chance.choice(fleet.hosts)
        for host in fleet.hosts:
            host.throttle(slow if host is victim else usual)
        right += named() == [victim.name]
    work = "`check --deep`, 16 hosts"
    return [
        Row(f"{work}, all alike: runs that name none", "of 10", [silent], None, TRIALS, True),
        Row(f"{work}, one slowed: runs that name it alone", "of 10", [right], None, TRIALS, True),
        Row(f"{work}: time", "s", seconds, None, None),
    ]
