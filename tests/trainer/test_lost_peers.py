"""A rank's exit status tells whether it caused the job's end or suffered it."""

import os
import signal

import pytest

from tests.trainer.recorder import first_line, two_ranks_training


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


def test_a_write_to_a_dead_peer_does_not_kill_the_survivor(tmp_path):
    with two_ranks_training(tmp_path, timeout_seconds=25) as pid:
        # Whether a real write meets the closed socket is a race, so the signal is sent here.
        os.kill(int(first_line(tmp_path / "pid0")), signal.SIGPIPE)
        os.kill(pid, signal.SIGKILL)
        assert int(first_line(tmp_path / "status0")) == 75
