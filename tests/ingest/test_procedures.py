"""Which work is a procedure, and how it is drafted."""

import pytest

from teamlore.services.ingest.distilling.work.drafting import draft_of
from teamlore.services.ingest.distilling.work.runs import runs_in
from teamlore.skills import header_of, standardised
from tests.harness.work import DONE, edit, fail, run, task

OK = "4 passed"
TAG, DEPLOY = run("git tag v1.4.0"), run("./scripts/deploy.sh staging", "deployed")
HEALTH = run("curl -fsS https://staging.shop.example/health", "ok")
CODE = edit("cart.py", "a = 1", "a = 2")

VERIFIED = {
    "a release": [run("make build"), TAG, run("git push origin v1.4.0"), DEPLOY, HEALTH],
    "a rotation": [
        run("vault write pki/issue/web ttl=90d"),
        run("kubectl -n shop rollout restart deploy/web"),
        run("kubectl -n shop rollout status deploy/web", "successfully rolled out"),
    ],
    "a setup": [
        run("uv sync"),
        run("docker compose up -d db"),
        run("alembic upgrade head"),
        run("pytest", OK),
    ],
    "two upgrades": [run("alembic upgrade head"), run("helm upgrade web ./chart"), HEALTH],
    "in one chain": [run("make migrate && make seed && make test", OK)],
    "after a wrong try": [fail("./scripts/deploy.sh", "usage"), TAG, DEPLOY, HEALTH],
    "after an unrelated failure": [fail("make rollout", "No rule to make target"), TAG, DEPLOY, HEALTH],
    "within other work": [CODE, run("mix ash.codegen x"), run("mix ecto.migrate"), run("mix test", OK), CODE],
}
NO_PROCEDURE = {
    "edit and test": [CODE, fail("pytest", "1 failed"), CODE, run("pytest", OK), run("ruff check")],
    "commit and push": [
        run("git add -A && git commit -m x"),
        run("git pull --rebase && git push"),
        run("gh pr create --fill"),
        run("pytest", OK),
    ],
    "installing": [run("npm install"), run("pip install -r requirements.txt"), run("pytest", OK)],
    "an install and one more command": [run("npm install"), run("npm run generate"), run("npm test", OK)],
    "looking": [run("kubectl get pods"), run("docker ps"), run("aws s3 ls"), HEALTH],
    "tidying": [run("mkdir out"), run("rm -rf build"), run("cp a b"), run("pytest", OK)],
    "one command": [DEPLOY, HEALTH],
    "a check that failed": [
        TAG,
        DEPLOY,
        fail("curl -f https://staging.shop.example/health", "curl: (22) 502"),
    ],
    "a last step that failed": [run("make migrate"), TAG, fail("./scripts/deploy.sh staging", "denied")],
    "code between": [run("make migrate"), CODE, run("make seed"), run("pytest", OK)],
    "a way round a safeguard": [TAG, run("git push --force"), DEPLOY, HEALTH],
}


@pytest.mark.parametrize("name", VERIFIED)
def test_operations_and_then_a_check_are_a_verified_procedure(name):
    (found,) = runs_in(task("Ship the shop to staging.", *VERIFIED[name], DONE))
    text = draft_of(found).text()
    assert found.is_verified and standardised(text, "") == (text, [])


@pytest.mark.parametrize("name", NO_PROCEDURE)
def test_other_work_is_no_procedure(name):
    assert not runs_in(task("Ship the shop to staging.", *NO_PROCEDURE[name], DONE))


def test_a_procedure_waits_until_its_agent_has_finished():
    assert not runs_in(task("Ship it to staging.", TAG, DEPLOY, HEALTH))


def test_a_draft_has_its_steps_in_order_and_its_check_apart():
    version = edit("/home/ana/shop/pyproject.toml", 'version = "1.3"', 'version = "1.4"')
    turns = ["Cut the 1.4 release: staging first.", run("cat NOTES"), version, run("make test", OK), TAG]
    (found,) = runs_in(task(*turns, "yes, go ahead", DEPLOY, HEALTH, DONE))
    text = draft_of(found).text()
    order = [
        "## Trigger",
        "## Boundaries",
        "branch `main`",
        "## Steps",
        '+ version = "1.4"',
        "make test",
        "v1.4.0",
    ]
    places = [text.index(each) for each in [*order, "deploy.sh staging", "## Validation", "curl -fsS"]]
    assert places == sorted(places) and "NOTES" not in text and "/home/ana" not in text
    assert header_of(text).description.startswith("Use for: Cut the 1.4 release: staging first.")


def test_a_chinese_request_is_the_trigger_and_the_commands_give_the_name():
    (found,) = runs_in(task("把新版本发布到预发环境", TAG, DEPLOY, HEALTH, DONE))
    header = header_of(draft_of(found).text())
    assert header.name == "git-tag-deploy-sh" and "把新版本发布到预发环境" in header.description
