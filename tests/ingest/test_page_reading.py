"""What is read from a page's text: its summary, status, relations, cause and fix."""

import random
import time

import pytest

from teamlore.messages import word_for
from teamlore.pages.reading import read_page
from teamlore.v1.page_pb2 import PageRelation, PageStatus
from tests.ingest.formats_support import load

BODY = "\n\n## Context\n\nOrders pile up.\n\n## Decision\n\nWe queue orders in Kafka.\n"


def page_of(text, name="adr/0007-queue.md"):
    (asset,) = load(text.encode(), name).assets
    asset.provenance.origin.file = name
    return read_page(asset)


def said(page):
    relations = (
        f"{word_for(PageRelation, each.relation)} {each.path or each.title or each.record}"
        for each in page.references
        if each.relation
    )
    return "; ".join([word_for(PageStatus, page.status), *relations])


HEADERS = {
    "## Status\n\nAccepted": "accepted",
    "## 1. STATUS:\n\n✅ **Approved** on 2024-03-01": "accepted",
    "## Status\n\nPending": "proposed",
    "## Status\n\nUnder review": "proposed",
    "## Status\n\nNot accepted": "rejected",
    "## Status\n\n2021-02-03 Proposed\n\n2021-03-04 Accepted": "accepted",
    "## Status\n\nProposed → Accepted → Deprecated": "deprecated",
    "## Status\n\n~~Deprecated~~ Accepted": "accepted",
    "## Status\n\n- [ ] Rejected\n- [x] Accepted\n- [ ] Superseded": "accepted",
    "## Status\n\nAccepted (rollout pending)": "accepted",
    "## Status\n\nAccepted, rejected options are below": "accepted",
    "## Status\n\nAccepted. May be superseded by ADR-9.": "accepted",
    "## Status\n\nAccepted\n\nSuperseded by: none": "accepted",
    "## Status\n\nAccepted\n\nSuperseded by:": "accepted",
    "## Status\n\nSuperceded by [9. Use NATS](0009-nats.md)": "superseded; superseded_by 0009-nats.md",
    "## Status\n\nSuperseded by\n[the next][n]\n\n[n]: ./0009.md": "superseded; superseded_by ./0009.md",
    "## Status\n\nAccepted\nSupersedes [3. Deprecated, old](3.md)": "accepted; supersedes 3.md",
    "## Status\n\nAccepted, supersedes ADR-3 and ADR-4": "accepted; supersedes adr 3; supersedes adr 4",
    "## Status\n\nAccepted\n\nAmended by [9. More](9.md)": "accepted; amended_by 9.md",
    "## Status\n\nSuperseded in part by 0009": "partly_superseded; partly_superseded_by 9",
    "## Status\n\nSuperseded by ADR 9 (topics only)": "partly_superseded; partly_superseded_by adr 9",
    "## Status\n\nSuperseded on 2024-05-01 by ADR 9": "superseded; superseded_by adr 9",
    "## Status: Rejected": "rejected",
    "**Status**\n\nDeprecated": "deprecated",
    "* Status: superseded by [ADR-0009](0009-x.md)\n* Deciders: Ana": "superseded; superseded_by 0009-x.md",
    "**Status:** Draft | **Date:** 2024-01-02": "proposed",
    "Date: 2024-01-02 | Status: Withdrawn": "rejected",
    "Status: {proposed | rejected | accepted}": "proposed",
    "Status: Accepted\nSupersedes: N/A\nSuperseded by: —\nUpdated by: Ana": "accepted",
    "Status: Accepted\nSupersedes: Poll the database": "accepted; supersedes Poll the database",
    "Status: Final\nReplaces: 3, 4": "accepted; supersedes 3; supersedes 4",
    "Status: Final\nSuperseded-By: 9": "superseded; superseded_by 9",
    "```\nRFC: 7\nStatus: Rejected\nObsoletes: 3\n```": "rejected; supersedes 3",
    "| Field | Value |\n|-|-|\n| Status | Proposed |\n| Amends | #3 |": "proposed; amends 3",
    "| Status | Date | Author |\n|-|-|-|\n| Rejected | 2024 | Ana |": "rejected",
    "<table><tr><th>Status</th>\n<td>Obsolete</td></tr></table>": "deprecated",
    "![](https://img.shields.io/badge/status-proposed-blue)": "proposed",
    "> **Note:** This ADR has been superseded by [[Use NATS]].": "superseded; superseded_by Use NATS",
    "> [!WARNING]\n> This decision is deprecated.": "deprecated",
    "This ADR supersedes ADR 3, which we regret.": "; supersedes adr 3",
    "This decision replaces the retry policy in ADR 3.": "; partly_supersedes adr 3",
    "This ADR does not supersede ADR 3.": "",
    "ADR 2 was superseded by ADR 3.": "",
    "## History\n\nADR 2 chose polling. It was superseded by ADR 3.": "",
    "## Tools\n\nThis service was replaced by [the relay](relay.md). Replaces [cron](cron.md).": "",
    "## Links\n\n* Superseded by [ADR-9](9.md)": "superseded; superseded_by 9.md",
    "## Status\n\nProposed last March": "proposed",
    "Status: Accepted; points 2 and 4 superseded by ADR 9": "partly_superseded; partly_superseded_by adr 9",
    "Status: Accepted (2024), superseded by ADR 9 for speed": "superseded; superseded_by adr 9",
    "Status: Deprecated and replaced by ADR 9": "superseded; superseded_by adr 9",
    "Status: Accepted. ADR 2 was superseded by ADR 3": "accepted",
    "Status: Accepted. ADR 9 amends this one.": "accepted; amended_by adr 9",
    "Status: Supersedes 3 and is superseded by 9": "superseded; supersedes 3; superseded_by 9",
    "This ADR supersedes ADR-3 §2.": "; partly_supersedes adr 3",
    "This ADR supersedes ADR-3's naming rule.": "; partly_supersedes adr 3",
    "> Scope: Partially superseded by ADR-9": "partly_superseded; partly_superseded_by adr 9",
    "**Status** - Rejected": "rejected",
    "Date: 2024-01-02, Status: Proposed": "proposed",
    "## Summary\n\n### Issue\n\nOrders.\n\n### Status\n\nProposed": "proposed",
    "## Summary\n\n- Status: Awaiting sign-off\n- Owner: Ana": "proposed",
    "## Options\n\n### Polling\n\nStatus: rejected": "",
    "## Status history\n\n| Date | Status |\n|-|-|\n| 2023 | Accepted |\n| 2024 | Archived |": "deprecated",
    "## Status\n\nProposed (approved by security); implemented in a prototype": "proposed",
    "## Status\n\nProposed\n\nApproved by the board on 2024-03-01": "accepted",
    "## Status\n\nProposed | **Accepted** | Deprecated": "accepted",
    "## Status\n\nAccepted\n\nSupersedes [Old](3.md) (deprecated)": "accepted; supersedes 3.md",
    "## Status\n\n- pending: not paid\n- cancelled: by the buyer\n- completed: shipped": "",
    "Status: Accepted\nSuperseded by: (none yet)": "accepted",
    '!!! warning "Superseded"\n    Do not follow this.': "superseded",
    "```yaml\nstatus: proposed\n```": "proposed",
    "【状态】已废弃": "deprecated",
    "## 状态\n\n已接受": "accepted",
    "状态：评审中": "proposed",
    "- **状态**：已废弃": "deprecated",
    "## 状态\n\n已被 [ADR-0009](0009-新队列.md) 取代": "superseded; superseded_by 0009-新队列.md",
    "状态：已被ADR-9部分取代": "partly_superseded; partly_superseded_by adr 9",
    "状态：已取代": "superseded",
    "状态：已采纳\n取代：ADR-3": "accepted; supersedes adr 3",
    "状态：已采纳\n\n本决策取代了 ADR-3。": "accepted; supersedes adr 3",
}


