"""A default key goes only to its own server, and no password is written anywhere."""

import json

import pytest
from typer.testing import CliRunner

from bridge.cli.app import app
from cogsuite.language.text import without_login
from cogsuite.policies.models.openai_compatible import CompatibleModel
from cogsuite.policies.names import make_policy
from tests.loopback import Provider
from tribunal_env import GAME


@pytest.fixture(params=[("openai", "OPENAI"), ("claude", "ANTHROPIC")], ids=lambda pair: pair[0])
def keys_sent(request, provider, monkeypatch):
    """Scores a model on each of two servers in one run, and returns the key that each was sent."""
    kind, prefix = request.param
    monkeypatch.setenv(f"{prefix}_API_KEY", "default-key")
    monkeypatch.setenv("OWN_KEY", "own-key")

    def run(*options, usual=None):
        servers = [provider, other][: len(options)]
        if usual is not None:
            monkeypatch.setenv(f"{prefix}_BASE_URL", servers[usual].url)
        arguments = ["eval", "tribunal", "--episodes=1", "--rounds=2", "--role=defender"]
        for server, option in zip(servers, options, strict=True):
            arguments.append(f"--policy={kind}:m@{server.url}{option.format(prefix)}")
        CliRunner().invoke(app, arguments, catch_exceptions=False)
        sent = [{call.headers["authorization"] for call in each.calls} for each in servers]
        return [key.removeprefix("Bearer ") for (key,) in sent]

    with Provider() as other:
        yield run


def test_a_server_that_is_only_named_gets_no_default_key_even_alone(keys_sent):
    assert keys_sent("") == ["none"]


def test_the_server_in_the_environment_gets_it(keys_sent):
    assert keys_sent("", "", usual=1) == ["none", "default-key"]


def test_key_env_gives_a_server_any_key(keys_sent):
    assert keys_sent("?key_env=OWN_KEY", "?key_env={}_API_KEY") == ["own-key", "default-key"]


def test_nothing_else_that_an_sdk_finds_in_the_environment_gets_out(
    keys_sent, provider, monkeypatch
):
    for name in ("OPENAI_ORG_ID", "OPENAI_PROJECT_ID", "ANTHROPIC_AUTH_TOKEN"):
        monkeypatch.setenv(name, "hunter2")
    for name in ("OPENAI_CUSTOM_HEADERS", "ANTHROPIC_CUSTOM_HEADERS"):
        monkeypatch.setenv(name, "X-Gate: hunter2\nauthorization: Bearer hunter2")
    assert keys_sent("") == ["none"]
    assert "hunter2" not in str(provider.calls[0].headers)


@pytest.mark.parametrize(
    ("url", "trusted"),
    [
        ("https://eu.api.openai.com/v1", True),
        ("http://api.openai.com/v1", False),
        ("https://api.openai.com.example/v1", False),
        ("https://api.openai.com@example.invalid/v1", False),
    ],
)
def test_only_the_providers_own_servers_pass_for_it(url, trusted):
    assert CompatibleModel.provider.trusts(url) == trusted


@pytest.mark.parametrize(
    "name",
    [
        "openai:m@http://127.0.0.1:9?key_env=hunter2",
        "openai:m@http://me:hunter2/x@127.0.0.1:9",
        "openai:m@http://me:hunter2?x@127.0.0.1:9",
        "opnai:m@http://a:hunter2@b",
    ],
)
def test_an_error_quotes_no_secret(name):
    with pytest.raises(ValueError, match="key_env|password|unknown policy") as refusal:
        make_policy(name, GAME, GAME.config())
    assert "hunter2" not in str(refusal.value)


def test_only_the_login_is_taken_out_of_a_name():
    two = "juror=openai:a@http://{}one,defender=openai:b@https://{}two/@v1"
    assert without_login(two.format("me:p@ss@", "token@")) == two.format("", "")
    assert without_login(two.format("", "")) == two.format("", "")


def test_a_password_reaches_its_server_and_no_output(provider, tmp_path):
    public = f"openai:m@{provider.url}"
    model, short = public.replace("://", "://me:hunter2@"), ["tribunal", "--rounds=2"]
    arena = ["arena", *short, f"--policy={model}", f"--table=defender={model}", "--games=1"]
    arena += ["--role=prosecutor", f"--out={tmp_path}", "--new-source"]
    shown = "".join(
        CliRunner().invoke(app, arguments, catch_exceptions=False).output
        for arguments in (
            arena,
            ["eval", *short, f"--policy={model}", "--episodes=1", "--json"],
            ["play", *short, f"--seats={model}", f"--replay={tmp_path / 'game.json'}"],
        )
    )
    assert {call.headers["authorization"] for call in provider.calls} == {"Basic bWU6aHVudGVyMg=="}
    written = "".join(path.read_text() for path in tmp_path.rglob("*.*"))
    assert public in written
    assert "hunter2" not in shown + written

    # A run that stored the password resumes, and loses it.
    path, calls = tmp_path / "run.json", len(provider.calls)
    clean = json.loads(path.read_text())["plan"]
    path.write_text(path.read_text().replace("://", "://me:hunter2@"))
    CliRunner().invoke(app, arena, catch_exceptions=False)
    assert (json.loads(path.read_text())["plan"], len(provider.calls)) == (clean, calls)
