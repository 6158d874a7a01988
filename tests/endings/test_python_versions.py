"""`stacks` reads the same frames as each version of Python sees itself."""

import json

import pytest

from tests.support.paths import ROOT
from tests.support.waiting import eventually

# With long jumps between lines, names of every width, and frames that C calls.
PROGRAM = """
import json, os, threading, time, traceback
def stay(name):
    print(name, json.dumps([[one.name, one.lineno] for one in traceback.extract_stack()][::-1])); time.sleep(1000)
class Modèle:
    def __init__(self):
        sorted([1], key=lambda _: 学习())
def 学习():
    for step in range(3):
        if step == 2:
            GAP
            next(größe())
        GAP
        total = [step,
                 step]
def größe():
    yield stay(
        "main",
    )
def side():
    time.sleep(0.5)
    stay("side")
threading.Thread(target=side).start()
Modèle()
""".replace("GAP", "pass" + "\n" * 300)


@pytest.mark.parametrize("minor", range(8, 15), ids="3.{}".format)
def test_the_frames_are_those_that_python_sees(make_fleet, minor):
    fleet = make_fleet(1)
    fleet.laptop.write("code/train.py", PROGRAM)
    environment = (ROOT / f".conda/python-3.{minor}").resolve()
    launch = ("launch", "--env", environment, "--workdir", "code", "--detach")
    fleet.run(*launch, "--", "python", "train.py")

    def printed():
        lines = [line.split(" | ")[1] for line in fleet.run("tail", "--no-follow").out.splitlines()]
        return len(lines) == 2 and dict(line.split(" ", 1) for line in lines)

    seen = eventually(printed)
    [group] = fleet.run("stacks", "--json").json["groups"]
    read = [[[one["function"], one["line"]] for one in own["frames"]] for own in group["threads"]]
    assert read == [json.loads(seen["main"]), json.loads(seen["side"])]