@pytest.mark.parametrize(("header", "expected"), HEADERS.items())
def test_a_records_status_and_relations(header, expected):
    page = page_of(f"# 7. Queue orders\n\n{header}{BODY}")
    assert (said(page), page.record, page.summary) == (expected, "adr 7", "We queue orders in Kafka.")


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ('Status: "superseded by ADR-0009"', "superseded; superseded_by adr 9"),
        ("status: accepted\nsupersedes: [3, 0004-x.md]", "accepted; supersedes 3; supersedes 0004-x.md"),
        ("status: accepted\nsuperseded_by: [[Use NATS]]", "superseded; superseded_by Use NATS"),
        ("status: accepted\nsupersededBy: null\namends: []", "accepted"),
        ("status: proposed\ntitle: a: b", "proposed"),
        ("status: accepted\nsuperseded_by: false", "accepted"),
        ("draft: true", "proposed"),
        ("adr:\n  status: rejected", "rejected"),
    ],
)
def test_front_matter(fields, expected):
    assert said(page_of(f"---\n{fields}\n---\n# Queue orders{BODY}")) == expected


@pytest.mark.parametrize(
    "text",
    [
        "---\nstatus: draft\n---\n# Deploying\n\nDrain the queue.",
        "# Pods\n\n## Status\n\nPending pods have no node yet.",
        "# Orders\n\n## Status\n\n- Pending: not paid yet\n- Accepted: paid\n- Rejected: card declined",
        "# Index\n\n| Record | Status |\n|-|-|\n| [A](1.md) | Rejected |\n| [B](2.md) | Superseded by 3 |",
        "# Records\n\n- [One](1.md)\n  - Superseded by [Two](2.md)",
        "# 1. A\n## Status\nRejected\n## Decision\nNo.\n# 2. B\n## Status\nAccepted\n## Decision\nYes.",
        "# Design\n\n## Options\n\n### Polling\n\nStatus: rejected\n\n### Status\n\nRejected",
        "# Format\n\nWrite it so:\n\n```\nStatus: Superseded by ADR-3\n```",
        "# Migrating off the client (deprecated API)\n\nThe old client was replaced by [this](new.md).",
        "# Settings\n\nThis page extends [the guide](guide.md) with more.\n\n## Deprecated\n\n`old_flag`",
    ],
)
def test_an_ordinary_page_is_never_taken_for_history(text):
    assert page_of(text, "docs/page.md").status == 0


