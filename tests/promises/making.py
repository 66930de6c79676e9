"""The games behind the frozen files, played again by today's code."""

import json

from cogsuite import AsyncPolicy, Table, make_policy
from cogsuite.policies.policy import Answer
from export.trajectory import trajectory

SHORT = {"tribunal": {"rounds": 2}, "chorus": {"bars": 4}}


def short(game):
    """The same settings, for a command line."""
    return " ".join(f"--set {key}={value}" for key, value in SHORT[game.name].items())


class Talker(AsyncPolicy):
    """As a model would: it speaks and keeps notes, and in some seats fails, or needs repair."""

    def __init__(self, game, config):
        self.baseline = make_policy("random", game, config)

    async def answer(self, question):
        view = question.view
        move = self.baseline.move(view, question.luck).to_json()
        move |= {"say": "Écoutez 🎻", "notes": "x" * 700 if view.seat == 1 else "覚え書き"}
        reply = "I pass" if view.seat == 2 else json.dumps(move)
        question.evidence.update(request={"model": "m", "max_tokens": 9}, model="m", status=200)
        question.evidence.update(body=reply.encode(), stop_reason="end_turn")
        return Answer(reply, input_tokens=100, output_tokens=9)


def table(game):
    episode = game.episode(7, **SHORT[game.name])
    seated = [Talker(game, episode.config)] * (game.seats - 1)
    played = Table(episode, [*seated, make_policy(game.fallback, game, episode.config)])
    played.play_out()
    return played


def trajectory_lines(game):
    identity = {"episode_id": "e", "game_version": "0.1.0", "source_revision": "a" * 40}
    return list(trajectory(table(game), identity))


def scores_of(game, path):
    """What a policy file makes of a few games, in every seat."""
    found = []
    for seed in range(3):
        episode = game.episode(seed, **SHORT[game.name])
        Table(episode, [make_policy(path, game, episode.config)] * game.seats).play_out()
        found.append(episode.results()["scores"])
    return found


def games_of(game, path):
    """The scores and moves of a policy file in the last role, among the fallback's seats."""
    found = []
    for seed in range(6):
        episode = game.episode(seed, **SHORT[game.name])
        seat = max(range(game.seats), key=episode.roles.__getitem__)
        seated = [make_policy(game.fallback, game, episode.config)] * game.seats
        seated[seat] = make_policy(path, game, episode.config)
        (played := Table(episode, seated)).play_out()
        moves = [each.move.to_json() for each in played.history if each.seat == seat]
        found.append({"score": episode.results()["scores"][seat], "moves": moves})
    return found
