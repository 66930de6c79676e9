"""A policy may mix: `NAME?temperature=T`, and files that say how they are played."""

import json

import numpy as np
import pytest

import tribunal_env
from cogsuite import Batch, MixingPolicy, make_policy, seat
from cogsuite.policies.names import split_names
from cogsuite.policies.network import Header, Weights
from tests.support import played

GAME, CONFIG = tribunal_env.GAME, tribunal_env.Config()


def write(path, game=GAME, logits=None, **how):
    encoding = game.encoding(game.config())
    logits = np.zeros(encoding.mask_size) if logits is None else logits
    layer = np.zeros((encoding.size, encoding.mask_size)), logits
    Weights(Header.of(game, game.config(), **how), [layer]).save(path)
    return str(path)


def first_views(game, count):
    batch = Batch(game, game.config(), count)
    batch.start(np.arange(count))
    return batch.look(np.arange(count), np.zeros(count, int))


@pytest.mark.parametrize("temperature", [0.5, 2])
def test_draws_follow_the_softmax_over_the_legal_choices(game, temperature, tmp_path):
    encoding = game.encoding(game.config())
    logits = np.random.default_rng(0).normal(size=encoding.mask_size)
    name = f"{write(tmp_path / 'p.npz', game, logits)}?temperature={temperature}"
    policy, views = make_policy(name, game, game.config()), first_views(game, 1).repeat(20_000)
    weights = np.exp(logits / temperature) * policy.observe(views[:1])["action_mask"][0]
    expected = np.concatenate([w / w.sum() for w in np.split(weights, encoding.starts[1:])])
    assert policy.chances(views[:1])[0] == pytest.approx(expected)
    drawn = policy.act(views, np.arange(len(views))) + encoding.starts
    shares = np.bincount(drawn.ravel(), minlength=len(expected)) / len(views)
    assert shares == pytest.approx(expected, abs=0.015)
    assert not shares[expected == 0].any()


def test_equal_logits_have_the_chances_of_random(game, tmp_path):
    name, views = write(tmp_path / "p.npz", game, temperature=1.0), first_views(game, 50)
    ours, random = (make_policy(each, game, game.config()) for each in (name, "random"))
    assert ours.chances(views) == pytest.approx(random.chances(views))


def test_a_game_is_the_same_alone_in_a_batch_and_in_a_fork(game):
    name, batch = "self-play?temperature=1.5", Batch(game, game.config(), 6)
    policy = make_policy(name, game, game.config())
    batch.start(np.arange(6))
    while not batch.games["done"].all():
        batch.play(batch.choose([policy] * len(game.roles), batch.pending()))
    seating = seat(game, players=name)
    next((table := seating.deal(5)).turns())
    (fork := seating.around(table.episode.fork())).play_out()
    alone = played(game, name, seed=5)
    assert alone.events == fork.episode.events
    assert (alone.state["score"][0] == batch.games["score"][5]).all()
    assert alone.events != played(game, "self-play", seed=5).events


def test_a_file_plays_as_it_says_and_keeps_the_first_format_if_it_can(tmp_path):
    for temperature, version in (0.0, "v1"), (0.7, "v2"):
        name = write(tmp_path / "p.npz", temperature=temperature)
        header = json.loads(np.load(name)["header"].item())
        assert header["format"] == f"cogsuite.network.{version}"
        assert ("temperature" in header) == (version == "v2")
        assert make_policy(name, GAME, CONFIG).temperature == temperature
        assert not make_policy(f"{name}?temperature=0", GAME, CONFIG).mixes


def test_a_tiny_temperature_plays_the_likeliest_action():
    views = first_views(GAME, 200)
    cold, likeliest = (
        make_policy(name, GAME, CONFIG).act(views, np.arange(200))
        for name in ("self-play?temperature=1e-320", "self-play")
    )
    assert (cold == likeliest).all()


def test_the_option_is_read_wherever_a_name_is(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(tmp_path / "lr=1,seed=2" / "policy.npz")
    write(tmp_path / "odd?temperature=3.npz")
    run = "lr=1,seed=2?temperature=2"
    assert split_names(f"tally,{run},hedge") == ["tally", run, "hedge"]
    assert seat(GAME, players=run).others.tables[0][0].temperature == 2
    assert seat(GAME, players=f"defender=hedge,juror={run}").others.tables[0][2].temperature == 2
    assert make_policy("odd?temperature=3.npz", GAME, CONFIG).temperature == 0


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("self-play?temperature=-1", "0 or more"),
        ("self-play?temperature=nan", "finite"),
        ("self-play?temperature=warm", "must be a number"),
        ("self-play?temp=1", "temperature"),
        ("tally?temperature=1", "takes no options"),
        ("none.npz?temperature=1", "no policy file 'none.npz'"),
    ],
)
def test_a_bad_option_is_refused(name, message):
    with pytest.raises(ValueError, match=message):
        make_policy(name, GAME, CONFIG)


def test_chances_that_do_not_add_up_are_refused():
    class Careless(MixingPolicy):
        def chances(self, views):
            return np.ones((len(views), self.encoding.mask_size))

    with pytest.raises(ValueError, match="add up to 1"):
        Careless(GAME, CONFIG).act(first_views(GAME, 2), np.arange(2))
