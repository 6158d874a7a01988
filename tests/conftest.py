import os
import re
import signal

import pytest

# Several tests run at once, and OpenMP's idle threads would spin on the others' cores.
os.environ["OMP_WAIT_POLICY"] = "passive"

pytest.register_assert_rewrite("tests.support", "tests.trainer")

# What no command of the project can bring: outside data, git history, and the packages of a release.
OPTIONAL = re.compile("shared data|the last release|the packages are not made")


def pytest_addoption(parser):
    parser.addoption("--time-limit", type=int, default=600, help="seconds for each test")
    parser.addoption("--no-skips", action="store_true", help="fail for a missing prerequisite")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item):
    seconds = item.config.getoption("--time-limit")
    signal.signal(signal.SIGALRM, lambda *_: pytest.fail(f"the test took over {seconds} s"))
    signal.alarm(seconds)
    try:
        return (yield)
    finally:
        signal.alarm(0)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.skipped and item.config.getoption("--no-skips"):
        reason = report.longrepr[2]
        if not OPTIONAL.search(reason):
            report.outcome, report.longrepr = "failed", f"a prerequisite is missing: {reason}"
    return report
