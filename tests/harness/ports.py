"""Ports that no other test will be given."""

import os

from teamlore.server.scratch import free_port_pair

_WORKERS = int(os.environ.get("PYTEST_XDIST_WORKER_COUNT", "1"))
_WORKER = int(os.environ.get("PYTEST_XDIST_WORKER", "gw0").removeprefix("gw"))
_given = set()


def unused_port_pair():
    """A process that has not started yet, or is stopped for a while, does not hold its ports."""
    while (port := free_port_pair()) in _given or port // 2 % _WORKERS != _WORKER:
        pass
    _given.add(port)
    return port
