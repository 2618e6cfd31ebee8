"""A decision that was settled piece by piece becomes one atom of what finally stands."""

import pytest

from teamlore.services.ingest.distilling.tasks.splitting import split_tasks
from teamlore.token_count import count_tokens
from teamlore.v1.statement_pb2 import STATEMENT_TYPE_DECISION
from tests.ingest.statements_support import found_in, rule_of, turns_of

# The conversation, words of the rule, and words that may be shown only as turned down.
SETTLED = {
    "terse": (
        [
            "U: Webhook deliveries hang for minutes when a partner is down.",
            "A: I'll set a 45 second timeout on send_webhook.",
            "U: Too long. 20.",
            "A: 20 seconds. Retry on timeout?",
            "U: Only idempotent events.",
            "A: Done.",
        ],
        ["20 seconds", "idempotent"],
        ["45"],
    ),
    "no recap": (
        [
            "U: Invoice totals are a cent off from the ledger for some customers.",
            "A: I'd round the total half-up to two places at the end of invoice_total.",
            "U: No, the ledger uses half-even, so we have to as well.",
            "A: Understood. Round once at the end, or per line?",
            "U: Per line, then sum. The auditors recompute each line.",
            "A: And what about credit notes?",
            "U: Credit notes round toward zero so we never refund more than we charged.",
        ],
        ["half-even", "Per line", "toward zero"],
        ["half-up"],
    ),
    "recap by the person": (
        [
            "U: The purge job deleted accounts that people later asked to have back.",
            "A: I suggest a soft delete with a 30 day window before purge_accounts removes the row.",
            "U: 30 is too short, legal wants 90.",
            "A: 90 days then. Should accounts under legal hold be purged too?",
            "U: Never.",
            "A: OK.",
            "U: So to recap: soft delete first, purge after 90 days, and accounts on legal hold are never "
            "purged.",
            "A: Will do.",
        ],
        ["90 days", "legal hold", "legal wants"],
        ["30 day"],
    ),
    "recap as a list": (
        [
            "U: Tag names are a mess, we have Foo, foo and FOO.",
            "A: Should I lowercase them on write?",
            "U: Yes. And turn spaces into hyphens.",
            "A: Any length limit? I'd say 64.",
            "U: 32, the mobile chip truncates after that.",
            "A: Here is the final rule:\n\n- lowercase on write\n- spaces become hyphens\n- at most 32 "
            "characters\n\nLet me know if I should start.",
        ],
        ["lowercase", "hyphens", "32"],
        ["64"],
    ),
    "reversed twice": (
        [
            "U: Product pages show stale prices after an update.",
            "A: The cache has no expiry. I'd give price_cache a TTL of 60 seconds.",
            "U: No, make the TTL 300 seconds, the pricing service can't take more load. Evict by LRU.",
            "A: TTL 300 seconds with LRU eviction.",
            "U: Actually, make it 900 seconds.",
            "A: OK, the TTL is 900 seconds.",
            "U: Hmm, scratch that. Marketing promises price changes within ten minutes, so 600.",
            "A: TTL set to 600 seconds.",
        ],
        ["600", "LRU"],
        ["300", "900"],
    ),
    "back to an earlier choice": (
        [
            "U: Where should session state live? Users get logged out on each deploy.",
            "A: I'd keep sessions in a signed cookie.",
            "U: No, store sessions in Postgres because we need to revoke them.",
            "A: Sessions go in a Postgres table.",
            "U: Actually, put sessions in Redis instead.",
            "A: OK, sessions go in Redis.",
            "U: On second thought, go back to Postgres for sessions. Nobody here can operate a second "
            "datastore.",
            "A: Back to Postgres for sessions.",
        ],
        ["Postgres"],
        ["Redis", "cookie"],
    ),
    "reversed after the recap": (
        [
            "U: The nightly export times out on big tenants.",
            "A: I'll export in batches of 100 rows.",
            "U: No, batches of 500, and gzip each file.",
            "A: Which timezone for the file names?",
            "U: UTC.",
            "A: Settled: export_rows writes batches of 500 rows; each file is gzipped; file names use UTC.",
            "U: Wait, the warehouse loader rejects anything above 250 rows. Use 250.",
            "A: Batches of 250 rows.",
        ],
        ["250", "gzipped", "UTC"],
        ["500", "100"],
    ),
    "accepted in part": (
        [
            "U: Workers hammer the broker when it restarts.",
            "A: I'd add exponential backoff with jitter, and cap it at 60 seconds.",
            "U: Yes, but cap it at 10 seconds because the health check kills a worker that is idle for 15.",
            "A: Capped at 10 seconds.",
        ],
        ["jitter", "10 seconds"],
        ["60"],
    ),
    "advice taken": (
        [
            "U: What should the CLI use for its local cache?",
            "A: I'd recommend SQLite for the cache rather than flat JSON files. It gives atomic writes "
            "with no server to run.",
            "U: Agreed, go with that.",
            "A: I'll set it up.",
        ],
        ["SQLite", "atomic writes"],
        [],
    ),
    "chosen from a list": (
        [
            "U: Events get lost when the service crashes between the commit and the publish.",
            "A: Two options:\n\nA) Retry the publish in a finally block.\nB) Write events to an outbox "
            "table in the same transaction and relay them.\n\nWhich do you prefer?",
            "U: B, because a crash skips finally.",
            "A: I'll add the outbox table.",
        ],
        ["outbox"],
        [],
    ),
    "overruled without a no": (
        [
            "U: Customers in Germany say the CSV export opens as one column.",
            "A: I'll quote every field in write_csv so that commas are safe.",
            "U: Their Excel splits on semicolons. The delimiter is a semicolon for de and fr locales, and "
            "the file starts with a BOM.",
            "A: Semicolon delimiter for de and fr, with a UTF-8 BOM.",
        ],
        ["semicolon", "BOM"],
        [],
    ),
    "a question on the way": (
        [
            "U: One tenant can flood the search API and slow everyone.",
            "A: We could rate limit per IP address.",
            "U: Would that work behind their NAT?",
            "A: Not well. I'd limit per API key then.",
            "U: Per tenant, not per key - they just mint more keys. 50 requests a second with a burst of "
            "200.",
            "A: Per tenant, 50 a second, burst 200. Queue the excess or reject it?",
            "U: Reject with 429.",
            "A: Rejecting with 429.",
        ],
        ["tenant", "burst", "429"],
        [],
    ),
    "two people": (
        [
            "U: Let's use Redis for the job queue because it's already deployed.",
            "U: No, Redis loses jobs on failover. Use Postgres with SKIP LOCKED for the job queue.",
            "U: Agreed.",
        ],
        ["SKIP LOCKED"],
        ["already deployed"],
    ),
    "Chinese": (
        [
            "U: 未支付的订单一直占着库存，大促时别的用户买不到。",
            "A: 我建议下单30分钟后自动取消订单并释放库存。",
            "U: 不行，30分钟太长了。改成15分钟，因为支付渠道的二维码15分钟就失效。",
            "A: 好的，15分钟。预售订单也一样处理吗？",
            "U: 预售订单不自动取消，只发提醒。",
            "A: 最终规则：普通订单15分钟未支付就自动取消并释放库存；预售订单不自动取消，只发提醒。",
        ],
        ["15分钟", "预售", "二维码"],
        ["下单30分钟"],
    ),
    "Chinese, reversed": (
        [
            "U: 调用短信网关经常失败，验证码发不出去。",
            "A: 我打算失败后重试3次。",
            "U: 3次太少，重试5次，用指数退避。",
            "A: 明白，重试5次，指数退避。",
            "U: 等等，还是重试8次吧，网关那边说抖动最长有两分钟。",
            "A: 好的，重试8次。",
        ],
        ["8次", "指数退避"],
        ["5次"],
    ),
}

