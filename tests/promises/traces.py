"""Hashes of all that each env gives out, for fixed seeds and actions."""

import hashlib
import json
from collections import defaultdict

import gymnasium
import numpy as np

import cogsuite
from cogsuite.envs.batch import BatchEnv
from cogsuite.testing.drivers import parallel_env, single_env

SEEDS = (0, 1, -7, 2**49 + 3)
SETTINGS = {
    "tribunal": {
        "standard": {},
        "long-trial": {"variant": "long-trial"},
        "options": {"rounds": 2, "closing_whispers": True},
        "short-trial": {"variant": "short-trial"},
        "small-deck": {"cards": 6},
        "witnesses": {"variant": "witnesses"},
    },
    "chorus": {
        "standard": {},
        "long-form": {"variant": "long-form"},
        "no-talk": {"variant": "no-talk"},
        "options": {"bars": 4, "credit": "shapley", "harmony": True, "dense": True},
        "piece": {"reward": "piece", "dense": True},
        "cantus": {"variant": "cantus"},
    },
}


class Trace:
    """One hash for each part of the output, so that a failure says which part changed."""

    def __init__(self, nvec):
        self.nvec, self.draws, self.parts = nvec, 0, defaultdict(hashlib.sha256)

    def add(self, **parts):
        for name, value in parts.items():
            self.parts[name].update(value.encode() if isinstance(value, str) else rounded(value))

    def actions(self, masks):
        """Mostly legal ones, from a stream that no library's version can change."""
        self.draws += 1
        stream = hashlib.shake_128(str(self.draws).encode()).digest(masks.size)
        luck = np.frombuffer(stream, np.uint8).reshape(masks.shape) + 1.0
        heads = np.split(luck * masks if self.draws % 3 else luck, np.cumsum(self.nvec)[:-1], -1)
        return np.stack([head.argmax(axis=-1) for head in heads], axis=-1)

    def hashes(self):
        return {name: part.hexdigest()[:12] for name, part in self.parts.items()}


def rounded(value):
    """CPUs differ in a float's last bits. The grid is shifted so that no neat value is on it."""
    array = np.asarray(value)
    cells = np.floor(array.astype(float) * 1024 + np.pi).astype("<i8")
    return f"{array.dtype.name}{array.shape}".encode() + cells.tobytes()


def parallel(game, trace, settings):
    env = parallel_env(game, **settings)
    for seed in SEEDS:
        observed, _ = env.reset(seed=seed)
        while True:
            for agent in env.possible_agents:
                trace.add(**observed[agent])
            trace.add(state=env.state())
            if not env.agents:
                break
            actions = {a: trace.actions(observed[a]["action_mask"]) for a in env.agents}
            observed, rewards, ended, truncated, _ = env.step(actions)
            trace.add(reward=[*rewards.values()], done=[*ended.values(), *truncated.values()])


def language(game, trace, settings):
    env = parallel_env(game, mode="language", on_invalid="fallback", **settings)
    for seed in SEEDS:
        observed, _ = env.reset(seed=seed)
        while True:
            for agent in env.possible_agents:
                trace.add(**observed[agent])
            if not env.agents:
                break
            views = map(env.episode.view, env.episode.pending)
            replies = {f"player_{view.seat}": reply(game, trace, view) for view in views}
            observed, rewards, ended, truncated, _ = env.step(replies)
            trace.add(reward=[*rewards.values()], done=[*ended.values(), *truncated.values()])


def reply(game, trace, view):
    action = trace.actions(np.ones(trace.nvec.sum())).astype(np.int8)
    fields = game.decode(view, game.legalise(view, action)).to_json()
    spoken = {"say": f"line {trace.draws}", "notes": f"note {trace.draws}"}
    return json.dumps(fields | spoken) if trace.draws % 7 else "I pass"


def single(game, trace, settings):
    for role in game.roles:
        env = single_env(game, role=role, **settings)
        for seed in SEEDS:
            (observed, _), ended = env.reset(seed=seed), False
            trace.add(**observed)
            while not ended:
                action = trace.actions(observed["action_mask"])
                observed, reward, ended, truncated, _ = env.step(action)
                trace.add(**observed, reward=reward, done=[ended, truncated])


def vector(game, trace, settings):
    for role in game.roles:
        env = gymnasium.make_vec(game.env_id, 9, role=role, **settings)
        observed, _ = env.reset(seed=11)
        for _ in range(13):  # past a restart
            trace.add(**observed)
            action = trace.actions(observed["action_mask"])
            observed, rewards, ended, truncated, _ = env.step(action)
            trace.add(reward=rewards, done=[ended, truncated])


def batch(game, trace, settings):
    env = BatchEnv(game, 67, **settings)
    observed = env.reset(seed=11)
    for _ in range(23):  # past two restarts
        trace.add(**observed, state=env.state())
        observed, rewards, done, info = env.step(trace.actions(observed["action_mask"]))
        trace.add(reward=rewards, done=done, **{k: info[k] for k in ("pending", "role", "masked")})
        for key in ("observation", "action_mask", "role", "score", "seed", "masked_actions"):
            trace.add(final=info[f"final_{key}"][done])


KINDS = {each.__name__: each for each in (parallel, language, single, vector, batch)}
CASES = [f"{name}/{case}/{kind}" for name in SETTINGS for case in SETTINGS[name] for kind in KINDS]


def hashes_of(case):
    name, variant, kind = case.split("/")
    game, settings = cogsuite.load_game(name), SETTINGS[name][variant]
    rest = {key: value for key, value in settings.items() if key != "variant"}
    trace = Trace(game.encoding(game.config.of(settings.get("variant", "standard"), **rest)).nvec)
    KINDS[kind](game, trace, settings)
    return trace.hashes()
