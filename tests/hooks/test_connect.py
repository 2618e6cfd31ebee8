"""`teamlore connect` changes a client's settings, and nothing that is the user's."""

import codecs
import json
import tomllib

import pytest

from teamlore.errors import TeamloreError
from teamlore.hooks.setup import jsonc
from tests.harness.account import error_line
from tests.harness.git import git

THEIR_HOOK = {"type": "command", "command": "notify --token SECRET-1"}
THEIR_SERVERS = {"db": {"command": "db", "env": {"PIN": "SECRET-2"}}}
SETTINGS = {
    "claude-code": {
        ".claude/settings.json": json.dumps({"hooks": {"Stop": [{"hooks": [THEIR_HOOK]}]}}, indent=4),
        ".claude.json": json.dumps({"mcpServers": THEIR_SERVERS, "primaryApiKey": "SECRET-3"}),
    },
    "codex": {
        ".codex/hooks.json": json.dumps({"hooks": {"Stop": [{"hooks": [THEIR_HOOK]}]}}, indent="\t") + "\n",
        ".codex/config.toml": "# Mine\n[mcp_servers.db]\ncommand = 'db'\n\n# SECRET-4\nargs = ['SECRET-5']",
    },
    "opencode": {
        ".config/opencode/opencode.jsonc": '// Mine\n{\n  "mcp": { },\n  "k": "SECRET-6", /* SECRET-7 */\n}\n'
    },
    "cursor": {
        ".cursor/hooks.json": '{\n  "version": 1,\n  "hooks": {\n    "stop": [] // SECRET-8\n  }\n}\n',
        ".cursor/mcp.json": json.dumps({"mcpServers": THEIR_SERVERS}, indent=2),
    },
}
SAVED_AS = {
    "plain": str.encode,
    "on Windows": lambda text: codecs.BOM_UTF8 + text.replace("\n", "\r\n").encode(),
    "empty": lambda _: b"",
}
every_client = pytest.mark.parametrize("client", SETTINGS)


def save(machine, files, saved_as="plain"):
    for name, text in files.items():
        (machine.home / name).parent.mkdir(parents=True, exist_ok=True)
        (machine.home / name).write_bytes(SAVED_AS[saved_as](text))
    return machine.files()


def parsed(files):
    return {
        name: (tomllib.loads if name.endswith(".toml") else jsonc.parse)(content.decode("utf-8-sig"))
        for name, content in files.items()
        if not name.endswith(".js")
    }


def is_within(part, whole):
    remaining = iter(whole)
    return all(each in remaining for each in part)


@every_client
@pytest.mark.parametrize("saved_as", SAVED_AS)
def test_settings_are_only_added_to_and_come_back_byte_for_byte(machine, local_account, client, saved_as):
    before = save(machine, SETTINGS[client], saved_as)

    shown = machine.connect(client, "--dry-run")
    assert machine.files() == before and not machine.private_files()
    assert "teamlore hook" in shown or '"hook"' in shown
    assert "SECRET" not in shown + machine.connect(client, answer="y\n")

    connected = machine.files()
    for name, content in before.items():
        assert is_within(content.removeprefix(codecs.BOM_UTF8).replace(b" }", b"}"), connected[name])
        assert connected[name].count(b"\r\n") == (connected[name].count(b"\n") if b"\r" in content else 0)
    servers = [
        data[key]
        for data in parsed(connected).values()
        for key in data.keys() & {"mcp", "mcpServers", "mcp_servers"}
    ]
    assert ["teamlore" in each for each in servers] == [True]
    assert not any(local_account.key.encode() in content for content in [shown.encode(), *connected.values()])

    assert "already connected" in machine.connect(client)
    machine.connect(client, "--yes", "--timeout", "9")
    assert len(b"".join(machine.files().values())) == len(b"".join(connected.values()))
    assert "SECRET" not in machine.connect(client, "--undo", "--yes")
    assert machine.files() == before and not machine.private_files()
    assert "not connected" in machine.connect(client, "--undo")


@every_client
def test_undo_leaves_an_empty_home_empty(machine, client):
    machine.connect(client, "--yes")
    (state,) = machine.status()
    assert (state["client"], state["user"], state["problems"]) == (client, "admin", [])

    machine.connect(client, "--undo", "--yes")

    assert not machine.files() and not machine.status()
    assert {path.name for path in machine.home.iterdir()} <= {".local", "Library"}


@every_client
@pytest.mark.parametrize("had_settings", [True, False])
def test_undo_keeps_later_edits(machine, client, had_settings):
    before = parsed(save(machine, SETTINGS[client] if had_settings else {}))
    machine.connect(client, "--yes")
    for name in parsed(machine.files()):
        text = (machine.home / name).read_text()
        is_toml = name.endswith(".toml")
        later = f"{text}\n# Later\n[later]\nx = 1\n" if is_toml else jsonc.put(text, ("later",), {"x": 1})
        (machine.home / name).write_text(later)
    machine.connect(client, "--yes", "--timeout", "9")

    machine.connect(client, "--undo", "--yes")

    left = machine.files()
    assert not any(b"teamlore" in content or b"sha256" in content for content in left.values())
    for name, data in parsed(left).items():
        kept = {"version": 1} if name == ".cursor/hooks.json" else {}
        assert data == {**before.get(name, kept), "later": {"x": 1}}
    assert client != "codex" or b"# Later\n[later]" in left[".codex/config.toml"]


def test_hooks_added_to_codex_later_keep_the_place_that_it_trusts(machine):
    machine.connect("codex", "--yes")
    path = machine.home / ".codex/hooks.json"
    path.write_text(jsonc.put(path.read_text(), ("hooks", "Stop", 1), {"hooks": [THEIR_HOOK]}))

    machine.connect("codex", "--undo", "--yes")

    assert json.loads(path.read_text()) == {"hooks": {"Stop": [{"hooks": []}, {"hooks": [THEIR_HOOK]}]}}


