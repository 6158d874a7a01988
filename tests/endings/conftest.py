from tests.fleet.conftest import delivered_agent, make_fleet

__all__ = ["delivered_agent", "make_fleet"]
