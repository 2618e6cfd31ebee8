"""What the proxy counts. No label comes from a request."""

from prometheus_client import Counter, Gauge, Histogram

from teamlore.telemetry import LATENCY_BUCKETS

PROTOCOLS = ("messages", "chat", "responses", "other")
OUTCOMES = ("ok", "command", "refused", "failed", "upstream_error", "upstream_failed", "cancelled")

requests = Counter("teamlore_proxy_requests", "Requests to the proxy, by outcome.", ["protocol", "outcome"])
added_seconds = Histogram(
    "teamlore_proxy_added_seconds",
    "Time from having a request to sending it upstream.",
    ["protocol"],
    buckets=LATENCY_BUCKETS,
)
upstream_seconds = Histogram(
    "teamlore_proxy_upstream_first_byte_seconds",
    "Time until the upstream begins to answer.",
    ["protocol"],
    buckets=(0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300),
)
open_streams = Gauge("teamlore_proxy_open_streams", "Requests that are open to an upstream.")
injected_tokens = Counter("teamlore_proxy_injected_tokens", "Tokens of new memory put into conversations.")
without_memory = Counter(
    "teamlore_proxy_relayed_without_memory", "Requests relayed without new memory, by cause.", ["cause"]
)
captures_waiting = Gauge("teamlore_proxy_captures_waiting", "Captures that ingest has not taken yet.")
captures_lost = Counter("teamlore_proxy_captures_lost", "Captures that were given up, by cause.", ["cause"])

# A series that first appears at 1 has no rate.
for protocol in PROTOCOLS:
    for outcome in OUTCOMES:
        requests.labels(protocol, outcome)
for cause in ("catalog", "retrieval", "unreadable"):
    without_memory.labels(cause)
for cause in ("full", "refused", "stopped", "unknown_session"):
    captures_lost.labels(cause)