def test_toml_front_matter_gives_a_status():
    assert said(page_of(f'+++\ntitle = "Queue"\nstatus = "superseded"\n+++{BODY}')) == "superseded"


def test_a_record_as_people_save_it_reads_the_same():
    chance = random.Random(7)
    changes = [
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text.replace("\n\n", "\n\n\n"),
        lambda text: text.replace("Status", "STATUS").replace("## Decision", "## decision ##"),
        lambda text: text.replace(" ", "\xa0"),
        lambda text: text.replace("Accepted", "\x1b[32mAccepted\x1b[0m"),
        lambda text: text.replace("\n\n", "  \n\n"),
    ]
    for header, expected in chance.sample(sorted(HEADERS.items()), 25):
        text = f"# 7. Queue orders\n\n{header}{BODY}"
        for change in chance.sample(changes[1:], 2):
            text = change(text)
        assert said(page_of("\ufeff" + changes[0](text))) == expected, text


@pytest.mark.parametrize(
    "before",
    [
        "[![Build](https://ci/b.svg)](https://ci) [![Docs](d.svg)](docs.md)",
        '<p align="center"><img src="logo.png"></p>\n\n<!-- toc -->',
        "- [Install](#install)\n- [Use it](#use)\n\n## About",
        "## Contents\n\n1. Install\n2. Use\n\n## About",
        "**Author:** Ana\n**Last updated:** 2024-01-02",
        "[English](README.md) | [中文](README.zh.md)\n\n[TOC]",
        "| Owner | Ana |\n|-|-|\n| Tier | 1 |",
        "> Translated by volunteers, and often late.",
        "import Tabs from '@theme/Tabs';",
    ],
)
def test_the_summary_is_the_first_statement(before):
    page = page_of(
        f"# Cart\n\n{before}\n\nThe **cart** keeps [orders](o.md).\n\n## More\n\nWords.", "cart.md"
    )
    assert page.summary == "The cart keeps orders."


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.md", "# A\n\n| Date | 2024-03-15 |\n|-|-|"),
        ("a.md", "#\xa0A\n\n**Created:** 15 March 2024"),
        ("2024-03-15-a.md", "# A"),
    ],
)
def test_a_page_is_dated_by_its_header_or_its_name(name, text):
    loaded = load(text, name)
    assert (loaded.assets[0].title, loaded.times) == ("A", [("2024-03-15T00:00:00Z", 0)])


