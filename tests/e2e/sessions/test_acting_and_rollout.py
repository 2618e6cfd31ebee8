"""Whom a session acts as, how far it uses memory, and which of its words may be kept."""

from teamlore.v1 import session_pb2 as pb
from teamlore.v1.audit_pb2 import AUDIT_CATEGORY_ACCESS, ListAuditEntriesRequest
from teamlore.v1.auth_pb2 import CreateTaskRequest, UpdateTaskRequest
from teamlore.v1.ingest_pb2 import QueueTurnsRequest
from teamlore.v1.rollout_pb2 import GetRolloutRequest, SetRolloutRequest
from teamlore.v1.session_pb2 import MODE_CAPTURE_ONLY, MODE_OFF, MODE_ON, Acting
from tests.harness.account import Account, error_line
from tests.harness.conversations import ABOUT_DEPLOY, ABOUT_RETRY, DEPLOY, RETRY, Chat, shared
from tests.harness.governing import edit, settled
from tests.harness.people import caller, failure, listed, reason
from tests.harness.waiting import wait_until


def terms(client, session="", repository=""):
    return client.sessions.GetSession(pb.GetSessionRequest(session=session, repository=repository))


def set_defaults(client, **acting):
    return client.sessions.SetDefaults(pb.SetDefaultsRequest(acting=acting))


def roll(client, mode, **rule):
    return client.rollout.SetRollout(SetRolloutRequest(rule={"mode": mode, **rule}))


def queue(client, session, repository=""):
    turns = [{"id": "1", "role": "TURN_ROLE_USER", "text": "We never squash release branches."}]
    return client.ingest.QueueTurns(
        QueueTurnsRequest(session=session, turns=turns, repository=repository)
    ).queued


def new_task(client, **task):
    return client.auth.CreateTask(CreateTaskRequest(task={"goal": "Ship", **task})).id


def test_a_member_of_several_teams_reads_in_all_and_is_captured_privately_in_the_first(firm):
    shared(firm.user("ana", "web"), RETRY), shared(firm.user("cy", "core"), DEPLOY)
    firm.user("bo", "web")
    bo = firm.user("bo", "core")
    chat = Chat(bo)
    assert RETRY in chat.say(ABOUT_RETRY) and DEPLOY in chat.say(ABOUT_DEPLOY)
    assert (chat.reply.acting, chat.reply.captured, terms(bo).home_team) == (Acting(), True, "web")
    assert queue(bo, chat.session) == 1
    (turn,) = wait_until(lambda: listed(bo, session=chat.session))
    assert turn.team == "web" and not listed(firm.client("ana"), session=chat.session)


def test_headers_come_before_the_sessions_choice_and_that_before_the_defaults(company):
    for team in ("core", "web", "data"):
        bo = company.user("bo", team)
    company.agent("bot", "core", ["bo"]), company.agent("other", "core", ["bo"])
    task = new_task(company.client("bo", team="core"))
    by_default = Acting(team="core", agent="bot", task=task)
    assert set_defaults(bo, agent="Bot", task=task).acting == by_default
    chat = Chat(bo)
    assert chat.send().acting == by_default
    assert terms(company.client("bo", agent="other")).acting == Acting(team="core", agent="other", task=task)

    chat.update(acting={"team": "web"})
    assert chat.send().acting == terms(bo, f"{chat.session}/subagent").acting == Acting(team="web")
    assert chat.but(client=company.client("bo", team="data")).send().acting == Acting(team="data")
    assert chat.update(acting={"team": "core"}).acting == Acting(team="core")
    assert chat.update(acting={}).acting == by_default
    assert set_defaults(bo).acting == Acting()


def test_a_stale_choice_is_passed_over_but_a_wrong_one_is_refused(firm):
    firm.user("bo", "web")
    bo = firm.user("bo", "core")
    firm.agent("bot", "core", ["bo"])
    in_core = firm.client("bo", team="core")
    task = new_task(in_core)
    set_defaults(bo, agent="bot", task=task)
    firm.grant("bot", "core", [])
    done = {"id": task, "state": "TASK_STATE_DONE"}
    in_core.auth.UpdateTask(UpdateTaskRequest(task=done, update_mask={"paths": ["state"]}))
    assert (terms(bo).acting, len(terms(bo).notices)) == (Acting(team="core"), 2)
    assert reason(set_defaults, bo, task=task) == "WRONG_STATE"

    firm.leave("bo", "core")
    chat = Chat(bo)
    assert chat.send("hello").acting == Acting(team="web") and queue(bo, chat.session) == 1
    for error in (failure(Chat(in_core).send, "hello"), failure(chat.update, acting={"team": "core"})):
        assert (error.reason, error.message) == ("NOT_ALLOWED", "you are not in a team named 'core'")
    firm.leave("bo", "web")
    assert not Chat(bo).send("hello").captured and queue(bo, "s") == 0


def test_a_team_or_an_agent_is_named_by_its_id_too(firm):
    firm.user("bo", "web"), firm.user("bo", "core")
    bot = caller(firm.agent("bot", "core", ["bo"]))
    team_id = bot.memberships[0].team.id
    for name in ("bo", "bot"):
        assert terms(firm.client(name, team=team_id, agent=bot.id)).acting == Acting(team="core", agent="bot")
    for acting in ({"team": team_id}, {"agent": bot.id}):
        assert reason(caller, firm.client("admin", **acting)) == "NOT_ALLOWED"


