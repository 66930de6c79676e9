"""The learner learns, and what it saves is what it learned."""

import dataclasses

import numpy as np
import pytest
import torch
from stable_baselines3 import PPO

import chorus_env
import tribunal_env
from cogsuite import Evaluation, SeatVecEnv, make_policy, successive
from cogsuite.base.seeds import SeedSource
from cogsuite.core.encoding import Encoding
from cogsuite.learner import saving
from cogsuite.learner.heads import Heads
from cogsuite.learner.learner import Turn
from cogsuite.learner.networks import critic_gains
from cogsuite.learner.recipe import Recipe
from cogsuite.learner.request import TrainingRequest
from cogsuite.learner.soap import LONGEST_SIDE, Soap

TRIBUNAL = tribunal_env.GAME
SMALL = {"steps": 10_000, "num_envs": 16, "width": 8, "batch_size": 64}


def learner_of(game, self_play=True, updates=3, **chosen):
    learner = TrainingRequest(game, {}, SMALL | chosen, self_play).plan().learner()
    for _ in range(updates):
        learner.update()
    return learner


def as_learned(learner):
    """Some views, with the values and chances that the learner's own networks give them."""
    (batch := learner.batch).start(np.arange(learner.batch.size))
    rows, seats = np.divmod(np.arange(batch.size * learner.game.seats), learner.game.seats)
    views = batch.look(rows, seats)
    with torch.no_grad():
        moves = learner._act(rows, seats, batch.field("role").ravel(), torch.Generator())
        choices = learner.heads.layout
        masked = torch.as_tensor(choices.masked(moves.masks.numpy())) > 0
        heads = choices.given(learner.actor(moves.features, moves.roles), masked)
        values = learner.critic(moves.critic_features, moves.roles)[0] * learner.unit
    return views, values, heads.log_probs.exp().flatten(0, 1).T.numpy()[:, choices.real]


def test_a_juror_learns_to_within_a_small_regret(tmp_path):
    plan = TrainingRequest(TRIBUNAL, {}, {"steps": 300_000}).plan()
    learner = plan.learner()
    evaluation, regrets = Evaluation(TRIBUNAL, plan.config, plan.role, plan.others), []
    for steps in 0, plan.recipe.steps:
        while learner.steps < steps:
            learner.update()
        saving.weights(learner, plan.config).save(tmp_path / "p.npz")
        policy = make_policy(tmp_path / "p.npz", TRIBUNAL, plan.config)
        outcomes = evaluation.run(policy, successive(0, 1000, "validation"))
        regrets.append(evaluation.summary(outcomes)["regret"]["mean"])
    assert regrets[1] < 0.02 < 0.3 < regrets[0]


@pytest.mark.parametrize(
    ("networks", "critic", "more"),
    [
        ("shared", "central", {}),
        ("by-role", "own", {"longest_critic_feature": 0}),
        ("by-role", "own", {"relu": False}),
        ("by-role", "own", {"own_units": True, "longest_critic_feature": 8, "optimiser": "soap"}),
    ],
)
def test_both_files_have_the_chances_and_values_that_were_learned(
    game, networks, critic, more, tmp_path
):
    config, learner = game.config(), learner_of(game, networks=networks, critic=critic, **more)
    saving.save_policy(learner, config, tmp_path)
    views, values, learned = as_learned(learner)
    arrays, checkpoint = (
        make_policy(tmp_path / f"policy.{x}", game, config) for x in ("npz", "zip")
    )
    assert arrays.temperature == checkpoint.temperature == 1
    assert np.allclose(arrays.chances(views), learned, atol=1e-4)
    assert np.allclose(arrays.chances(views), checkpoint.chances(views), atol=1e-12, rtol=0)
    if critic == "own":
        observed = checkpoint.network.obs_to_tensor(arrays.observe(views))[0]
        assert torch.allclose(checkpoint.network.predict_values(observed)[:, 0], values, atol=1e-2)


