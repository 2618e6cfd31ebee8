"""What tool calls teach: steps, fixes and failed paths."""

import json
import random
import time

import pytest

from teamlore.failures.lines import error_lines
from teamlore.failures.quotes import Failure
from teamlore.services.ingest.distilling.work.fixes import find_fixes
from teamlore.services.ingest.distilling.work.runs import runs_in
from teamlore.services.ingest.distilling.work.steps import Act, Outcome, steps_of
from teamlore.shorten import shorten
from teamlore.v1.statement_pb2 import STATEMENT_TYPE_FAILED_PATH, STATEMENT_TYPE_FIX
from tests.harness.distilling import assistant, call
from tests.harness.work import DONE, edit, fail, run, task, write

YAML = "ERROR tests/test_cart.py\nE   ModuleNotFoundError: No module named 'yaml'\n1 error in 0.1s"
KEY = "Traceback (most recent call last):\n  File \"/home/ana/shop/cart.py\", line 9\nKeyError: 'currency'"
REFUSED = (
    'psycopg.OperationalError: connection to server at "localhost", port 5433 failed: Connection refused'
)
OPENSSL = "Error: error:0308010C:digital envelope routines::unsupported"
OK = "4 passed in 0.2s"
INSTALL = run("pip install pyyaml", "Successfully installed pyyaml-6.0")
MEND = edit("/home/ana/shop/cart.py", 'unit = order["currency"]', 'unit = order.get("currency", "EUR")')
UNMEND = edit("/home/ana/shop/cart.py", 'unit = order.get("currency", "EUR")', 'unit = order["currency"]')


def learned(*turns, asked="Get the build working."):
    whole = task(asked, *turns, DONE)
    found = find_fixes(whole)
    held = {
        turn.id: [
            turn.text,
            *(text for each in turn.turn.tool_calls for text in (each.arguments, each.result)),
        ]
        for turn in whole.turns
    }
    for quote in (quote for each in found for quote in each.statement.quotes):
        assert quote.text and any(quote.text in text for text in held[quote.source])
    kinds = (STATEMENT_TYPE_FIX, STATEMENT_TYPE_FAILED_PATH)
    return [[each for each in found if each.statement.type == kind] for kind in kinds]


FIXES = {
    "an install": ([fail("pytest", YAML), INSTALL, run("pytest -q", OK)], "run `pip install pyyaml`"),
    "a chain": ([fail("pytest", YAML), run("pip install pyyaml && pytest", OK)], "run `pip install pyyaml`"),
    "a launcher": ([fail("pytest", YAML), run("uv run pytest", OK)], "run it as `uv run pytest`"),
    "a wider check": ([fail("pytest tests/test_cart.py -x", YAML), INSTALL, run("pytest", OK)], "pyyaml"),
    "the failing file": ([fail("pytest", YAML), INSTALL, run("pytest tests/test_cart.py", OK)], "pyyaml"),
    "a verdict in a pipe": (
        [run("pytest | tail", f"{YAML}\n1 failed"), INSTALL, run("pytest | tail", OK)],
        "pyyaml",
    ),
    "an edit": ([fail("pytest", KEY), MEND, run("pytest", OK)], "in cart.py replace `unit = order["),
    "a service": (
        [
            fail("make test", REFUSED),
            run("docker ps", "none"),
            run("docker compose up -d db"),
            run("make test", OK),
        ],
        "Fix: run `docker compose up -d db`.",
    ),
    "a pipe that frees a port": (
        [
            fail("npm run e2e", "Error: listen EADDRINUSE: address already in use :::3000"),
            run("lsof -ti:3000 | xargs kill"),
            run("npm run e2e", OK),
        ],
        "run `lsof -ti:3000 | xargs kill`",
    ),
    "a cloud's command": (
        [
            fail("kubectl apply -f web.yaml", "error: You must be logged in to the server (Unauthorized)"),
            run("aws eks list-clusters"),
            run("aws eks update-kubeconfig --name shop"),
            run("kubectl apply -f web.yaml", "configured"),
        ],
        "Fix: run `aws eks update-kubeconfig --name shop`.",
    ),
    "a variable": (
        [
            fail("npm run build", OPENSSL),
            run("NODE_OPTIONS=--openssl-legacy-provider npm run build", "built"),
        ],
        "NODE_OPTIONS=--openssl-legacy-provider",
    ),
    "an option": (
        [
            fail(
                "npm install", "npm ERR! code ERESOLVE\nnpm ERR! ERESOLVE unable to resolve dependency tree"
            ),
            run("npm install --legacy-peer-deps", "added 9 packages"),
        ],
        "--legacy-peer-deps",
    ),
    "another build of a package": (
        [
            fail("pip install psycopg2", "Error: pg_config executable not found."),
            run("pip install psycopg2-binary", "Successfully installed psycopg2-binary"),
        ],
        "psycopg2-binary",
    ),
    "a build": (
        [
            fail("npm test", "Error: Cannot find module '@shop/core/dist/index.js'"),
            run("npm run build", "built"),
            run("npm test", OK),
        ],
        "run `npm run build`",
    ),
    "generated code": (
        [
            edit("src/user.ts", "a", "prisma.invoice.findMany()"),
            fail(
                "npx tsc",
                "src/user.ts(3,8): error TS2339: Property 'invoice' does not exist on type 'PrismaClient'.",
            ),
            run("npx prisma generate", "Generated"),
            run("npx tsc"),
        ],
        "prisma generate",
    ),
    "a dependency beside other work": (
        [fail("pytest", YAML), edit("web/menu.py", "a = 1", "a = 2"), INSTALL, run("pytest", OK)],
        "Fix: run `pip install pyyaml`.",
    ),
    "a dependency that is installed later": (
        [
            fail("pytest", YAML),
            run("echo pyyaml >> requirements.txt"),
            fail("pytest", YAML),
            run("pip install -r requirements.txt"),
            run("pytest", OK),
        ],
        "in requirements.txt add `pyyaml`; run `pip install -r requirements.txt`",
    ),
    "an error in a tool's own words": (
        [
            fail("./check.sh", "schema snapshot is invalid for shard orders"),
            run("make schema"),
            run("./check.sh", "ok"),
        ],
        "make schema",
    ),
    "an error in Chinese": (
        [
            fail("make test", "错误：找不到配置文件 gateway.yaml"),
            run("cp gateway.example gateway.yaml"),
            run("make test", OK),
        ],
        "cp gateway.example",
    ),
}


