"""Waiting for a condition, with a deadline that only a broken product reaches."""

import time


def eventually(condition, seconds=60, what=None):
    """Returns the first true value of `condition()`."""
    deadline = time.monotonic() + seconds
    while True:
        start = time.monotonic()
        if value := condition():
            return value
        assert start < deadline, f"after {seconds} s, still waiting for {what or condition}"
        # A look that logs in to each host would otherwise take the cores from what it waits for.
        time.sleep(min(max(0.1, 2 * (time.monotonic() - start)), 0.5))
