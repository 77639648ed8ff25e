"""`autolab install`, on the files that people really have."""

import json
import subprocess
import sys
import tomllib

import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

from autolab.cli.commands.own_agent import AGENTS
from autolab.cli.install import jsonc
from autolab.cli.install.changes import SKILL_FILE
from autolab.cli.main import autolab
from autolab.common.errors import Refused
from tests.support.site import write_files

SHARED_SKILL, CLAUDE_SKILL = ".agents/skills/autolab/SKILL.md", ".claude/skills/autolab/SKILL.md"
FILES = {"claude": ".mcp.json", "codex": ".codex/config.toml", "gemini": ".gemini/settings.json"}
FILES |= {"opencode": "opencode.json"}
KEYS = {"claude": "mcpServers", "codex": "mcp_servers", "gemini": "mcpServers", "opencode": "mcp"}
VARIABLES = ("CLAUDE_CONFIG_DIR", "CODEX_HOME", "GEMINI_CLI_HOME", "OPENCODE_CONFIG_DIR", "XDG_CONFIG_HOME")


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    for variable in VARIABLES:
        monkeypatch.delenv(variable, raising=False)
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    return write_files(tmp_path / "home", {})


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(write_files(tmp_path / "projet d'été", {}))
    return tmp_path / "projet d'été"