UNSETTLED = {
    "steering": [
        "U: Add a save button to the form.",
        "A: I'll put it at the top right.",
        "U: No, put it on the left.",
        "A: Moved it to the left.",
        "U: thanks",
    ],
    "more work": [
        "U: The README is outdated.",
        "A: I'll rewrite the install section and add 2 examples. Want me to proceed?",
        "U: Yes, and add 3 screenshots.",
        "A: Added 3 screenshots and rewrote the install section.",
    ],
    "left open": [
        "U: Should we move the queue to Kafka?",
        "A: I'd recommend Kafka for the replay support.",
        "U: Hmm, not sure. Let me ask the team.",
    ],
    "only refused": [
        "U: The build is slow.",
        "A: I'd recommend dropping the integration tests from CI.",
        "U: No.",
    ],
    "a permission": [
        "U: Clean up the old branches.",
        "A: Should I force-delete the unmerged ones too?",
        "U: Yes, you can force-delete them this time because they are all backed up.",
        "A: Force-deleted 12 unmerged branches.",
    ],
    "debugging": [
        "U: The app won't start.",
        "A: Which Node version are you on?",
        "U: 18.2",
        "A: Can you paste the error?",
        "U: It says port 3000 is already in use.",
        "A: Port 3000 is already in use, so kill the other process.",
    ],
    "repeated memory": [
        "U: What database does staging use?",
        "A: Staging runs PostgreSQL 16. I'd recommend testing against PostgreSQL 16.",
        "U: ok thanks",
    ],
    "a model's own decision": [
        "U: Make the export faster.",
        "A: Decision: I'll stream the export rows instead of buffering the whole file in memory.",
    ],
}