@pytest.mark.parametrize("name", FIXES)
def test_a_change_between_an_error_and_a_pass_is_a_fix(name):
    turns, remedy = FIXES[name]
    (fix,), failed_paths = learned(*turns)
    assert remedy in fix.text and "/home/ana" not in fix.text and not failed_paths
    assert fix.statement.error_signature and fix.how_to_verify
    output = next(step.call.result for step in steps_of(task(*turns).turns) if step.errors)
    assert any(Failure(line).quoted_in(fix.text) for line in error_lines(output))


NOTHING = {
    "a flaky rerun": [fail("pytest", REFUSED), run("sleep 5"), run("pytest -v", OK)],
    "only looking": [fail("pytest", REFUSED), run("pip list"), run("docker ps"), run("pytest", OK)],
    "another branch": [fail("pytest", KEY), MEND, run("git stash && pytest", OK)],
    "no rerun": [fail("pytest", YAML), INSTALL],
    "another check": [fail("pytest", YAML), INSTALL, run("ruff check", "All checks passed!")],
    "other tests": [fail("pytest", YAML), INSTALL, run("pytest tests/test_menu.py", OK)],
    "a filter": [fail("pytest", KEY), MEND, run("pytest -k menu", OK)],
    "another package": [fail("cd api && pytest", KEY), MEND, run("cd web && pytest", OK)],
    "nothing was tested": [fail("pytest", KEY), MEND, run("pytest", "no tests ran in 0.01s")],
    "a pipe": [fail("pytest", YAML), INSTALL, run("pytest | head -1", "test session starts")],
    "or true": [fail("pytest", YAML), INSTALL, run("pytest > log || true")],
    "the background": [
        fail("pytest", YAML),
        INSTALL,
        run("pytest", "Command running in background with ID: 1"),
    ],
    "leaving a test out": [fail("pytest", YAML), run("pytest --ignore tests/test_cart.py", OK)],
    "skipping a test": [fail("pytest", KEY), edit("t.py", "", "@pytest.mark.skip"), run("pytest", OK)],
    "skipping a hook": [
        fail("git commit -m x", "error: hook secrets-scan failed"),
        run("git commit -m x --no-verify"),
    ],
    "forcing": [fail("git push", "error: GH006 protected branch update failed"), run("git push --force")],
    "a wrong option": [
        fail("pytest --fast", "pytest: error: unrecognized arguments: --fast"),
        run("pytest", OK),
    ],
    "a misspelt package": [
        fail("pip install reqests", "ERROR: No matching distribution found for reqests"),
        run("pip install requests", "Successfully installed requests"),
    ],
    "an own typo": [
        edit("cart.py", "a = 1", "a = totl"),
        fail("pytest", "NameError: name 'totl' is not defined"),
        edit("cart.py", "a = totl", "a = total", "It failed because of a typo."),
        run("pytest", OK),
    ],
    "an unused import": [
        fail("go build", 'cart.go:3:2: "os" imported and not used'),
        edit("cart.go", 'import "os"', ""),
        run("go build"),
    ],
    "own broken settings": [
        edit("ci.yaml", "a: 1", "a: 1: 2"),
        fail("make check", "Error: ci.yaml: mapping values are not allowed here"),
        edit("ci.yaml", "a: 1: 2", "a: 2"),
        run("make check", OK),
    ],
    "an own script": [
        write("go.sh", "ls"),
        fail("./go.sh", "bash: ./go.sh: Permission denied"),
        run("chmod +x go.sh"),
        run("./go.sh", "a"),
    ],
    "red, then green": [
        write("tests/test_tax.py", "def test_tax(): ..."),
        fail("pytest", "FAILED tests/test_tax.py\nValueError: unsupported currency CHF"),
        edit("tax.py", "RATES = {}", "RATES = {'CHF': 8}"),
        run("pytest", OK),
    ],
    "a timeout that passed": [
        fail("pytest", "TimeoutError: fetching rates timed out"),
        edit("menu.py", "a = 1", "a = 2"),
        run("pytest", OK),
    ],
    "a rewrite": [fail("pytest", KEY), write("cart.py", "\n".join(map(str, range(99)))), run("pytest", OK)],
}


