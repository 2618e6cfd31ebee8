"""What the ledger tells Prometheus."""

from prometheus_client import Counter

OUTCOMES = ("injected", "silent", "no_search", "replayed", "retrieval_failed")
CAUSES = ("revoked", "erased")

turns = Counter("teamlore_ledger_turns", "Turns prepared for live conversations.", ["outcome"])
withdrawals = Counter("teamlore_ledger_withdrawals", "Injections whose text was taken away.", ["cause"])
lost_races = Counter("teamlore_ledger_lost_races", "Answers that another request or an erasure overtook.")
forgotten = Counter("teamlore_ledger_forgotten", "Idle conversations that were deleted.")

for _outcome in OUTCOMES:
    turns.labels(_outcome)
for _cause in CAUSES:
    withdrawals.labels(_cause)