@pytest.mark.parametrize("networks", ["shared", "by-role"])
@pytest.mark.slow
def test_stock_sb3_trains_on_and_keeps_what_was_learned(networks, tmp_path):
    config = TRIBUNAL.config()
    learner = learner_of(
        TRIBUNAL, False, 12, networks=networks, num_envs=2048, batch_size=1024, width=32
    )
    saving.save_policy(learner, config, tmp_path)
    model = PPO.load(tmp_path / "policy.zip", SeatVecEnv("tribunal", 1024))
    model.learn(10_000, reset_num_timesteps=False).save(tmp_path / "on.zip")
    assert model.num_timesteps >= learner.steps + 10_000
    before, after = (make_policy(tmp_path / n, TRIBUNAL, config) for n in ("policy.zip", "on.zip"))
    assert not torch.equal(before.network.action_net.weight, after.network.action_net.weight)
    evaluation = Evaluation(TRIBUNAL, config, 2, learner.others)
    seeds = successive(0, 1000, "validation")
    was, now = (evaluation.run(each, seeds).scores.mean() for each in (before, after))
    assert now > was - 0.05 > 0.3


@pytest.mark.parametrize("pool_heads", [False, True])
def test_a_network_shared_across_heads_is_saved_as_a_perceptron_with_the_same_chances(
    pool_heads, tmp_path
):
    chosen = SMALL | {"pool_heads": pool_heads}
    plan = TrainingRequest(chorus_env.GAME, {"given": 4, "bars": 4}, chosen, self_play=True).plan()
    learner = plan.learner()
    assert plan.recipe.across_heads
    for _ in range(3):
        learner.update()
    saving.weights(learner, plan.config).save(tmp_path / "p.npz")
    views, _, learned = as_learned(learner)
    saved = make_policy(tmp_path / "p.npz", plan.game, plan.config).chances(views)
    assert np.allclose(saved, learned, atol=1e-4)
    assert saved.std(axis=0).max() > 0.01


def test_a_central_critic_knows_the_truth_that_a_seat_cannot():
    errors = {}
    for critic in "own", "central":
        chosen = {"critic": critic, "num_envs": 512, "batch_size": 256, "width": 32}
        learner = learner_of(TRIBUNAL, False, 0, **chosen)
        learner.actor.last.bias.data[15] = 50  # it always votes guilty, so the truth is its score
        for _ in range(8):
            learner.update()
        seeds = type("Seeds", (), {"draw": staticmethod(np.arange)})
        first, *_ = episode = learner._play(seeds, torch.Generator())
        errors[critic] = np.mean((first.values - learner._totals(episode)) ** 2)
    assert errors["central"] < 0.2 < 0.8 < errors["own"]


def test_a_reward_earned_while_waiting_goes_to_the_seats_last_move():
    learner = learner_of(TRIBUNAL, updates=0, gamma=0.5, gae_lambda=0.5)
    episode = [
        Turn(None, np.array([0, 1]), np.array([1.0, 2.0]), np.array([1.0, 0.0])),
        Turn(None, np.array([1]), np.array([4.0]), np.array([10.0, 20.0])),
    ]
    first, second = learner._advantages(episode)
    assert second.tolist() == [20 - 4]
    assert first.tolist() == [1 + 10 - 1, (0 + 0.5 * 4 - 2) + 0.25 * 16]


def test_it_meets_only_training_seeds_and_leaves_global_generators_alone():
    state = torch.get_rng_state()
    learner = learner_of(TRIBUNAL, num_envs=200)
    assert (learner.batch.field("seed") % 5 != 0).all()
    assert torch.equal(torch.get_rng_state(), state)


def test_the_quick_heads_have_the_draws_values_and_slopes_of_the_plain_ones():
    heads, luck = Heads(np.array([3, 5]), "cpu"), torch.Generator().manual_seed(0)
    masks = torch.tensor([1, 0, 1, 0, 1, 1, 1, 0], dtype=torch.int8).repeat(20_000, 1)
    masks[-10:, 5] = 0
    masked = torch.as_tensor(heads.layout.masked(masks.numpy()))
    logits = torch.randn(10, 1, generator=luck).repeat(1, 20_000).requires_grad_()
    actions, log_probs = heads.sample(logits.detach().clone(), masks, luck)
    plain = heads.layout.given(logits, masked > 0)
    drawn = torch.stack([each.bincount(minlength=5) for each in actions]) / 20_000
    assert torch.allclose(drawn, plain.log_probs[:, :, 0].exp(), atol=0.015)
    assert not drawn.ravel()[masked[:, 0] > 0].any()
    weights = torch.randn(2, 20_000, generator=luck)
    found = torch.stack(heads.judge(logits.clone(), masks, actions))
    expected = torch.stack([plain.log_prob(actions.T), plain.entropy()])
    assert torch.allclose(found, expected, atol=1e-5)
    assert torch.allclose(log_probs, expected[0], atol=1e-5)
    slopes = (torch.autograd.grad((each * weights).sum(), logits)[0] for each in (found, expected))
    assert torch.allclose(*slopes, atol=1e-5)


