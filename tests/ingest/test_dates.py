"""Relative dates are resolved on the speaker's calendar, and never guessed."""

from datetime import datetime, timedelta

import pytest

from teamlore.services.ingest.distilling.model import Finding
from teamlore.services.ingest.distilling.statements.dates import resolve_dates
from teamlore.v1.asset_pb2 import Asset
from teamlore.v1.statement_pb2 import Quote, Statement

FRIDAY_NIGHT = "2026-04-10T01:30:00+08:00"  # Thursday in UTC


def turn(text, at):
    time, asset = datetime.fromisoformat(at), Asset(text=text)
    asset.provenance.said_time.FromDatetime(time)
    asset.provenance.utc_offset_minutes = time.utcoffset() // timedelta(minutes=1)
    return asset


def dated(text, at=FRIDAY_NIGHT):
    finding = Finding(text, Statement(quotes=[Quote(source="t", text=text)]))
    for _ in range(2):  # the second time changes nothing
        resolve_dates(finding, {"t": turn(text, at)})
    assert finding.statement.quotes[0].text == text
    return finding.text, finding.statement.event_date


@pytest.mark.parametrize(
    ("phrase", "day"),
    [
        ("Yesterday", "2026-04-09"),
        ("today", "2026-04-10"),
        ("the day before yesterday", "2026-04-08"),
        ("tomorrow", "2026-04-11"),
        ("ten days ago", "2026-03-31"),
        ("last Friday", "2026-04-03"),
        ("昨天", "2026-04-09"),
        ("大前天", "2026-04-07"),
        ("3天前", "2026-04-07"),
        ("上周五", "2026-04-03"),
        ("下周一", "2026-04-13"),
    ],
)
def test_a_day_is_written_beside_the_words(phrase, day):
    assert dated(f"{phrase} we moved") == (f"{phrase} ({day}, UTC+08:00) we moved", day)


def test_the_same_moment_is_another_day_elsewhere():
    assert dated("yesterday", "2026-04-09T10:30:00-07:00") == (
        "yesterday (2026-04-08, UTC-07:00)",
        "2026-04-08",
    )


def test_a_month_or_a_year_is_no_events_day():
    assert dated("last month", "2026-01-31T12:00:00+00:00") == ("last month (2025-12, UTC)", "")
    assert dated("去年迁移的") == ("去年 (2025, UTC+08:00)迁移的", "")


@pytest.mark.parametrize(
    "phrase", ["next Friday", "last Monday", "on Monday", "last week", "last night", "about 3 days ago"]
)
def test_an_ambiguous_date_gets_only_the_day_on_which_it_was_said(phrase):
    assert dated(phrase) == (f"{phrase} (said on 2026-04-10, UTC+08:00)", "")


@pytest.mark.parametrize(
    "text",
    [
        "We deploy on Tuesdays.",
        "The nightly job loads yesterday's orders.",
        "Call date.today() or pass `--since yesterday`.",
        "Tokens expire in 3 days.",
        "Reports cover the last month.",
        "删除30天前的日志",
        "之前天气接口用的是 v1",
        "线上周一发布",
    ],
)
def test_words_about_no_one_day_are_left_alone(text):
    assert dated(text) == (text, "")


def test_two_days_give_no_events_day():
    text, day = dated("We froze main yesterday and release tomorrow.")
    assert "2026-04-09" in text and "2026-04-11" in text and not day


def test_each_date_is_read_by_the_turn_that_has_it():
    turns = {
        "a": turn("It broke yesterday.", FRIDAY_NIGHT),
        "b": turn("Fixed today.", "2026-04-13T09:00:00+08:00"),
    }
    statement = Statement(quotes=[Quote(source="b", text="Fixed today.")])
    resolve_dates(finding := Finding("Fixed today.", statement, title="It broke yesterday."), turns)
    assert ("2026-04-09" in finding.title, statement.event_date) == (True, "2026-04-13")
