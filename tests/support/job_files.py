"""Small jobs that write files, and ways to look at them."""

import os

from tests.support.fleet import said_by_rank
from tests.support.waiting import eventually

IN_JOB_FOLDER = "cd $CLUSTERCTL_JOB_FOLDER;"
FOREVER = "exec sleep 3000"


def start(fleet, script, *flags):
    """Returns the job's id."""
    return fleet.launch(script, "--detach", *flags).out.strip()


def finish(fleet, script, *flags, expect=0):
    """Returns the job's id."""
    return fleet.launch(script, "--json", *flags, expect=expect).json["job"]


def await_safe(fleet, generation=1, *flags):
    eventually(lambda: (fleet.status(*flags)["files"]["safe_generation"] or 0) >= generation)


def await_state(fleet, state, *flags):
    eventually(lambda: fleet.status(*flags).get("state") == state, 90, state)


def said(fleet, *flags):
    """By the ranks of the last attempt."""
    return said_by_rank(fleet.run("tail", "--no-follow", *flags, expect=None).out)


def folder_of(host, job):
    return host.home / ".clusterctl/jobs" / job


def contents(folder):
    """{name: text} of the files below it, without logs and clusterctl's own."""
    found = {}
    for parent, _, names in os.walk(folder):
        for name in names:
            path = folder / parent / name
            inner = str(path.relative_to(folder))
            if not inner.startswith(
                ("logs/", ".clusterctl", "job.json", "generations/", "output/")
            ):
                found[inner] = (
                    f"-> {path.readlink()}" if path.is_symlink() else path.read_text().strip()
                )
    return found