def test_sync_brings_a_pinned_task_the_newest_version(firm):
    note = shared(firm.admin, RETRY)
    chat = Chat(firm.admin)
    chat.update(acting={"task": new_task(firm.admin)})
    assert RETRY in chat.say(ABOUT_RETRY)
    edit(firm.admin, note, text=RETRY.replace("five", "nine"))
    settled(firm.admin)
    assert chat.say(ABOUT_RETRY) == ""
    chat.update(sync=True)
    assert "nine times" in chat.say("go on")


def test_a_lower_mode_gives_nothing_new_and_takes_nothing_back(company):
    admin = company.admin
    shared(admin, RETRY), shared(admin, DEPLOY)
    chat = Chat(settled(admin))
    first = chat.say(ABOUT_RETRY)
    for mode, kept in ((MODE_CAPTURE_ONLY, 1), (MODE_OFF, 0)):
        roll(admin, mode)
        assert (chat.say(ABOUT_DEPLOY), chat.shown, chat.reply.withdrawn) == ("", first, False)
        assert (chat.reply.mode, chat.reply.captured, queue(admin, chat.session)) == (mode, bool(kept), kept)
    roll(admin, None)
    assert DEPLOY in chat.say(ABOUT_DEPLOY)


def test_the_strictest_rule_wins_and_others_can_be_off_but_for_one_repository(firm):
    admin, bot = firm.admin, firm.agent("bot", "default")

    def modes(client=admin):
        return [terms(client, "", each).mode for each in ("git@github.com:Acme/shop.git", "acme/blog", "")]

    roll(admin, MODE_OFF, repository="acme/shop")
    assert modes() == [MODE_OFF, MODE_ON, MODE_OFF]  # an unknown repository could be that one
    assert "does not say" in terms(admin).notices[0]
    roll(admin, MODE_ON, repository="*")
    assert modes() == [MODE_OFF, MODE_ON, MODE_ON]
    roll(admin, MODE_OFF, repository="*"), roll(admin, MODE_ON, repository="acme/shop")
    assert modes() == [MODE_ON, MODE_OFF, MODE_OFF]
    assert (queue(admin, "s", "acme/shop"), queue(admin, "s", "acme/blog")) == (1, 0)
    roll(admin, MODE_CAPTURE_ONLY, agent="bot")
    assert (modes(bot)[0], modes()[0]) == (MODE_CAPTURE_ONLY, MODE_ON)
    roll(admin, MODE_OFF, all_teams=True, repository="https://github.com/acme/shop")
    assert modes() == [MODE_OFF] * 3


def test_work_that_could_be_for_a_team_that_is_off_is_off(firm):
    firm.user("bo", "web")
    bo = firm.user("bo", "core")
    roll(firm.admin, MODE_OFF, team="web"), roll(firm.admin, MODE_ON, team="core", repository="acme/shop")
    assert terms(bo).mode == MODE_OFF and "choose that team" in terms(bo).notices[0]
    claimed = terms(bo, "", "acme/shop")
    assert (claimed.mode, claimed.home_team) == (MODE_ON, "core")
    assert set_defaults(bo, team="core").mode == MODE_ON


def test_only_admins_set_the_rollout_and_it_is_audited(firm):
    lead, member = firm.user("ana", "core", "admin"), firm.user("bo", "core", "reviewer")
    outsider = firm.user("cy", "web", "admin")
    for client, rule in ((member, {}), (outsider, {"team": "core"}), (lead, {"all_teams": True})):
        assert reason(roll, client, MODE_OFF, **rule) == "NOT_ALLOWED"
    assert reason(roll, lead, MODE_OFF, agent="nobody") == "NOT_FOUND"
    assert reason(roll, lead, MODE_OFF, agent="bot", repository="acme/shop") == "INVALID_ARGUMENT"
    rules = roll(lead, MODE_OFF, repository="https://ana:hunter2@github.com/acme/shop.git")
    assert member.rollout.GetRollout(GetRolloutRequest()) == rules
    assert not outsider.rollout.GetRollout(GetRolloutRequest()).rules
    wanted = ListAuditEntriesRequest(method="SetRollout", category=AUDIT_CATEGORY_ACCESS)
    (entry,) = firm.admin.audit.ListAuditEntries(wanted).entries
    assert entry.details == "rule.team=core rule.repository=github.com/acme/shop rule.mode=MODE_OFF"


def test_what_was_said_while_capture_was_off_stays_out_of_reach(firm):
    chat = Chat(firm.admin)
    chat.say("one"), chat.tool(), chat.say("two")
    assert chat.reply.kept_since == chat.anchors[0]
    chat.update(captured=False)
    assert (chat.send("a secret").kept_since, queue(firm.admin, f"{chat.session}/subagent")) == ("", 0)
    chat.update(captured=True)
    chat.say("a secret")  # a retry
    assert (chat.reply.kept_since, chat.reply.captured) == ("", False)
    chat.say("three"), chat.tool()
    assert chat.reply.kept_since == chat.anchors[-2]
    chat.situation = {"repository": "acme/blog"}
    assert chat.send("four").kept_since == chat.anchor


def test_the_commands(firm):
    firm.user("admin", "core")
    with Account(firm.server, firm.keys["admin"]) as admin:
        assert "kept in default" in admin.output("use")
        assert admin.output("use", "--team", "Core").splitlines()[0] == "Team:   core"
        assert "'web'" in error_line(admin.run("use", "--team", "web"))
        done = admin.run("rollout", "capture-only", "--team", "core", "--repo", "acme/shop")
        assert done.stdout.split()[3:] == ["core", "acme/shop", "capture-only"] and "'*'" in done.stderr
        assert "no rules" in admin.output("rollout", "clear", "--team", "core", "--repo", "acme/shop")
