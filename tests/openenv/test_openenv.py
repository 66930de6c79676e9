"""`cogsuite serve`, with OpenEnv's own client. It runs in an environment of its own."""

import asyncio
import contextlib
import json
import re
import signal
import subprocess

import gymnasium
import pytest
from openenv.core import GenericEnvClient

import cogsuite
from cogsuite.training.openenv import Reply, SeatEnvironment
from tests.support import code_blocks, command

REPLY = '{"argument": "So.", "vote": "guilty", "steps": [0,-1,2,-1,4,-1,2,-1,0,-1,2,-1,4,-1,2,-1]}'


@contextlib.contextmanager
def serving(*arguments):
    line = [command("cogsuite"), "serve", *arguments, "--port=0"]
    with subprocess.Popen(line, stderr=subprocess.PIPE, text=True) as server:
        try:
            yield next(filter(None, (re.search(r"http://\S+", said) for said in server.stderr)))[0]
        finally:
            server.send_signal(signal.SIGINT)
            server.communicate(timeout=30)


@pytest.fixture(scope="module", params=cogsuite.game_names())
def served(request):
    """The game, its server's address, and who sits where."""
    game = cogsuite.load_game(request.param)
    role, others = game.roles[1], game.baselines[1]
    with serving(game.name, "--role", role, "--others", others) as url:
        yield game, url, {"role": role, "others": others}


def locally(game, seed, reply=REPLY, **cast):
    env = gymnasium.make(game.env_id, mode="language", on_invalid="penalty", **cast).unwrapped
    seen, done = [(env.reset(seed=seed)[0], None)], False
    while not done:
        prompt, reward, done, _, _ = env.step(reply)
        seen.append((prompt, reward))
    return seen


async def remotely(url, seed, reply=REPLY, turn=None, **cast):
    """With `turn`, a barrier, every client takes each step before any takes the next."""
    async with GenericEnvClient(url) as client:
        results = [await client.reset(seed=seed, **cast)]
        while not results[-1].done:
            if turn:
                await turn.wait()
            results.append(await client.step({"message": reply}))
    prompts = [{m["role"]: m["content"] for m in each.observation["messages"]} for each in results]
    return list(zip(prompts, (each.reward for each in results), strict=True))


def test_clients_that_play_at_once_each_get_the_game_of_their_own_seed(served):
    game, url, cast = served
    seeds = 1, 2, 1, 3, 2**40

    async def together():
        turn = asyncio.Barrier(len(seeds))
        return await asyncio.gather(*(remotely(url, seed, turn=turn) for seed in seeds))

    found = asyncio.run(together())
    assert found == [locally(game, seed, **cast) for seed in seeds]
    assert found[0] != found[1]


def test_a_client_may_choose_its_role_and_built_in_opponents(served):
    game, url, usual = served
    cast = {"role": game.roles[-1], "others": {game.roles[0]: "random"}}
    found = asyncio.run(remotely(url, 4, **cast))
    assert found == locally(game, 4, **cast) != locally(game, 4, **usual)


def test_a_clients_bayes_is_told_the_table_and_its_seed_keeps_to_the_split():
    env = SeatEnvironment("tribunal", split="validation")
    env.reset(seed=1, others={"prosecutor": "hedge", "defender": "hedge", "juror": "bayes"})
    assert [each.given_name for each in env.env.others.tables[0][2].advocates] == ["hedge", "hedge"]
    while not (turn := env.step(Reply(message=REPLY))).done:
        assert "seed" not in turn.info
    assert turn.info["seed"] % 5 == 0


@pytest.mark.parametrize(
    "move",
    [
        json.loads(REPLY),
        json.loads(REPLY) | {"message": "Ça va.", "metadata": "made up"},
        {"vote": "maybe", "steps": "all"},
        {"message": 5},
        {},
    ],
)
def test_a_bare_json_object_is_played_as_if_the_model_had_written_it(served, move):
    game, url, cast = served
    with GenericEnvClient(url).sync() as client:
        results = [client.reset(seed=4)]
        while not results[-1].done:
            results.append(client.step(move))
    seen = [(each.observation["messages"][1]["content"], each.reward) for each in results]
    expected = locally(game, 4, json.dumps(move), **cast)
    assert seen == [(prompt["user"], reward) for prompt, reward in expected]


def test_garbage_earns_less_than_any_legal_play(served):
    game, url, _ = served
    rewards = [reward for _, reward in asyncio.run(remotely(url, 1, "hmm"))[1:]]
    assert sum(rewards) == pytest.approx(game.trainer.payoffs.lowest(game.config()) - len(rewards))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"others": "policy.npz"}, "unknown built-in policy"),
        ({"others": [["random"]]}, "a dict by role"),
        ({"role": "judge"}, "unknown role"),
        ({"sead": 1}, "unknown argument of reset"),
        ({"seed": "one"}, "seed"),
    ],
)
def test_a_bad_reset_is_explained_and_the_game_goes_on(served, arguments, message):
    game, url, cast = served
    with GenericEnvClient(url).sync() as client:
        client.reset(seed=7, episode_id="mine")
        with pytest.raises(RuntimeError, match=message):
            client.reset(**arguments)
        _, user = client.step({"message": REPLY}).observation["messages"]
        assert user["content"] == locally(game, 7, **cast)[1][0]["user"]
        assert client.state() == {"episode_id": "mine", "step_count": 1}


def test_the_manuals_client_plays_the_manuals_server():
    (line,) = re.findall(r"cogsuite serve (.*)", "".join(code_blocks("sh")["language-training.md"]))
    (client,) = (
        each for each in code_blocks("python")["language-training.md"] if "openenv" in each
    )
    with serving(*line.split()) as url:
        exec(client.replace("http://localhost:8000", url), names := {})
    assert names["result"].done
