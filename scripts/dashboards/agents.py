"""What agents meet at the proxy."""

from .parts import board, graph, highest, number, quantile, rate, share, total

REQUESTS = "teamlore_proxy_requests_total"
WITHOUT_MEMORY = "teamlore_proxy_relayed_without_memory_total"
LOST = "teamlore_proxy_captures_lost_total"

NOW = [
    number(
        "Added time, p50",
        "From having a request to sending it upstream.",
        "s",
        quantile(0.5, "teamlore_proxy_added_seconds"),
        steps={0.05: "orange", 0.25: "red"},
    ),
    number(
        "Not answered",
        "The share of requests that failed in Teamlore, or whose upstream could not be reached.",
        "percentunit",
        share(rate(REQUESTS, 'outcome=~"failed|upstream_failed"'), rate(REQUESTS)),
        steps={0.005: "orange", 0.02: "red"},
    ),
    number(
        "Oldest turn not stored",
        "It is safe in the capture queue, and not yet searchable.",
        "s",
        highest("teamlore_queue_age_seconds", 'queue="capture"'),
        steps={10: "orange", 60: "red"},
    ),
    number(
        "Captures given up",
        "In the time shown. A conversation that goes on sends its turns again.",
        "short",
        total(LOST),
        steps={1: "orange"},
    ).decimals(0),
]
RELAYING = [
    graph(
        "Requests",
        "upstream_error is the provider's own answer. upstream_failed is no answer, or half of one.",
        "reqps",
        {"{{outcome}}": rate(REQUESTS, by="outcome")},
        stacked=True,
    ),
    graph(
        "Open streams",
        "A stopping pod waits for its own, for up to drainSeconds.",
        "short",
        {"{{pod}}": highest("teamlore_proxy_open_streams", 'component="gateway"', "pod")},
        stacked=True,
    ),
    graph(
        "Added time",
        "Tool rounds need no search and set the p50. Prompts set the p99.",
        "s",
        {f"p{part}": quantile(part / 100, "teamlore_proxy_added_seconds") for part in (50, 99)},
    ),
    graph(
        "The upstream's first byte, p95",
        "The provider's own time, to compare with what is added.",
        "s",
        {"{{protocol}}": quantile(0.95, "teamlore_proxy_upstream_first_byte_seconds", by="protocol")},
    ),
]
MEMORY = [
    graph(
        "Tokens injected",
        "New memory only. What is replayed is read from the provider's cache.",
        "cps",
        {"tokens": rate("teamlore_proxy_injected_tokens_total")},
    ),
    graph(
        "Relayed without new memory",
        "The service that was away, or a request that could not be read. The agent went on.",
        "reqps",
        {"{{cause}}": rate(WITHOUT_MEMORY, by="cause")},
    ),
    graph(
        "What turns were given",
        "By the proxy and by hooks. A tool round without an error needs no search.",
        "reqps",
        {"{{outcome}}": rate("teamlore_ledger_turns_total", by="outcome")},
        stacked=True,
    ),
    graph(
        "Captures that ingest has not taken",
        "They wait in the gateway's memory while ingest is away.",
        "short",
        {"{{pod}}": highest("teamlore_proxy_captures_waiting", 'component="gateway"', "pod")},
    ),
]

DASHBOARD = board(
    "agents",
    "agents",
    "What agents meet at the proxy.",
    {"Now": NOW, "Relaying": RELAYING, "Memory": MEMORY},
)
