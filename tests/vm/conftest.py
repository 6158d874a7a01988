"""All tests share two guests, since a boot takes minutes. Each leaves them as it found them."""

import pytest

from tests.support.fleet import Fleet, why_no_fleet
from tests.vm.guest import Guest


class VirtualFleet(Fleet):
    def run(self, *arguments, timeout=1800, **options):
        """Under emulation, a login alone can outlast the usual --timeout."""
        return super().run(
            arguments[0], "--timeout", 120, *arguments[1:], timeout=timeout, **options
        )


@pytest.fixture(scope="session")
def fleet(tmp_path_factory):
    """node01 has Debian 12, and node02 Debian 13."""
    if reason := why_no_fleet():
        pytest.skip(reason)
    fleet = VirtualFleet(tmp_path_factory.mktemp("vm"))
    try:
        for number, suite in enumerate(("bookworm", "trixie"), start=1):
            fleet.hosts.append(Guest(fleet, number, suite))
        fleet.write_hostfile("node01\nnode02\n")
        fleet.write_ssh_config(
            "".join(f"Host {host.name}\n  IdentityFile {host.key}\n" for host in fleet.hosts)
        )
        for host in fleet.hosts:
            host.await_boot()
        yield fleet
    finally:
        fleet.destroy()


@pytest.fixture(scope="session")
def with_runtime(fleet):
    fleet.run("bootstrap")
    return fleet
