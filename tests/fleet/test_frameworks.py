"""Ordinary scripts go on from their checkpoints. `./dev bench frameworks` tries more faults."""

import signal

import pytest

from tests.support.frameworks import FRAMEWORKS, Example
from tests.support.waiting import eventually


@pytest.mark.parametrize("framework", FRAMEWORKS)
def test_all_ranks_go_on_from_one_checkpoint_after_a_rank_and_a_host_are_lost(
    make_fleet, framework
):
    fleet = make_fleet(3)
    example = Example(fleet, framework)
    example.launch("--max-restarts", 2, "--host-timeout", 5)
    example.await_step(13)
    fleet[1].kill(example.script)
    example.await_step(25, attempt=1)
    fleet[1].kill(example.script, signal.SIGSTOP)
    eventually(lambda: example.has_generation_of(20))
    fleet[1].power_off()
    assert example.final_weights("-x", "node02")
    [first], [second] = set(example.starts(1)), set(example.starts(2))
    assert first >= 10 and second >= 20
