"""Real programs fail as public reports say, and `status` must name the reason."""

import pytest

from tests.endings.cases import CASES
from tests.support.paths import ROOT


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_the_cause_is_what_ended_the_program(make_fleet, case):
    fleet = make_fleet(1)
    programs = ROOT / "tests/endings/programs"
    for path in programs.rglob("*.*"):
        if path.suffix != ".pyc":
            fleet.laptop.write(f"code/{path.relative_to(programs)}", path.read_bytes())
    flags = ("--env", (ROOT / ".conda/endings").resolve(), "--setenv", "HF_HUB_OFFLINE=1")
    launch = ("launch", *flags, "--workdir", "code", "--json", "--", *case.command)
    result = fleet.run(*launch, expect=1, timeout=400)
    message = result.json["cause"]["message"]
    print(message)
    wrong = [text for text in case.named if text not in message]
    wrong += [f"not {text}" for text in case.not_named if text in message]
    assert not wrong, f"{wrong}: {message}\n{result.err[-6000:]}"
