"""Given notes, and the variant cantus."""

import json

import gymnasium
import mido
import numpy as np
import pytest

import chorus_env
from bridge.coworld.frames import snapshot
from bridge.coworld.views import pack_view, unpack_view
from chorus_env import GAME, Episode, Move, parse_reply, score_piece
from chorus_env.audio import write_midi
from chorus_env.solver import Search
from cogsuite import Table, verify
from cogsuite.language.wording import WORDINGS
from tests.support import played

SILENT = [-1] * 16
PARTS = ("piece", "consonance", "leading", "rhythm", "novelty")


def given_of(episode):
    return np.array(episode.scenario()["given"])


def assert_kept(episode):
    given = given_of(Episode(episode.seed, **episode.config.model_dump()))
    assert (episode.view(0).grid[given >= 0] == given[given >= 0]).all()


@pytest.mark.parametrize(("given", "bars"), [(1, 4), (4, 8), (8, 16)])
def test_each_bar_of_each_voice_is_dealt_its_notes_as_a_line_of_small_steps(given, bars):
    deals = np.array([given_of(Episode(seed, given=given, bars=bars)) for seed in range(200)])
    assert deals.shape == (200, 4, bars, 16)
    assert ((deals >= 0).sum(axis=-1) == given).all()
    lines = deals[deals >= 0].reshape(200, 4, -1)
    assert set(np.diff(lines).ravel()) == {-1, 0, 1}
    assert set(lines[..., 0].ravel()) == set(lines.ravel()) == set(range(14))
    assert (deals >= 0).mean(axis=(0, 1, 2)) == pytest.approx([given / 16] * 16, abs=0.02)


def test_the_rest_of_the_deal_is_the_standard_games_which_says_nothing_of_given_notes():
    cantus, standard = Episode(5, variant="cantus"), Episode(5)
    assert cantus.scenario() == standard.scenario() | {"given": given_of(cantus).tolist()}
    frames = snapshot(standard)
    assert '"given"' not in json.dumps([frames.operator, frames.views])


def test_in_numbers_a_choice_on_a_given_step_is_ignored_in_a_new_bar_a_rewrite_and_a_hold():
    env, rng = chorus_env.parallel_env(variant="cantus", strict=True), np.random.default_rng(0)
    seen = env.reset(seed=3)[0]
    given = given_of(env.episode)
    grid = given.copy()
    for turn in range(8):
        actions = np.c_[rng.integers(turn + 1, size=4), rng.integers(15, size=(4, 16))]
        assert all(each["action_mask"][8:].all() for each in seen.values())
        seen, *_, infos = env.step(dict(zip(env.agents, actions, strict=True)))
        for voice, (target, *steps) in zip(env.episode.roles, actions, strict=True):
            grid[voice, target] = np.subtract(steps, 1)
        grid = np.where(given < 0, grid, given)
        grid[:, turn + 1 : turn + 2] = grid[:, turn : turn + 1]
        grid = np.where(given < 0, grid, given)
        assert (env.episode.view(0).grid == grid).all()
    assert infos["player_0"]["piece"] == score_piece(grid, env.episode.mode).piece


@pytest.mark.parametrize("dtype", ["float32", "uint8"])
def test_features_show_the_new_bars_given_notes_step_by_step(dtype):
    env = chorus_env.parallel_env(variant="cantus", bars=5, dtype=dtype)
    seen = env.reset(seed=3)[0]
    given, roles = given_of(env.episode), env.episode.roles
    for turn in range(6):
        new = given[:, turn] if turn < 5 else np.full((4, 16), -1)
        notes = new.T[..., None] == np.arange(14)
        state = env.state()
        assert (state[env.encoding.state_slices["given_notes"]] == notes.ravel()).all()
        for voice, observed in zip(roles, seen.values(), strict=True):
            found = env.encoding.unpack(observed["observation"])
            assert (found["given"] == (given >= 0).swapaxes(0, 1)).all()
            assert (found["given_notes"] == notes).all()
            assert (found["own_given"] == notes[:, voice]).all()
            own = [note for note in new[voice] if note >= 0] or [-1]
            line = np.take(own, np.maximum(np.cumsum(new[voice] >= 0) - 1, 0))
            assert (found["own_line"] == (line[:, None] == np.arange(14))).all()
        if env.agents:
            seen = env.step({agent: [turn, *[9] * 16] for agent in env.agents})[0]


