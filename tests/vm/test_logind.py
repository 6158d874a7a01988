"""A job outlives its login under each of logind's settings, or is refused before it starts."""

import time

import pytest

from tests.support.fleet import problems
from tests.support.waiting import eventually

# Succeeds only if its shared memory is still there when it is told to look.
KEEPS_MEMORY = (
    "touch /dev/shm/mine; until rm /tmp/look 2>/dev/null; do sleep 1; done; rm /dev/shm/mine"
)
# logind stops a user's services 10 s after the last session.
AFTER_LOGOUT_SECONDS = 30


@pytest.fixture(autouse=True)
def stock_logind_afterwards(fleet):
    yield
    for host in fleet.hosts:
        host.set_logind()


def assert_job_outlives_logout(fleet):
    started = fleet.launch(KEEPS_MEMORY, "--detach")
    time.sleep(AFTER_LOGOUT_SECONDS)
    for host in fleet.hosts:
        host.sudo("install -o tester /dev/null /tmp/look")
    assert fleet.run("wait", "--json").json["state"] == "succeeded"
    return started.err


@pytest.mark.parametrize("polkit", [False, True], ids=["without_polkit", "with_polkit"])
def test_remove_ipc_needs_nothing(fleet, polkit):
    for host in fleet.hosts:
        host.set_logind("RemoveIPC=yes", polkit=polkit)
    assert "linger" not in assert_job_outlives_logout(fleet)
    for host in fleet.hosts:
        assert not host.lingers()
        # The setting is in force: what no job keeps a session open for is removed.
        host.sh("touch /dev/shm/left")
        time.sleep(AFTER_LOGOUT_SECONDS)
        state = host.sudo("ls /dev/shm; loginctl; loginctl list-users; ps -fu tester || true")
        assert not state.startswith("left"), f"{host.name}: {state}"


def test_a_job_leaves_a_session_that_would_be_killed(fleet):
    for host in fleet.hosts:
        host.set_logind("KillUserProcesses=yes")
    assert not any("warn logind.kills_jobs" in problems(one) for one in fleet.check().values())
    assert not any(host.lingers() for host in fleet.hosts)
    assert "enable-linger on node[01-02]" in assert_job_outlives_logout(fleet)


def test_without_polkit_such_a_job_is_refused_and_the_fix_works(fleet):
    for host in fleet.hosts:
        host.set_logind("KillUserProcesses=yes", polkit=False)
        # The refusal is needed: the user can neither linger nor leave a process behind.
        assert host.attempt("loginctl enable-linger", "tester").returncode != 0
        host.sh("setsid sleep 4321 >/dev/null 2>&1 </dev/null &")
        eventually(lambda host=host: host.attempt("pgrep -fx 'sleep 4321'").returncode, 180)
    refusal = fleet.launch("true", expect=1).err
    assert "node[01-02]" in refusal and "sudo loginctl enable-linger tester" in refusal
    for host in fleet.hosts:
        host.sudo("loginctl enable-linger tester")
    assert_job_outlives_logout(fleet)
