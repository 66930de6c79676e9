"""Every way to play a game is the same game."""

import itertools
import json
from collections.abc import Iterator
from typing import Any

import gymnasium
import numpy as np
import pytest

from cogsuite.core.game import Game
from cogsuite.envs.batch import BatchEnv
from cogsuite.envs.options import COUNTED
from cogsuite.kernels.uncached_writes import LARGE
from cogsuite.language.wording import WORDINGS
from cogsuite.play.batch import Batch
from cogsuite.testing.checks import Checks
from cogsuite.testing.drivers import (
    Observed,
    Outcome,
    aec_env,
    any_actions,
    assert_same,
    legal_actions,
    longest_game,
    outcome,
    parallel_env,
    played,
    roles_always_dealt,
    single_env,
    variants,
)

GAMES, FIRST = 6, 40


def _row(observed: Observed, *index: int | slice) -> Outcome:
    return outcome({key: observed[key][index] for key in observed})


def _tables(game: Game) -> Iterator[dict[str, Any]]:
    """Each role beside each baseline in the first variant, and each once in every other."""
    players = (*game.baselines, "random")
    for index, variant in enumerate(game.config.variants):
        roles = (*roles_always_dealt(game, game.config.of(variant)), "any")
        every = list(itertools.product(players, roles))
        count = max(len(players), len(roles))
        once = [(players[i % len(players)], roles[i % len(roles)]) for i in range(count)]
        for others, role in once if index else every:
            yield {"variant": variant, "others": others, "role": role}