def test_codex_waits_for_the_mcp_server_unless_the_user_has_chosen(machine):
    grace, path = "mcp_optional_startup_grace_ms", machine.home / ".codex/config.toml"
    machine.connect("codex", "--yes")
    assert tomllib.loads(path.read_text())[grace] == 8000

    path.write_text(path.read_text().replace(f"{grace} = 8000", f"{grace} = 0"))
    assert "already connected" in machine.connect("codex")
    machine.connect("codex", "--undo", "--yes")
    assert tomllib.loads(path.read_text()) == {grace: 0}


def test_links_and_modes_are_kept_and_the_key_is_private(machine, local_account):
    git(machine.home, "init")
    save(machine, {"dotfiles/claude.json": "{}\n", ".claude/other": ""})
    real, link = machine.home / "dotfiles/claude.json", machine.home / ".claude/settings.json"
    real.chmod(0o664)
    link.symlink_to("../dotfiles/claude.json")

    machine.connect("claude-code", "--yes")

    assert link.is_symlink() and real.stat().st_mode & 0o777 == 0o664 and "hooks" in real.read_text()
    (holder,) = (path for path in machine.private_files() if local_account.key in path.read_text())
    assert not (holder.stat().st_mode | holder.parent.stat().st_mode) & 0o077
    assert "teamlore" not in git(machine.home, "status", "--porcelain", "--untracked-files=all")
    machine.connect("claude-code", "--undo", "--yes")
    assert link.is_symlink() and real.read_text() == "{}\n"


@pytest.mark.parametrize(
    ("client", "name", "content", "cause"),
    [
        ("claude-code", ".claude.json", b'{"a": 1\n"b": 2}', "not valid JSON.*line 2"),
        ("claude-code", ".claude.json", b"{} /* open", "not valid JSON"),
        ("claude-code", ".claude.json", b"[" * 100_000, "nested too deeply"),
        ("claude-code", ".claude/settings.json", b'{"hooks": []}', "`hooks` is not an object"),
        ("claude-code", ".claude/settings.json", b'{"hooks": {"Stop": {}}}', "`hooks.Stop` is not a list"),
        ("cursor", ".cursor/mcp.json", b"[]", "JSON object"),
        ("cursor", ".cursor/mcp.json", "{}".encode("utf-16"), "not UTF-8"),
        ("codex", ".codex/config.toml", b"model = ", "not valid TOML"),
        ("opencode", ".config/opencode/plugins/teamlore.js", b"// Mine", "did not write"),
    ],
    ids=lambda value: "" if isinstance(value, bytes) else None,
)
def test_a_file_that_is_not_understood_is_left_alone(machine, client, name, content, cause):
    save(machine, {name: ""})
    (machine.home / name).write_bytes(content)

    with pytest.raises(TeamloreError, match=f"{name}.*{cause}"):
        machine.connect(client, "--yes")

    assert machine.files() == {name: content} and not machine.private_files()


def test_nothing_changes_without_a_yes_or_a_good_key(machine, local_account):
    for answer in ("n\n", ""):
        with pytest.raises(TeamloreError, match="--yes"):
            machine.connect("cursor", answer=answer)
    refused = local_account.run(
        "connect",
        "cursor",
        "--yes",
        **machine.variables | {"TEAMLORE_KEY": "sk-mem-no", "XDG_STATE_HOME": ""},
    )
    assert "key" in error_line(refused)
    assert not list(machine.home.iterdir())


def test_the_users_own_server_and_switches_are_kept_and_named(machine):
    own = '{"mcpServers": {"teamlore": {"url": "https://memory.example.com/mcp"}}}'
    save(machine, {".claude.json": own, ".claude/settings.json": '{"disableAllHooks": true}'})

    shown = machine.connect("claude-code", "--yes")

    assert "its own MCP server" in shown and "disableAllHooks" in shown
    assert "disableAllHooks" in machine.connect()
    machine.connect("claude-code", "--undo", "--yes")
    assert machine.files()[".claude.json"] == own.encode()


@pytest.mark.parametrize(
    ("client", "variable", "files"),
    [
        ("claude-code", "CLAUDE_CONFIG_DIR", ["work/.claude.json", "work/settings.json"]),
        ("codex", "CODEX_HOME", ["work/config.toml", "work/hooks.json"]),
        ("opencode", "XDG_CONFIG_HOME", ["work/opencode/opencode.json", "work/opencode/plugins/teamlore.js"]),
    ],
)
def test_each_profile_is_connected_apart(machine, client, variable, files):
    machine.connect(client, "--yes")
    machine.connect(client, "--yes", **{variable: machine.home / "work"})
    assert len(machine.status()) == 2

    machine.connect(client, "--undo", "--yes")

    assert sorted(machine.files()) == files and len(machine.status()) == 1


@pytest.mark.parametrize(
    ("client", "name"), [("claude-code", ".claude/settings.json"), ("codex", ".codex/hooks.json")]
)
def test_comments_that_the_client_cannot_read_are_kept_and_named(machine, client, name):
    save(machine, {name: "// Mine\n{}\n"})
    assert "cannot read the comments" in machine.connect(client, "--yes")
    assert machine.files()[name].startswith(b"// Mine\n")


def test_status_notices_settings_that_were_changed(machine):
    machine.connect("cursor", "--yes")
    (machine.home / ".cursor/hooks.json").unlink()
    assert "hooks.json is not as it was set up" in machine.connect()
