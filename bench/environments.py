"""What --requirements adds to a launch, and how much of an environment leaves the controller."""

import json
import os

from bench.measure import Row, in_turn, timed
from tests.support.fleet import Fleet
from tests.support.indexes import publish_wheel, serve_indexes

LARGE_BYTES = 200_000_000
SMALL_BYTES = 1_000_000


def cost_on_8_hosts(fleet: Fleet, rounds: int) -> list[Row]:
    fleet.add_hosts(8)
    serve_indexes(fleet)
    publish_wheel(fleet, "large", data=os.urandom(LARGE_BYTES))
    listed = "large\nhuggingface_hub\n"
    fleet.laptop.write("code/requirements.txt", listed)
    plain = ["clusterctl", "launch", "--workdir", "code"]
    with_packages = [*plain, "--requirements", "code/requirements.txt"]

    def launch(command: list[str]) -> tuple[float, int]:
        before = fleet.bytes_sent()
        seconds = timed(fleet, [*command, "--", "true"]).seconds
        return seconds, fleet.bytes_sent() - before

    launch(plain)
    _, usual_bytes = launch(plain)
    first_seconds, first_bytes = launch(with_packages)
    [bundle] = fleet[0].home.glob(".clusterctl/environments/bundles/*.json")
    size = sum(package["bytes"] for package in json.loads(bundle.read_text())["packages"])
    ours, without = in_turn(rounds, lambda: launch(with_packages)[0], lambda: launch(plain)[0])

    additions = []
    for number in range(rounds):
        publish_wheel(fleet, f"small{number}", data=os.urandom(SMALL_BYTES))
        listed += f"small{number}\n"
        fleet.laptop.write("code/requirements.txt", listed)
        additions.append(launch(with_packages))
    new = f"a new environment of {size / 1e6:.0f} MB, 8 hosts"
    added = "one more package of 1 MB, 8 hosts"
    return [
        Row(
            "an unchanged environment adds to a launch",
            "s",
            [a - b for a, b in zip(ours, without, strict=True)],
            None,
            1,
        ),
        Row(f"{new}: launch", "s", [first_seconds], None, None),
        Row(f"{new}: the controller sends", "× its size", [first_bytes / size], None, 1.2),
        Row(f"{added}: launch", "s", [seconds for seconds, _ in additions], None, None),
        Row(
            f"{added}: the controller sends",
            "× its size",
            [(sent - usual_bytes) / SMALL_BYTES for _, sent in additions],
            None,
            1.5,
        ),
    ]