def test_the_reward_for_entropy_halves_at_an_even_pace():
    def weights_after(**chosen):
        learner = learner_of(TRIBUNAL, updates=1, ent_coef=0.0, final_ent_coef_share=1.0)
        learner.recipe = dataclasses.replace(learner.recipe, steps=2 * learner.steps, **chosen)
        learner.update()
        return learner.actor.last.weight

    halfway = weights_after(ent_coef=4.0, ent_coef_halvings=6.0)
    assert torch.equal(halfway, weights_after(ent_coef=0.5))
    assert not torch.equal(halfway, weights_after(ent_coef=4.0))


@pytest.mark.parametrize(
    ("variant", "moves"), [("short-trial", 2 * 2 + 3), ("witnesses", 5 * 4 + 3)]
)
def test_a_juror_idles_only_where_a_whisper_cannot_bear_on_its_score(variant, moves):
    chosen = SMALL | {"at_stake": True}
    learner = TrainingRequest(TRIBUNAL, {}, chosen, True, variant=variant).plan().learner()
    learner.update()
    assert learner.steps == SMALL["num_envs"] * moves


def test_a_critic_that_is_left_nothing_to_read_is_refused(game):
    features = [each for each in game.encoding(game.config()).features if each.shape != (1,)]
    recipe = Recipe(longest_critic_feature=1)
    with pytest.raises(ValueError, match="leaves the critic nothing to read"):
        critic_gains(game, Encoding(features, game.encoding(game.config()).heads, features), recipe)


@pytest.mark.parametrize("outputs", [4, LONGEST_SIDE + 1])
def test_soap_fits_correlated_inputs_far_sooner_than_adam(outputs):
    luck = torch.Generator().manual_seed(0)
    inputs = torch.randn(64, 1, generator=luck) + torch.randn(64, 8, generator=luck) / 30
    wanted, errors = inputs @ torch.randn(8, outputs, generator=luck), []
    for turns in True, False:
        weight = torch.zeros(8, outputs, requires_grad=True)
        optimiser = Soap([weight], [weight] * turns)
        for step in range(150):
            optimiser.param_groups[0]["lr"] = 0.1 * (1 - step / 150)
            optimiser.zero_grad()
            (error := (inputs @ weight - wanted).square().mean()).backward()
            optimiser.step()
        errors.append(error.item())
    assert errors[0] < errors[1] / 10


def test_a_juror_that_idles_alone_still_learns_from_its_ballot():
    learner = learner_of(TRIBUNAL, False, 1, at_stake=True, networks="by-role", group_size=2)
    assert learner.steps == SMALL["num_envs"]


def test_a_move_is_judged_against_the_same_seats_in_the_same_deal():
    learner = learner_of(TRIBUNAL, updates=1, num_envs=5, group_size=2)
    seeds = learner.batch.field("seed")
    assert np.equal.outer(seeds, seeds).sum(1).tolist() == [2, 2, 2, 2, 1]
    cells = np.array([0, 1, 5, 6, 20])  # seats 0 and 1 of the first two games, and the lone game's
    found = learner._against_group(Turn(None, cells, None, None), np.array([1.0, 10, 3, 30, 7]))
    ahead = np.array([-1, -10, 1, 10, 7])
    assert np.allclose(found, ahead / ahead.std())


def test_a_fixed_head_keeps_its_priors_choice_however_much_entropy_pays():
    def rewrites(*fixed):
        learner = learner_of(chorus_env.GAME, ent_coef=10.0, fixed_heads=fixed)
        episode = learner._play(SeedSource("train"), torch.Generator())
        return sum((turn.moves.actions[0] != bar).sum() for bar, turn in enumerate(episode))

    assert rewrites("target") == 0 < rewrites()
    with pytest.raises(ValueError, match="unknown fixed head 'bar'; use 'target'"):
        rewrites("bar")