@pytest.mark.parametrize("style", SETTLED)
def test_one_atom_has_every_piece_and_marks_what_was_turned_down(style):
    lines, pieces, refused = SETTLED[style]
    [finding] = found_in(*lines)
    rule, rejected = rule_of(finding), " ".join(finding.statement.rejected)
    assert finding.statement.type == STATEMENT_TYPE_DECISION and count_tokens(finding.text) < 250
    assert [each for each in pieces if each not in rule] == []
    assert [each for each in refused if each in rule + finding.title or each not in rejected] == []
    assert all(option in finding.text.removeprefix(rule) for option in finding.statement.rejected)


@pytest.mark.parametrize("style", UNSETTLED)
def test_talk_that_settles_nothing_gives_nothing(style):
    assert found_in(*UNSETTLED[style]) == []


def test_it_has_the_problem_as_its_title_and_stands_for_the_proposal():
    lines = SETTLED["no recap"][0]
    [finding] = found_in(*lines)
    assert finding.title == lines[0][3:] and not finding.amends
    assert {"t0", "t1"} <= set(finding.covers)
    assert finding.statement.reason.startswith("the ledger uses half-even")


def test_a_choice_that_is_taken_up_again_is_not_listed_as_turned_down():
    [finding] = found_in(*SETTLED["back to an earlier choice"][0])
    assert not any("Postgres" in option for option in finding.statement.rejected)


def test_a_ruling_that_points_at_the_question_brings_it_along():
    lines = SETTLED["no recap"][0][:-1]
    [finding] = found_in(*lines, "U: Those round toward zero so we never refund more than we charged.")
    assert "what about credit notes? Those round toward zero" in finding.text.replace("What", "what")


def test_an_answer_to_advice_stays_in_its_task():
    lines = [
        "U: Thumbnail generation runs out of memory on big uploads.",
        "L: Let me look at the resizer.",
        "A: It decodes the full image. I suggest rejecting files above 20 MB.",
        "U: File size is the wrong measure, a small PNG can be a decompression bomb. Limit to 5 megapixels.",
        "L: Updating the check.",
    ]
    [finding] = found_in(*lines)
    assert len(split_tasks(turns_of(lines))) == 1 and "5 megapixels" in rule_of(finding)


def test_two_decisions_in_one_task_stay_apart():
    ids, audit = found_in(
        *[
            "U: Order ids leak our sales volume.",
            "A: I'd hash the sequence number.",
            "U: No, use UUIDv7, because support sorts by id.",
            "A: Decision: order ids are UUIDv7, so they still sort by time.",
            "U: The audit log table is also filling the disk.",
            "A: I'll keep 30 days of audit rows.",
            "U: No - compliance requires 7 years. Move rows older than a year to cold storage.",
            "A: Audit rows are kept 7 years, in cold storage after the first year.",
        ]
    )
    assert "UUIDv7" in ids.text and "audit" not in ids.text.lower()
    assert "7 years" in audit.text and audit.title == "The audit log table is also filling the disk."