def test_a_reply_that_overwrites_a_given_note_is_repaired_and_told():
    env = chorus_env.parallel_env(variant="cantus", mode="language")
    env.reset(seed=3)
    own = [given_of(env.episode)[voice, 0].tolist() for voice in env.episode.roles]
    step = next(step for step, note in enumerate(own[0]) if note >= 0)
    replies = [[*own[0][:step], -1, *own[0][step + 1 :]], *own[1:]]
    infos = env.step({f"player_{i}": json.dumps({"steps": s}) for i, s in enumerate(replies)})[4]
    told = f'"steps" cannot change the given notes of bar 0: step {step} stays {own[0][step]}'
    assert list(infos.values()) == [{"repairs": [told]}, {}, {}, {}]

    # A rewrite keeps the notes of the bar that it rewrites.
    episode, rewrite = env.episode, {"target": 0, "steps": SILENT}
    read = parse_reply(json.dumps(rewrite), episode.view(0))
    for move in (read, rewrite, Move(0, tuple(SILENT))):
        checked = episode.check(0, move)
        assert (list(checked.steps), len(checked.repairs)) == (own[0], 1)


def test_prompts_and_text_star_exactly_the_given_notes():
    episode = played(GAME, "random", turns=2, variant="cantus")
    view, given = episode.view(0), given_of(episode)
    rows = [line[9:] for line in GAME.bank.user(view, "").splitlines() if len(line) == 57][1:33]
    cells = np.array([[row[at : at + 3].strip() for at in range(0, 48, 3)] for row in rows])
    stars = np.vectorize(lambda cell: int(cell[1:]) if cell[0] == "*" else -1)(cells)
    assert (stars.reshape(8, 4, 16).swapaxes(0, 1) == given).all()
    assert all("4 of the notes in every bar" in GAME.bank.system(view, w) for w in WORDINGS)
    assert GAME.render(episode).count("*") == 1 + 2 * 4 * 4


@pytest.mark.parametrize("name", ["arpeggio", "pedal", "random"])
def test_a_policy_writes_around_them_and_its_replay_verifies(name):
    episode = played(GAME, name, variant="cantus")
    assert_kept(episode)
    replay = json.loads(json.dumps(episode.replay()))
    assert replay["config"]["given"] == 4
    assert verify(replay).results() == episode.results()

    event = next(each for each in replay["events"] if each["kind"] == "bar")
    event["steps"][int(given_of(episode)[event["voice"], 0].argmax())] = -1
    with pytest.raises(ValueError, match=r"events\[2\].steps"):
        verify(replay)


@pytest.mark.parametrize("for_piece", [False, True])
def test_search_writes_around_them_and_still_knows_a_baseline(for_piece):
    episode = Episode(5, variant="cantus", bars=4)
    search = Search(GAME, episode.config, for_piece=for_piece, tries=300)
    table = Table(episode, [search] * 4)
    table.play_out()
    assert not any(decision.move.repairs for decision in table.history)
    scripted = played(GAME, seed=5, variant="cantus", bars=4)
    assert episode.score.piece > scripted.score.piece + 10
    view = played(GAME, turns=2, variant="cantus").view(0)
    assert len(search.prospects(view.numbers, 0).scripted) == 3


def test_frames_the_bridge_and_midi_carry_them(tmp_path):
    episode = played(GAME, "pedal", turns=2, variant="cantus")
    frames, view, given = snapshot(episode), episode.view(0), given_of(episode).tolist()
    semantic = GAME.formats.semantic_view(view, "", "")
    for each in (frames.public, frames.public["scenario"], *frames.views, semantic):
        assert each["given"] == given
    assert GAME.formats.original.encode(view)["values"][-512:] == np.ravel(given).tolist()
    assert unpack_view(GAME, pack_view(GAME, episode.config, view))[1].given.tolist() == given

    write_midi(episode, tmp_path / "piece.mid")
    notes = [each for each in mido.MidiFile(tmp_path / "piece.mid") if each.type == "note_on"]
    assert len(notes) == (view.grid[:, :2] >= 0).sum() >= 2 * 4 * 4


@pytest.mark.parametrize("render_mode", [None, "ansi"])
def test_a_final_info_has_the_piece_its_parts_and_the_credits(render_mode):
    """The contract suite checks that the other envs agree."""
    settings = {"variant": "cantus", "reward": "piece", "render_mode": render_mode}
    envs = gymnasium.make_vec(GAME.env_id, 2, **settings)
    env = gymnasium.make(GAME.env_id, **settings)
    envs.reset(seed=4), env.reset(seed=5)
    for turn in range(8):
        info, final = env.step([turn] * 17)[4], envs.advance(np.full((2, 17), turn))[4]
    results = info["results"]
    assert [info[key] for key in PARTS] == pytest.approx([results[k] for k in PARTS], abs=1e-6)
    assert info["credits"] == pytest.approx(results["scores"], abs=1e-6)
    assert all(np.array_equal(final[key][1], info[key]) for key in (*PARTS, "credits"))
