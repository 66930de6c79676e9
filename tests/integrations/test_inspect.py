"""The real Inspect: its mock model, and its Anthropic client against a provider on loopback."""

import json
import subprocess

import inspect_ai
import pytest
from inspect_ai.log import read_eval_log
from inspect_ai.model import ModelAPI, ModelOutput, get_model
from typer.testing import CliRunner

from bridge.cli.app import app
from cogsuite.evaluation.exam import Paper, summarise
from cogsuite.play.asking import BACK_OFF
from cogsuite.policies.names import make_policy
from tests.loopback import Response
from tests.support import command
from tribunal_env import GAME

REPLY = '{"p_guilty": 0.7, "vote": "guilty"}'


@pytest.fixture(autouse=True)
def surroundings(tmp_path, monkeypatch, provider):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "the-providers-own-key")
    monkeypatch.setenv("ANTHROPIC_BASE_URL", provider.url)
    for name in ("XDG_DATA_HOME", "XDG_CACHE_HOME", "INSPECT_LOG_DIR"):
        monkeypatch.setenv(name, str(tmp_path / name))


def mock(text):
    def respond(*_):
        output = ModelOutput.from_content("mock", text)
        output.usage = inspect_ai.model.ModelUsage(input_tokens=9, output_tokens=1, total_tokens=10)
        return output

    return get_model("mockllm/model", custom_outputs=respond, memoize=False)


def means(log):
    scores = log.results.scores
    return {
        (score.name, each.name): each.value for score in scores for each in score.metrics.values()
    }


def test_the_task_has_the_prompts_and_the_marks_of_the_command():
    paper = Paper(GAME, 4, seed=3)
    script = paper.sit(paper.judge(lambda view: REPLY))
    arguments = {"items": 4, "seed": 3}
    (log,) = inspect_ai.eval(
        "cogsuite/tribunal_exam", mock(REPLY), task_args=arguments, display="none"
    )
    assert log.status == "success"
    asked = sorted(tuple(message.text for message in each.input) for each in log.samples)
    decisions = (paper.table(item).decision(item.seat) for item in paper.items)
    assert asked == sorted(decision.first_prompt[:2] for decision in decisions)
    for section, own in summarise(paper, script)["sections"].items():
        for key in ("accuracy", "best_accuracy", "regret", "brier"):
            assert means(log)[key, section] == pytest.approx(own[key])
        assert means(log).get(("sway", section)) == pytest.approx(own.get("sway"))


def test_inspects_own_program_finds_the_task_and_writes_a_log(provider, tmp_path):
    provider.respond = lambda call: call.completion("I abstain.")
    line = "eval cogsuite/tribunal_exam --model anthropic/m -T items=2 -T sections=tally"
    line += " --max-tokens 900"  # under a high limit Inspect streams, which our provider does not
    subprocess.run([command("inspect"), *line.split(), "--display=none"], cwd=tmp_path, check=True)
    (path,) = tmp_path.rglob("*.eval")
    log = read_eval_log(path)
    assert (log.status, log.eval.task_version) == ("success", GAME.exam.name)
    assert (means(log)["no_verdict", "tally"], means(log)["accuracy", "tally"]) == (1, 0.5)
    assert (means(log)["no_chance", "tally"], means(log)["cut_off", "tally"]) == (1, 0)
    assert ("brier", "tally") not in means(log)


def run(line):
    return CliRunner().invoke(app, line.split())


def test_the_mock_model_takes_a_seat(game, monkeypatch):
    async def words(self, text):
        return len(text.split())

    monkeypatch.setattr(ModelAPI, "count_text_tokens", words)  # its own downloads a vocabulary
    done = run(f"eval {game.name} --policy inspect:mockllm/model --episodes 1 --json")
    (row,) = json.loads(done.stdout)
    assert row["invalid_replies"] == 2 * row["moves"] > 0
    assert row["input_tokens"] > 0


@pytest.fixture
def model(provider):
    provider.respond = lambda call: call.completion(REPLY)
    return f"inspect:anthropic/m@{provider.url}"


def test_options_reach_the_request_and_replies_are_cached(model, provider, tmp_path):
    line = f'exam tribunal --policy {model}?stop_seqs=["END"]&max_tokens=50 --items 3'
    for _ in range(2):
        (row,) = json.loads(run(f"{line} --section tally --json --out {tmp_path}/run").stdout)
        assert (row["input_tokens"], row["sections"]["tally"]["no_chance"]) == (300, 0)
    assert len(provider.calls) == 3
    assert provider.calls[0].body.items() >= {"stop_sequences": ["END"], "max_tokens": 50}.items()
    assert "own-key" not in str(provider.calls[0].headers)


def test_a_refused_option_stops_the_run_with_the_providers_message(model, provider, monkeypatch):
    monkeypatch.setenv("MINE", "a-key-of-my-own")
    provider.respond = lambda call: Response(
        b'{"error": {"message": "No seed for a-key-of-my-own."}}', 400
    )
    done = run(f"exam tribunal --policy {model}?seed=7&key_env=MINE --items 9 --section tally")
    assert "No seed for (the key)." in str(done.exception)
    assert ["a-key-of-my-own" in str(call.headers) for call in provider.calls] == [True]


def test_a_busy_provider_is_given_up_on(model, provider):
    provider.respond = lambda call: Response(status=503, headers={"Retry-After-Ms": "1"})
    done = run(f"exam tribunal --policy {model} --items 1 --section tally")
    assert "503" in str(done.exception)
    tries = 1 + len(BACK_OFF)
    assert tries <= len(provider.calls) <= 3 * tries  # the provider's SDK may repeat each twice


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("nobody/m", "Inspect cannot load nobody/m"),
        ("mockllm/m?sede=1", "sede"),
        ("mockllm/m?seed=x", "seed"),
    ],
)
def test_a_bad_name_is_refused(name, message):
    with pytest.raises(ValueError, match=message):
        make_policy(f"inspect:{name}", GAME, GAME.config())
