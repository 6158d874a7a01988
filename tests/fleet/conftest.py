import pytest

from tests.support.fleet import Fleet, why_no_fleet


@pytest.fixture
def make_fleet(tmp_path):
    """Makes a fleet of that many hosts, which lasts for one test."""
    if reason := why_no_fleet():
        pytest.skip(reason)
    fleet = Fleet(tmp_path)

    def make(count, **options):
        fleet.add_hosts(count, **options)
        return fleet

    yield make
    fleet.destroy()
