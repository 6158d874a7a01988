import pytest

from tests.support.fleet import Fleet, why_no_fleet


@pytest.fixture(scope="session")
def delivered_agent(tmp_path_factory):
    """What one real first contact leaves. An upload to every host would take a tenth of the run."""
    fleet = Fleet(tmp_path_factory.mktemp("first-contact"))
    try:
        fleet.add_hosts(1)
        fleet.run("run", "--", "true")
    finally:
        fleet.destroy()
    [agent] = fleet[0].home.glob(".clusterctl/clusterctl-agent-*")
    return agent


@pytest.fixture
def make_fleet(request, tmp_path):
    """Makes a fleet of that many hosts, which lasts for one test."""
    if reason := why_no_fleet():
        pytest.skip(reason)
    is_bare = request.node.get_closest_marker("first_contact")
    fleet = Fleet(tmp_path, None if is_bare else request.getfixturevalue("delivered_agent"))

    def make(count, **options):
        fleet.add_hosts(count, **options)
        return fleet

    yield make
    fleet.destroy()