class AgreementChecks(Checks):
    def test_the_batch_and_the_parallel_env_agree_with_the_episode(self, game: Game) -> None:
        rng = np.random.default_rng(0)
        for variant in game.config.variants:
            batch = BatchEnv(game, GAMES, variant=variant)
            envs = [parallel_env(game, variant=variant) for _ in range(GAMES)]
            observed = batch.reset(seed=FIRST)
            running = {i: env.reset(seed=FIRST + i)[0] for i, env in enumerate(envs)}
            while running:
                for i, seen in running.items():
                    env = envs[i]
                    for seat, agent in enumerate(env.agents):
                        assert outcome(seen[agent]) == _row(observed, i, seat)
                        assert env.observation_space(agent).contains(seen[agent])
                    assert_same(env.state(), batch.state()[i])
                    assert env.state_space.contains(env.state())
                    assert sorted(env.episode.pending) == batch.pending[i].nonzero()[0].tolist()
                actions = any_actions(batch.encoding.nvec, rng, GAMES, game.seats)
                observed, rewards, done, info = batch.step(actions)
                for i, env in [(i, envs[i]) for i in running]:
                    step = env.step(dict(zip(env.agents, actions[i], strict=True)))
                    running[i], paid, ended, _, infos = step
                    assert list(paid.values()) == rewards[i].tolist()
                    assert set(ended.values()) == {done[i]}
                    masked = ["masked" in each for each in infos.values()]
                    assert masked == info["masked"][i].tolist()
                    if done[i]:
                        last = {key: info[f"final_{key}"] for key in observed}
                        for seat, own in enumerate(running.pop(i).values()):
                            assert outcome(own) == _row(last, i, seat)
                        scores = env.episode.results()["scores"]
                        assert scores == pytest.approx(info["final_score"][i], abs=1e-6)
                        assert env.episode.roles == tuple(info["final_role"][i])
                        assert info["final_seed"][i] == FIRST + i != batch.seeds[i]
                        for key, own in itertools.product(batch.summary_keys, infos.values()):
                            assert own[key] == info[f"final_{key}"][i].tolist()

    def test_the_aec_env_agrees_with_the_parallel_env_though_the_caller_reuses_its_array(
        self, game: Game
    ) -> None:
        aec: Any = aec_env(game)
        parallel, rng = parallel_env(game), np.random.default_rng(1)
        nvec, (observed, _) = parallel.options.encoding.nvec, parallel.reset(seed=7)
        aec.reset(seed=7)
        reused = nvec * 0
        while parallel.agents:
            actions = {agent: any_actions(nvec, rng) for agent in parallel.agents}
            for agent, action in actions.items():
                assert aec.agent_selection == agent
                assert_same(aec.last()[0], observed[agent])  # so it has seen no move of this turn
                reused[:] = action
                aec.step(reused)
            observed, rewards, _, _, infos = parallel.step(actions)
        for agent in aec.agent_iter():
            assert_same(aec.last(), (observed[agent], rewards[agent], True, False, infos[agent]))
            aec.step(None)
        assert not aec.agents

    def test_the_vector_env_agrees_with_the_single_env_in_every_role(self, game: Game) -> None:
        rng = np.random.default_rng(2)
        for table in _tables(game):
            vector: Any = gymnasium.make_vec(game.env_id, GAMES, **table)
            assert not isinstance(vector, gymnasium.vector.SyncVectorEnv)
            singles = [single_env(game, **table) for _ in range(GAMES)]
            observed = vector.reset(seed=FIRST)[0]
            running = {i: env.reset(seed=FIRST + i)[0] for i, env in enumerate(singles)}
            while running:  # with any role, games end at different steps
                actions = any_actions(vector.single_action_space.nvec, rng, GAMES)
                for i, seen in running.items():
                    assert outcome(seen) == _row(observed, i)
                    assert_same(singles[i].state(), vector.state()[i])
                observed, rewards, done, _, info = vector.step(actions)
                for i in list(running):
                    running[i], reward, ended, _, final = singles[i].step(actions[i])
                    assert (reward, ended) == (rewards[i], done[i])
                    if ended:
                        assert outcome(running.pop(i)) == outcome(info["final_obs"][i])
                        for key in ("role", "score", "seed", *COUNTED):
                            assert final[key] == info["final_info"][key][i]
                        for key in game.summarise(singles[i].episode.state):
                            assert final[key] == info["final_info"][key][i].tolist()
                        assert table["role"] in (final["role"], "any")

    @pytest.mark.parametrize("wording", WORDINGS)
    def test_the_same_moves_give_the_same_game_in_words_as_in_numbers(
        self, game: Game, wording: str
    ) -> None:
        rng = np.random.default_rng(3)
        for variant in game.config.variants:
            numeric = parallel_env(game, variant=variant)
            spoken = parallel_env(
                game, variant=variant, mode="language", prompt_variant=wording, split="validation"
            )
            seen, nvec = numeric.reset(seed=15)[0], numeric.options.encoding.nvec
            spoken.reset(seed=15)
            while numeric.agents:
                actions = {a: legal_actions(seen[a]["action_mask"], nvec, rng) for a in seen}
                episode, replies = spoken.episode, {}
                for seat in episode.pending:
                    move = game.decode(episode.view(seat), actions[f"player_{seat}"])
                    replies[f"player_{seat}"] = json.dumps(move.to_json())
                seen, *rest = numeric.step(actions)
                prompts, *spoken_rest = spoken.step(replies)
                assert spoken_rest == rest
                assert_same(spoken.state(), numeric.state())
                assert all(spoken.observation_space(a).contains(prompts[a]) for a in prompts)
            assert spoken.episode.events == numeric.episode.events

    def test_unusable_replies_play_the_fallback_and_are_counted(self, game: Game) -> None:
        env = single_env(game, mode="language", on_invalid="fallback")
        env.reset(seed=4)
        steps = [env.step("I pass")]
        while not steps[-1][2]:
            steps.append(env.step("I pass"))
        assert all(step[4]["invalid_reply"] for step in steps)
        assert steps[-1][4]["invalid_replies"] == steps[-1][4]["fallbacks"] == len(steps)
        assert env.episode.results() == played(game, seed=4).results()

    def test_observe_is_look_then_encode_even_in_a_batch_that_streams(self, game: Game) -> None:
        rng = np.random.default_rng(4)
        for config in variants(game):
            # The games stop at different turns, so that one look takes in every turn.
            stops = np.arange(longest_game(game, config) + 1).repeat(GAMES)
            few = Batch(game, config, len(stops))
            few.start(np.arange(few.size))
            for turn in range(stops.max()):
                actions = any_actions(few.encoding.nvec, rng, few.size, game.seats)
                few.play(actions.astype(np.int8), turn < stops)
            size = max(LARGE // (game.seats * few.encoding.size) + 1, few.size)
            batch = Batch(game, config, size)
            batch.games[:] = few.games[np.arange(size) % few.size]
            whole = batch.observe()
            for seat in range(game.seats):
                alone = batch.observe_seats(np.full(size, seat))
                assert_same({key: whole[key][:, seat] for key in whole}, alone)

    @pytest.mark.parametrize("threads", [2, 5, 64])
    def test_threads_change_nothing(self, game: Game, threads: int) -> None:
        one, many = BatchEnv(game, 13), BatchEnv(game, 13, threads=threads)
        nvec, rng = one.encoding.nvec, np.random.default_rng(5)
        turns = 2 * longest_game(game, one.config) + 1
        assert_same(many.reset(seed=1), one.reset(seed=1))
        for actions in any_actions(nvec, rng, turns, 13, game.seats):
            assert_same(many.step(actions), one.step(actions))

        lone, shared = (
            gymnasium.make_vec(game.env_id, 13, role="any", threads=n) for n in (1, threads)
        )
        assert_same(shared.reset(seed=1), lone.reset(seed=1))
        for actions in any_actions(nvec, rng, turns, 13):
            assert_same(shared.step(actions), lone.step(actions))
