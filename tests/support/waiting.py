"""Waiting for a condition, with a deadline that only a broken product reaches."""

import time


def eventually(condition, seconds=60, what=None):
    """Returns the first true value of `condition()`."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, (
            f"after {seconds} s, still waiting for {what or condition}"
        )
        time.sleep(0.1)
    return value