@pytest.mark.parametrize("name", NOTHING)
def test_what_no_teammate_could_use_is_refused(name):
    assert learned(*NOTHING[name]) == [[], []]


def test_a_fix_has_the_cause_that_was_named_and_no_guess():
    said = "Maybe the cache is stale. Let me look. Old orders are missing the `currency` field."
    mend = edit("cart.py", "a = order['currency']", "a = order.get('currency')", said)
    (fix,), _ = learned(fail("cd api && pytest", KEY), mend, run("cd api && pytest -q", OK))
    assert "\nCause: Old orders are missing the `currency` field.\n" in fix.text and "cache" not in fix.text
    assert (fix.how_to_verify, fix.statement.paths) == ("cd api && pytest -q", ["cart.py"])


def test_a_chinese_task_gets_a_chinese_fix():
    install = run("pip install pyyaml", said="可能是网络问题。原因是虚拟环境里缺少 pyyaml。")
    (fix,), _ = learned(fail("pytest", YAML), install, run("pytest", OK), asked="把测试跑通")
    assert "原因是虚拟环境里缺少 pyyaml。\n修复：运行 `pip install pyyaml`。" in fix.text


def test_a_change_that_left_the_error_is_a_failed_path_and_no_part_of_the_fix():
    clean = run("pip install --upgrade pip")
    (fix,), (failed,) = learned(fail("pytest", YAML), clean, fail("pytest", YAML), INSTALL, run("pytest", OK))
    assert "--upgrade" not in fix.text and "Did not work: run `pip install --upgrade pip`" in failed.text
    assert failed.statement.reason == "The error stayed when `pytest` was run again, on branch main"
    assert failed.statement.error_signature == fix.statement.error_signature and not failed.how_to_verify


@pytest.mark.parametrize(
    "undo",
    [UNMEND, run("git checkout -- cart.py"), run("git reset --hard"), assistant("", call("/undo", ""))],
)
@pytest.mark.parametrize("had_passed", [False, True])
def test_a_change_that_was_taken_back_is_no_fix(undo, had_passed):
    rerun = run("pytest", OK)
    fixes, (failed,) = learned(fail("pytest", KEY), MEND, *([rerun, undo] if had_passed else [undo, rerun]))
    assert not fixes and "taken back" in failed.text and "order.get" in failed.text


def test_errors_that_follow_each_other_keep_their_own_fixes():
    up = run("docker compose up -d db")
    turns = [fail("pytest", YAML), INSTALL, fail("pytest", REFUSED), up]
    assert learned(*turns) == [[], []]
    (first, second), _ = learned(*turns, run("pytest", OK))
    assert "pyyaml" in first.text and "docker" not in first.text
    assert "docker" in second.text and "pyyaml" not in second.text