def install(*args):
    done = CliRunner().invoke(autolab, ["install", *args], catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return done.output


def contents(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def entry(path, agent):
    text = path.read_bytes().decode("utf-8-sig")
    return (tomllib.loads(text) if agent == "codex" else jsonc.loads(text))[KEYS[agent]]["autolab"]


@pytest.mark.parametrize("agent", AGENTS)
def test_it_says_what_it_wrote_can_be_repeated_and_leaves_nothing_behind(agent, project, home):
    said, written = install(agent), contents(project)
    assert set(written) == {FILES[agent], CLAUDE_SKILL if agent == "claude" else SHARED_SKILL}
    assert all(str(project / path) in said for path in written)
    assert SKILL_FILE.read_bytes() in written.values()
    server = entry(project / FILES[agent], agent)
    command = server["command"] if agent == "opencode" else [server["command"], *server["args"]]
    assert "Model Context Protocol" in subprocess.check_output([*command, "--help"], text=True, env={})

    assert [file["action"] for file in json.loads(install(agent, "--json"))["files"]] == ["unchanged"] * 2
    assert contents(project) == written
    install(agent, "--remove")
    assert [*project.iterdir(), *home.iterdir()] == []
    assert "has nothing of AutoLab's" in install(agent, "--remove")


@pytest.mark.parametrize(
    ("agent", "variable", "paths"),
    [
        ("claude", None, {".claude.json", CLAUDE_SKILL}),
        ("claude", "CLAUDE_CONFIG_DIR", {"own/.claude.json", "own/skills/autolab/SKILL.md"}),
        ("codex", None, {".codex/config.toml", SHARED_SKILL}),
        ("codex", "CODEX_HOME", {"own/config.toml", SHARED_SKILL}),
        ("gemini", None, {".gemini/settings.json", SHARED_SKILL}),
        ("gemini", "GEMINI_CLI_HOME", {"own/.gemini/settings.json", f"own/{SHARED_SKILL}"}),
        ("opencode", None, {".config/opencode/opencode.json", SHARED_SKILL}),
        ("opencode", "XDG_CONFIG_HOME", {"own/opencode/opencode.json", SHARED_SKILL}),
        ("opencode", "OPENCODE_CONFIG_DIR", {"own/opencode.json", SHARED_SKILL}),
    ],
)
def test_a_persons_own_settings_are_where_their_agent_looks(agent, variable, paths, home, project, monkeypatch):
    if variable:
        monkeypatch.setenv(variable, str(home / "own"))
    install(agent, "--user")
    assert (set(contents(home)), contents(project)) == (paths, {})
    install(agent, "--user", "--remove")
    assert contents(home) == {}


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("agent", "text"),
    [
        ("claude", '{\n\t"mcpServers": {\n\t\t"db": {"command": "é \\" // }"}\n\t},\n\t"n": 1.50\n}'),
        ("claude", '{"mcpServers":{"db":{"command":"db"}}}\n'),
        ("claude", '\ufeff{\n    "other": [{"mcpServers": {}}]\n}\n'),
        ("gemini", '// Mine.\n{\n  "theme": "dark" // "}"\n  /* the end */\n}\n'),
        ("gemini", '{\n  "mcpServers": {\n    // None yet.\n  }\n}\n'),
        ("opencode", '{\n  "mcp": {\n    "db": {"type": "local",}, // Ours.\n  },\n}\n'),
        ("opencode", '{ "theme": "dark" // Why.\n}\n'),
        ("codex", '# Mine.\nmodel = "x"  # Why.\n\n[mcp_servers.db]\ncommand = "db"\n\n# Last.\n[tui]\nx = nan\n'),
        ("codex", '\ufeffmodel = "x"'),
        ("codex", '[mcp_servers]\ndb = { command = "db" }\n\n\n'),
        ("codex", 'mcp_servers.db.command = "db"\n'),
    ],
)
def test_the_rest_of_a_file_stays_byte_for_byte(agent, text, newline, project):
    before, path = text.replace("\n", newline).encode(), project / FILES[agent]
    write_files(project, {FILES[agent]: before})
    install(agent)
    install(agent, "--command", "/opt/é/autolab")
    after = path.read_bytes()
    assert "/opt/é/autolab" in entry(path, agent)["command"]
    remaining = iter(after)
    assert all(byte in remaining for byte in before)
    assert after.count(b"\r\n") == (after.count(b"\n") if b"\r\n" in before else 0)
    install(agent, "--remove")
    assert path.read_bytes() == before


def test_codex_is_told_to_pass_on_the_proxy_and_a_private_certificate_authority(project):
    install("codex")
    passed_on = entry(project / FILES["codex"], "codex")["env_vars"]
    assert {"HTTPS_PROXY", "no_proxy", "REQUESTS_CA_BUNDLE", "GIT_SSL_CAINFO"} < set(passed_on)


def test_a_new_entry_is_indented_like_its_file(project):
    write_files(project, {".mcp.json": '{\n\t"a": 1\n}\n'})
    install("claude", "--command", "autolab")
    inner = '\t\t\t"type": "stdio",\n\t\t\t"command": "autolab",\n\t\t\t"args": ["mcp"]'
    expected = f'{{\n\t"a": 1,\n\t"mcpServers": {{\n\t\t"autolab": {{\n{inner}\n\t\t}}\n\t}}\n}}\n'
    assert (project / ".mcp.json").read_text() == expected


@pytest.mark.parametrize(
    ("text", "left"),
    [
        (
            '[mcp_servers.autolab]\ncommand = "x"\nlimit = 9\n[mcp_servers.autolab.env]\nA = "1"\n\n# Next.\n[tui]\n',
            "\n# Next.\n[tui]\n",
        ),
        ('[mcp_servers]\nautolab = { command = "x", limit = 9 }\ndb = {}\n', "[mcp_servers]\ndb = {}\n"),
        ('mcp_servers = {db = {}, autolab = {command = "x", limit = 9}}\n', "mcp_servers = {db = {}}\n"),
    ],
)
def test_what_a_person_added_to_the_entry_stays_until_it_is_removed(text, left, project):
    path = write_files(project, {FILES["codex"]: text}) / FILES["codex"]
    assert "Updated the MCP server" in install("codex")
    assert (entry(path, "codex")["command"], entry(path, "codex")["limit"]) == (sys.executable, 9)
    install("codex", "--remove")
    assert path.read_text().replace(" ", "") == left.replace(" ", "")


@pytest.mark.parametrize(
    ("agent", "content", "words"),
    [
        ("claude", '{\n"a": 1\n"b": 2}', "line 3"),
        ("claude", '{"a": 1} // Claude Code reads no comments.', "line 1"),
        ("gemini", '{"a": 1,}', "line 1"),
        ("gemini", "[]", "does not hold an object"),
        ("gemini", '{"mcpServers": []}', "not a table of servers"),
        ("gemini", '{"mcpServers": {}, "mcpServers": {"autolab": {}}}', "there twice"),
        ("opencode", '{"mcp": {"autolab": 1}}', "not a server's settings"),
        ("opencode", "{}".encode("utf-16"), "not UTF-8"),
        ("opencode", '{"a": 1} /* Never closed', "line 1"),
        ("codex", "a = 1\nb =\n", "line 2"),
    ],
)
def test_a_broken_file_is_refused_and_nothing_changes(agent, content, words, project):
    before = contents(write_files(project, {FILES[agent]: content}))
    for more in ([], ["--remove"]):
        with pytest.raises(Refused, match=words):
            install(agent, *more)
    assert contents(project) == before


def test_a_byte_order_mark_that_the_agent_cannot_read_is_pointed_out(project):
    write_files(project, dict.fromkeys((FILES["gemini"], FILES["claude"]), "\ufeff{}"))
    assert ["byte order mark" in install(agent) for agent in ("gemini", "claude")] == [True, False]


def test_a_link_stays_a_link_and_a_file_keeps_its_mode(project, home):
    target = write_files(home, {"dotfiles/mcp.json": "{}\n"}) / "dotfiles/mcp.json"
    target.chmod(0o640)
    (project / ".mcp.json").symlink_to(target)
    install("claude")
    assert (entry(target, "claude")["type"], target.stat().st_mode & 0o777) == ("stdio", 0o640)
    install("claude", "--remove")
    assert ((project / ".mcp.json").is_symlink(), target.read_text()) == (True, "{}\n")


def test_a_file_in_the_way_of_the_skill_stops_everything(project):
    write_files(project, {".claude": ""})
    with pytest.raises(Refused, match="Cannot write"):
        install("claude")
    assert contents(project) == {".claude": b""}


def test_a_shared_skill_goes_with_its_last_user(project):
    (project / ".agents").mkdir()
    (project / ".claude").symlink_to(".agents")
    for agent in AGENTS:
        install(agent)
    for agent in ("codex", "gemini", "opencode"):
        assert "also used by Claude Code" in install(agent, "--remove")
        assert (project / SHARED_SKILL).exists()
    install("claude", "--remove")
    assert contents(project) == {}


def test_someone_elses_skill_is_neither_replaced_nor_removed(project):
    before = contents(write_files(project, {SHARED_SKILL: "Mine."}))
    with pytest.raises(Refused, match="not written by AutoLab"):
        install("codex")
    assert "did not write it" in install("codex", "--remove")
    assert contents(project) == before


def test_opencodes_existing_file_is_the_one_that_is_used(project):
    write_files(project, {".opencode/opencode.jsonc": "// Mine.\n"})
    install("opencode")
    assert set(contents(project)) == {".opencode/opencode.jsonc", SHARED_SKILL}


@pytest.mark.parametrize("command", [["mcp"], ["install", "codex"]])
def test_a_missing_extra_names_the_command_that_installs_it(command, monkeypatch):
    monkeypatch.setitem(sys.modules, "mcp", None)
    with pytest.raises(Refused, match=r"pip install '.\[mcp\]'"):
        CliRunner().invoke(autolab, command, catch_exceptions=False)


def test_help_loads_neither_the_extra_nor_the_code_that_needs_it():
    program = "import sys, autolab.cli.main; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-P", "-c", program], text=True).split())
    assert "autolab.cli.commands.own_agent" in loaded
    assert not loaded & {"mcp", "tomlkit", "pydantic", "requests", "autolab.cli.mcp", "autolab.cli.install"}