def test_a_decision_is_the_option_that_was_chosen():
    text = "# Queue\n\n## Decision\n\nWe had two options:\n\n- Kafka\n- NATS\n\nWe chose NATS for its size."
    assert page_of(text).summary == "We chose NATS for its size."


def test_links_in_every_notation_but_not_in_code():
    text = (
        "[a](a.md#top) [b][r] [c](<c d.md>) [[Tea|t]] <a href='e.html'>e</a>"
        ' [f]({{< ref "f.md" >}}) {doc}`g`'
        " [web](https://x.org/y.md) ![i](i.md) `[no](no.md)`\n\n```\n[[no]]\n```\n\n[r]: ../b%20c"
    )
    found = [each.path or each.title for each in page_of(text, "page.md").references]
    assert found == ["a.md", "../b c", "c d.md", "Tea", "e.html", "f.md", "g"]


@pytest.mark.parametrize(
    ("text", "cause", "fix"),
    [
        (
            "# Checkout outage\n\nStatus: draft\n\n## Root cause\n\nThe pool had 5 slots."
            "\n\n## Resolution\n\nWe gave it 50.",
            "The pool had 5 slots.",
            "We gave it 50.",
        ),
        (
            "# Postmortem: checkout\n\n**Root cause:** A lock was held.\n**Fix:** Release it early.",
            "A lock was held.",
            "Release it early.",
        ),
        (
            "# Checkout, 2024-03-01\n\nIt was down.\n\n## Timeline\n\nWe suspected it was caused "
            "by DNS. A restart did not fix it.\n\nIt turned out that the disk was full.\n\n"
            "After we deleted old logs it was back to normal.\n\n## Action items\n\n- Rotate logs.",
            "It turned out that the disk was full.",
            "After we deleted old logs it was back to normal.",
        ),
        (
            "# 支付故障复盘\n\n## 一、故障原因\n\n连接池耗尽。\n\n## 二、解决方案\n\n扩容连接池。",
            "连接池耗尽。",
            "扩容连接池。",
        ),
        (
            "# Slow response incident\n\n## What was the root cause?\n\nAn index was dropped."
            "\n\n## Fix\n\nTBD\n\n## Notes\n\n| Part | Finding |\n|-|-|\n| Resolution | We rebuilt it. |",
            "An index was dropped.",
            "We rebuilt it.",
        ),
        (
            "# INC-12\n\n## Contributing factors\n\n- A TTL of zero.\n\n## Follow-ups\n\n- Set it to 30.",
            "A TTL of zero.",
            "Set it to 30.",
        ),
        (
            "# Incident response guide\n\n## Timeline\n\nNote what caused it.\n\n## Root cause\n\nAsk why.",
            "",
            "",
        ),
    ],
)
def test_a_post_mortems_cause_and_fix(text, cause, fix):
    page = page_of(text, "docs/page.md")
    assert (page.cause, page.fix, page.status) == (cause, fix, 0)


@pytest.mark.parametrize(
    "piece", ["[", "[a](", "supersedes ", "被", "<a ", "## Status\n", "1 ", "- a:\n", "<!--", "|"]
)
def test_no_text_takes_long(piece):
    start = time.process_time()
    page_of("# Incident ADR\n\nStatus: Superseded by " + piece * (10_000 // len(piece)))
    assert time.process_time() - start < 3