PATCH = (
    "*** Begin Patch\n*** Update File: /home/ana/shop/cart.py\n@@\n keep\n-old = 1\n+new = 2\n*** End Patch"
)
LONG = {"file_path": "cart.py", "old_string": "old = 1", "new_string": "new = 2", "more": ['"a"'] * 2000}


@pytest.mark.parametrize(
    ("name", "given", "output"),
    [
        ("edit", '{"filePath": "cart.py", "oldString": "old = 1", "newString": "new = 2"}', ""),
        (
            "MultiEdit",
            '{"file_path": "cart.py", "edits": [{"old_string": "old = 1", "new_string": "new = 2"}]}',
            "",
        ),
        ("Edit", shorten(json.dumps(LONG), 4001), ""),
        ("str_replace_editor", '{"command": "str_replace", "path": "cart.py", "new_str": "new = 2"}', ""),
        ("apply_patch", PATCH, ""),
        ("apply_patch", json.dumps({"input": PATCH}), ""),
        ("shell", json.dumps({"command": ["apply_patch", PATCH]}), ""),
        ("edit", "cart.py\n<<<<<<< SEARCH\nold = 1\n=======\nnew = 2\n>>>>>>> REPLACE", ""),
        ("bash", "edit 1:1\nnew = 2\nend_of_edit", "[File: cart.py (1 lines total)]"),
        ("Bash", json.dumps({"command": "sed -i 's/old = 1/new = 2/' cart.py"}), ""),
        ("Bash", json.dumps({"command": "cat > cart.py <<'EOF'\nnew = 2\nEOF"}), ""),
    ],
)
def test_every_agents_edit_is_read(name, given, output):
    (step,) = steps_of(task(assistant("", call(name, given, output))).turns)
    assert (step.act, step.files) == (Act.CHANGE, ("cart.py",))
    assert [(each.path, each.added) for each in step.edits] == [("cart.py", ["new = 2"])]


@pytest.mark.parametrize(
    ("name", "given", "output", "outcome"),
    [
        (
            "shell",
            '{"command": ["bash", "-lc", "pytest"]}',
            '{"output": "", "metadata": {"exit_code": 2}}',
            "FAILED",
        ),
        ("exec_command", '{"cmd": "pytest"}', "Process exited with code 0\nOutput:\nok", "PASSED"),
        ("exec_command", '{"cmd": "pytest"}', "Process running with session ID 7\nOutput:\n", "UNKNOWN"),
        (
            "run_terminal_cmd",
            '{"command": "pytest"}',
            "ModuleNotFoundError: No module named 'yaml'",
            "FAILED",
        ),
        ("/test", "pytest", "1 failed, 2 passed", "FAILED"),
        ("Bash", '{"command": "source env.sh; pytest"}', "fine", "PASSED"),
        ("Bash", '{"command": "pytest"}', "The user doesn't want to proceed with this tool use.", "DECLINED"),
        ("Bash", '{"command": "pytest"}', "", "UNKNOWN"),
    ],
)
def test_every_agents_check_is_judged(name, given, output, outcome):
    (step,) = steps_of(task(assistant("", call(name, given, output))).turns)
    assert step.is_check and step.outcome == Outcome[outcome]


def test_any_order_of_calls_and_any_cut_of_them_is_read():
    chance = random.Random(7)
    pool = [turn for turns in [*NOTHING.values(), *(each for each, _ in FIXES.values())] for turn in turns]
    for _ in range(60):
        turns = chance.choices(pool, k=12)
        for place in chance.sample(range(12), 3):
            whole = turns[place].tool_calls[0]
            given = whole.arguments[chance.randrange(14) :][: chance.randrange(60)]
            turns[place] = assistant("", call(whole.name, given, whole.result, whole.failed))
        fixes, failed_paths = learned(*turns)
        assert all(each.statement.error_signature for each in fixes + failed_paths)
        runs_in(task("Go.", *turns, DONE))


@pytest.mark.parametrize(
    "piece", ["a", " ", "'", '"', "\\", "a=", "sudo ", "-x ", "s/", "<<", "(", "a/", "\n"]
)
def test_long_odd_input_is_read_quickly(piece):
    text = (piece * 4000)[:3900]
    turns = [
        fail(f"pytest {text}", f"{KEY} {text}", text),
        edit(text, text, "b"),
        run(text),
        run(f"pytest {text}", OK),
    ]
    started = time.process_time()
    learned(*turns, run(f"echo {text} > a"))
    runs_in(task("Go.", *turns, DONE))
    assert time.process_time() - started < 0.5