GAPS = st.sampled_from(["", " ", "\n", "\n\t", "\r\n  ", ' // "a", }\n', "/* {\n, */"])
WORDS = st.text('ab/*"{},\\é', max_size=4)
VALUES = st.recursive(
    st.none() | st.integers() | WORDS,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(WORDS, inner, max_size=2),
)


@st.composite
def written(draw, value):
    def gapped(text):
        return draw(GAPS) + text + draw(GAPS)

    if not isinstance(value, dict):
        return gapped(json.dumps(value))
    members = [f"{gapped(json.dumps(key))}:{draw(written(each))}" for key, each in value.items()]
    return gapped("{" + ",".join(members) + draw(st.sampled_from(["", ","])) * bool(members) + draw(GAPS) + "}")


@given(st.data(), st.dictionaries(WORDS, VALUES, max_size=2), st.dictionaries(WORDS, VALUES, min_size=1, max_size=3))
def test_an_edit_of_any_json_changes_only_its_key_and_keeps_every_comment(data, others, servers):
    document = others | {"servers": servers}
    text = data.draw(written(document))
    added = jsonc.with_value(text, ["servers", "new"], {"x": [1]})
    assert jsonc.loads(added) == others | {"servers": servers | {"new": {"x": [1]}}}
    removed = jsonc.without(added, ["servers", "new"])
    assert "".join(removed.split()) == "".join(text.split())
    assert jsonc.loads(removed) == document
    gone = data.draw(st.sampled_from(sorted(servers)))
    left = {key: value for key, value in servers.items() if key != gone} | {"new": {"x": [1]}}
    assert jsonc.loads(jsonc.without(added, ["servers", gone])) == others | {"servers": left}
