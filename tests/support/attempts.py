"""A job whose ranks leave a trace of when they were alive, and the faults that it must survive."""

import contextlib
import os
import signal

from tests.support.fleet import SUBNET
from tests.support.waiting import eventually

# The trace is written by a child, so killing only the rank does not end it.
TRACED = """(while :; do echo $CLUSTERCTL_ATTEMPT $(date +%s.%N) >>~/trace; sleep 0.1; done) &
echo up $CLUSTERCTL_ATTEMPT $RANK of $WORLD_SIZE; until [ -e ~/finish ]; do sleep 0.2; done; kill $!"""
QUICKLY = ("--host-timeout", 4)


def reachable(fleet):
    """The flags that leave out hosts which are powered off."""
    off = [host.name for host in fleet.hosts if not host.is_on()]
    return ("-x", ",".join(off)) if off else ()


def await_attempt(fleet, attempt, limit=90):
    def running():
        status = fleet.status(*reachable(fleet))
        assert status["state"] not in ("failed", "lost"), status
        return status["restarts"] >= attempt and status["state"] == "running" and status

    status = eventually(running, limit, f"attempt {attempt}")
    assert status["restarts"] == attempt, status
    return status


def hosts_of(status):
    return [host["name"] for host in status["hosts"]]


def cut_off(*hosts):
    """From all other hosts, but not from each other, nor from the laptop."""
    inside = ", ".join([f"{SUBNET}.254", *(host.address for host in hosts)])
    for host in hosts:
        host.firewall(f"ip saddr != {{ {inside} }} drop")
        host.firewall_out(f"ip daddr != {{ {inside} }} drop")


def die_silently(host):
    """As at a power cut, no connection is closed."""
    host.firewall_out("drop")
    host.power_off()


def shut_down(host):
    """As systemd does, this sends SIGTERM and SIGHUP to every process, and waits for them."""
    for pid in host.processes():
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, signal.SIGTERM)
            os.kill(pid, signal.SIGHUP)
    eventually(lambda: not host.processes(), 30, f"{host.name}'s processes to end")
    host.power_off()


def spans(fleet):
    """{attempt: (first, last)}, the times at which its ranks were seen alive."""
    seen = {}
    for trace in {host.home / "trace" for host in fleet.hosts}:
        for line in trace.read_text().splitlines() if trace.exists() else ():
            if len(fields := line.split()) == 2:
                seen.setdefault(int(fields[0]), []).append(float(fields[1]))
    return {attempt: (min(times), max(times)) for attempt, times in sorted(seen.items())}


def count_overlaps(fleet):
    ordered = list(spans(fleet).values())
    return sum(
        earlier[1] >= later[0]
        for place, earlier in enumerate(ordered)
        for later in ordered[place + 1 :]
    )


def assert_attempts_apart(fleet, attempts):
    eventually(lambda: len(spans(fleet)) >= attempts, 20, "the ranks' traces")
    assert (len(spans(fleet)), count_overlaps(fleet)) == (attempts, 0), spans(fleet)


def finish(fleet):
    for host in fleet.hosts:
        host.write("finish", "")
    return fleet.run("wait", "--json", *reachable(fleet)).json