def test_an_amendment_says_so_and_does_not_state_the_old_rule():
    [finding] = found_in(
        *[
            "U: The dunning rule from March isn't working out. Retrying failed cards after 24 hours lands "
            "on weekends and banks decline them.",
            "A: Then I'd push retries to 72 hours.",
            "U: That's too late for monthly plans. 48 hours, and if that falls on a weekend move it to "
            "Monday.",
            "A: Updated rule, replacing the 24-hour one: retry after 48 hours, moved to Monday when that "
            "is a weekend.",
        ]
    )
    assert finding.amends and "48 hours" in finding.text and "Retrying failed cards" not in finding.text


@pytest.mark.parametrize(
    ("lines", "current", "absent", "rejected"),
    [
        (  # a no to the closing question is none to what was said back
            [
                "U: The auditor wants shorter API key lifetimes. Keys have to expire after 60 days.",
                "A: I'll expire keys after 60 days. Should old keys be revoked after 2 hours?",
                "U: No, give them 48 hours, since keys expire on weekends too.",
                "A: API keys expire after 60 days, with 48 hours of grace.",
            ],
            ["60 days", "48 hours"],
            ["2 hours"],
            ["Should old keys be revoked after 2 hours?"],
        ),
        (  # a value that was agreed to
            [
                "U: Preview environments pile up in the cluster.",
                "A: I'd delete previews after 4 days without a push.",
                "U: Yes, do that.",
                "A: Previews are deleted after 4 days without a push.",
            ],
            ["4 days"],
            [],
            [],
        ),
        (  # an option taken by its name
            [
                "U: How should the API report a rate limit?",
                "A: GitHub answers 403 with a reset header. Shopify answers 429 with a leaky bucket.",
                "U: Let's copy Shopify. The bucket holds 40 requests, because imports come in bursts.",
                "A: Should admins be exempt?",
                "U: No, they run the biggest imports.",
            ],
            ["429", "40 requests"],
            ["403"],
            ["Should admins be exempt?"],
        ),
        (  # a change of mind after the answer to something else
            [
                "U: 导出接口需要限流",
                "A: 我打算每个租户同时只跑 1 个导出。",
                "U: 不行，同时 3 个，每天最多 50 次",
                "A: 文件要保留多久？",
                "U: 保留 7 天。等等，每天还是 20 次，因为存储太贵",
            ],
            ["同时 3 个", "20 次", "7 天"],
            ["50"],
            ["每天最多 50 次", "我打算每个租户同时只跑 1 个导出"],
        ),
    ],
)
def test_only_what_was_refused_is_turned_down(lines, current, absent, rejected):
    [finding] = found_in(*lines)
    rule = rule_of(finding)
    assert all(each in rule for each in current) and not any(each in rule for each in absent)
    assert finding.statement.rejected == rejected


def test_an_aside_is_neither_in_the_atom_nor_covered_by_it():
    lines = SETTLED["terse"][0]
    aside = [
        "A: By the way, want me to tidy the imports?",
        "U: Leave the imports to Sam's formatter upgrade next sprint.",
    ]
    [finding] = found_in(*lines[:3], *aside, *lines[3:])
    assert "Sam" not in finding.text and "t4" not in finding.covers


@pytest.mark.parametrize("ruling", ["No, make it 10 seconds.", "Make the timeout 10 seconds."])
def test_whoever_changes_one_value_of_a_proposal_takes_the_other(ruling):
    [decision] = found_in(
        "U: The webhook sender gives up too soon.",
        "A: I'd retry 5 times, with a timeout of 30 seconds.",
        f"U: {ruling}",
        "A: Done.",
    )
    assert "5 times" in rule_of(decision) and "30" not in rule_of(decision)
    assert list(decision.statement.rejected) == ["with a timeout of 30 seconds"]
