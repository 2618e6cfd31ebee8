"""The Grafana dashboards that the chart ships."""

import json

from grafana_foundation_sdk.cog.encoder import JSONEncoder

from . import agents, health, latency, memory, pipeline


def render() -> dict[str, str]:
    """Each dashboard's JSON, by its name."""
    built = (each.DASHBOARD for each in (health, latency, pipeline, memory, agents))
    return {
        str(each.uid).removeprefix("teamlore-"): json.dumps(each, cls=JSONEncoder, sort_keys=True) + "\n"
        for each in built
    }
