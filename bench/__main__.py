"""Measures clusterctl beside its peers on the test fleet. `./dev bench [NAME...]` runs this."""

import argparse
import os
import platform
import sys
import tempfile
from pathlib import Path

from bench import comparisons, faults
from tests.support.fleet import Fleet, why_no_fleet

BENCHMARKS = {
    "check": comparisons.check_64_hosts,
    "launch": comparisons.one_tiny_step,
    "resnet50": comparisons.resnet50_on_cpus,
    "faults": faults.faults_on_8_hosts,
    "scale": faults.check_250_hosts,
}


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    parser.add_argument("names", nargs="*", choices=BENCHMARKS, help="default: all")
    parser.add_argument("--rounds", type=int, default=5, help="runs of each side (default: 5)")
    arguments = parser.parse_args()
    if reason := why_no_fleet():
        sys.exit(f"bench: {reason}")

    print(
        f"{os.cpu_count()} cores, {platform.machine()}; medians of {arguments.rounds} runs in turn\n"
    )
    print(
        "| work | clusterctl | peer | ratio | target | met |\n|---|---|---|---|---|---|", flush=True
    )
    all_met = True
    for name in arguments.names or BENCHMARKS:
        with tempfile.TemporaryDirectory() as folder:
            fleet = Fleet(Path(folder))
            try:
                for row in BENCHMARKS[name](fleet, arguments.rounds):
                    print(row.as_markdown(), flush=True)
                    all_met &= row.met
            finally:
                fleet.destroy()
    return 0 if all_met else 1


if __name__ == "__main__":
    sys.exit(main())
