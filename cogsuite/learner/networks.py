"""The learner's networks. Each can be rewritten as one plain perceptron, which is what is saved."""

from collections.abc import Mapping, Sequence
from functools import partial
from itertools import pairwise

import numpy as np

from cogsuite.base.errors import check_choice, needs_extra
from cogsuite.core.encoding import Encoding
from cogsuite.core.game import Game
from cogsuite.kernels import Array
from cogsuite.learner.recipe import Recipe

with needs_extra("train"):
    import torch
    from scipy.linalg import block_diag
    from torch import Tensor, nn

Layers = list[tuple[Array, Array]]  # a weight `[in, out]` and a bias `[out]`
_SHUT = -1e3  # added to a unit, it outweighs all else
_FIXED = 100  # times its prior, a head never explores
LEAST_SPREAD = 0.2  # so that standardising does not blow up a feature that is seldom on
FEATURE_WEIGHT = 8  # in values. A longer feature is turned down, or its noise drowns the others


def first_logits(encoding: Encoding, recipe: Recipe) -> list[float]:
    """The game's prior, which in a fixed head is too sharp for learning to shift."""
    for name in recipe.fixed_heads:
        check_choice("fixed head", name, [head.name for head in encoding.heads if head.prior])
    factors = [_FIXED if head.name in recipe.fixed_heads else 1 for head in encoding.heads]
    return [float(each) for each in np.repeat(factors, encoding.nvec) * encoding.prior]


def actor(
    game: Game, encoding: Encoding, recipe: Recipe, prior: Sequence[float]
) -> "ActorOrCritic":
    if not recipe.across_heads:
        return _perceptrons(game, encoding, recipe, _gains(encoding.slices), prior)
    if game.trainer.head_inputs is None or recipe.networks != "shared":
        raise ValueError("across_heads needs networks='shared', and a game that has head_inputs")
    return AcrossHeads(game.trainer.head_inputs(encoding), recipe, prior)


def critic(game: Game, encoding: Encoding, recipe: Recipe) -> "ActorOrCritic":
    return _perceptrons(game, encoding, recipe, critic_gains(game, encoding, recipe), [0.0])


def critic_gains(game: Game, encoding: Encoding, recipe: Recipe) -> Array:
    """A central one reads the state, and then whose value to give: the seat and role, one-hot."""
    longest = recipe.longest_critic_feature
    if recipe.critic == "central":
        whose = np.ones(game.seats + len(game.roles))
        return np.append(_gains(encoding.state_slices, longest), whose)
    if not (gains := _gains(encoding.slices, longest)).any():
        raise ValueError(f"longest_critic_feature={longest} leaves the critic nothing to read")
    return gains


def _perceptrons(
    game: Game, encoding: Encoding, recipe: Recipe, gains: Array, start: Sequence[float]
) -> "ActorOrCritic":
    one = partial(Perceptron, gains, recipe.width, start, recipe.relu, recipe.own_units)
    if recipe.networks == "shared":
        return one()
    if game.trainer.role_feature is None:
        raise ValueError(f"networks='by-role' needs a role_feature in {game.title}'s Training")
    return ByRole([one() for _ in game.roles], encoding.slices[game.trainer.role_feature])


def _gains(features: Mapping[str, slice], longest: int = 0) -> Array:
    sizes = np.array([run.stop - run.start for run in features.values()])
    gains: Array = np.minimum(1, FEATURE_WEIGHT / sizes) * (sizes <= (longest or sizes.max()))
    return gains.repeat(sizes)


class Perceptron(nn.Module):
    """Reads `[row, input]` and gives `[output, row]`, as torch vectorises along the last axis."""

    gains: Tensor
    centre: Tensor | None

    def __init__(
        self, gains: Array, width: int, start: Sequence[float], relu: bool, centred: bool = False
    ) -> None:
        """It multiplies its inputs by `gains`, and begins by giving about `start`.

        An input whose gain is 0 must be left out of those that it is given.
        """
        super().__init__()
        self.read, gains = np.flatnonzero(gains), gains[gains > 0]
        self.relu, self.activate = relu, torch.relu_ if relu else torch.tanh_
        self.register_buffer("gains", torch.tensor(gains, dtype=torch.float32))
        self.register_buffer("centre", torch.zeros(len(gains)) if centred else None)
        sizes = len(gains), width, width, len(start)
        self.first, self.second, self.last = (nn.Linear(*pair) for pair in pairwise(sizes))
        for layer, gain in (self.first, 1.0), (self.second, 2**0.5), (self.last, 0.01):
            nn.init.orthogonal_(layer.weight, gain)
            nn.init.zeros_(layer.bias)
        self.last.bias.data.copy_(torch.tensor(start))

    def forward(self, inputs: Tensor, roles: Tensor) -> Tensor:
        weight = self.first.weight * self.gains
        bias = self.first.bias if self.centre is None else self.first.bias - weight @ self.centre
        hidden = nn.functional.linear(inputs, weight, bias)
        hidden = self.activate(self.second(self.activate(hidden)))
        return torch.addmm(self.last.bias[:, None], self.last.weight, hidden.T)

    def standardise(self, inputs: Tensor, roles: Tensor) -> None:
        if self.centre is not None and len(inputs):
            self.centre.copy_(inputs.mean(0))
            self.gains /= inputs.std(0, correction=0).clamp(min=LEAST_SPREAD)

    def layers(self, mean: Array, scale: Array) -> Layers:
        """For raw inputs, where it learned on `(inputs - mean) * scale`."""
        (weight, bias), *rest = (
            (each.weight.numpy(force=True).T.astype(float), each.bias.numpy(force=True) + 0.0)
            for each in (self.first, self.second, self.last)
        )
        weight *= self.gains.numpy(force=True)[:, None]
        if self.centre is not None:
            bias = bias - self.centre.numpy(force=True) @ weight
        whole = np.zeros((len(mean), len(bias)))
        whole[self.read] = weight * scale[self.read, None]
        return [(whole, bias - mean @ whole), *rest]


class AcrossHeads(nn.Module):
    """One small perceptron for every head, as in a convolution. Head h reads `inputs[h]`."""

    inputs: Tensor
    pool_gains: Tensor

    def __init__(self, inputs: Array, recipe: Recipe, start: Sequence[float]) -> None:
        super().__init__()
        (heads, reads), width = inputs.shape, recipe.width
        self.register_buffer("inputs", torch.tensor(inputs))
        self.shared = Perceptron(np.ones(reads), width, [0.0] * (len(start) // heads), recipe.relu)
        self.first_bias = nn.Parameter(torch.randn(heads, width) / 2)  # tells the heads apart
        self.last_bias = nn.Parameter(torch.tensor(start))
        self.pool = nn.Parameter(torch.zeros(reads, width)) if recipe.pool_heads else None
        self.register_buffer("pool_gains", torch.ones(reads) if recipe.pool_heads else None)

    def forward(self, inputs: Tensor, roles: Tensor) -> Tensor:
        shared, read = self.shared, self._read(inputs)
        hidden = (read @ shared.first.weight.T).add_(shared.first.bias + self.first_bias)
        if self.pool is not None:
            hidden += (read.mean(1) * self.pool_gains @ self.pool)[:, None]
        hidden = shared.activate(hidden)
        hidden = shared.activate(shared.second(hidden))
        logits: Tensor = shared.last(hidden)
        return logits.flatten(1).T.contiguous() + self.last_bias[:, None]

    def standardise(self, inputs: Tensor, roles: Tensor) -> None:
        """The learner has standardised each head's inputs, but their mean varies far less."""
        if self.pool is not None:
            self.pool_gains /= (
                self._read(inputs).mean(1).std(0, correction=0).clamp(min=LEAST_SPREAD)
            )

    def _read(self, inputs: Tensor) -> Tensor:
        return inputs.index_select(1, self.inputs.ravel()).view(len(inputs), *self.inputs.shape)

    def layers(self, mean: Array, scale: Array) -> Layers:
        """A copy of the shared perceptron for each head, side by side."""
        inputs, first_bias, last_bias = (
            each.numpy(force=True) for each in (self.inputs, self.first_bias, self.last_bias)
        )
        copies = [self.shared.layers(mean[read], scale[read]) for read in inputs]
        first = np.zeros((len(mean), *first_bias.shape))
        for head, (read, copy) in enumerate(zip(inputs, copies, strict=True)):
            np.add.at(first[:, head], read, copy[0][0])
        if self.pool is not None:
            pooled = np.zeros_like(first[:, 0])
            np.add.at(pooled, inputs, (self.pool * self.pool_gains[:, None]).numpy(force=True))
            pooled *= scale[:, None] / len(inputs)
            first, first_bias = first + pooled[:, None], first_bias - mean @ pooled
        weights = [block_diag(*(copy[depth][0] for copy in copies)) for depth in (1, 2)]
        biases = [np.concatenate([copy[depth][1] for copy in copies]) for depth in range(3)]
        return [
            (first.reshape(len(mean), -1), biases[0] + first_bias.ravel()),
            (weights[0], biases[1]),
            (weights[1], biases[2] + last_bias),
        ]


class ByRole(nn.Module):
    """A perceptron for each role. `role_inputs` are the inputs that hold the role, one-hot."""

    def __init__(self, members: Sequence[Perceptron], role_inputs: slice) -> None:
        super().__init__()
        self.members, self.role_inputs = list(members), role_inputs
        self._registered = nn.ModuleList(members)

    def forward(self, inputs: Tensor, roles: Tensor) -> Tensor:
        rows = [(roles == role).nonzero()[:, 0] for role in range(len(self.members))]
        pairs = zip(self.members, rows, strict=True)
        outputs = torch.cat(
            [member(inputs.index_select(0, its), roles) for member, its in pairs], 1
        )
        return torch.empty_like(outputs).index_copy(1, torch.cat(rows), outputs)

    def standardise(self, inputs: Tensor, roles: Tensor) -> None:
        for role, member in enumerate(self.members):
            member.standardise(inputs[roles == role], roles)

    def layers(self, mean: Array, scale: Array) -> Layers:
        """The members side by side. Extra units carry the role, and shut the other roles' units."""
        firsts, seconds, lasts = zip(*(m.layers(mean, scale) for m in self.members), strict=True)
        roles, width = len(self.members), len(seconds[0][1])
        # A role's unit gives 1 or `off`, with a margin that lets SB3 train on without harm.
        off, rise, floor, carry = (0, 2, -1, 1) if self.members[0].relu else (-1, 40, -20, 20)
        role = np.zeros((len(mean), roles))
        role[self.role_inputs] = rise * np.eye(roles)
        first = np.hstack([*(weight for weight, _ in firsts), role])
        first_bias = np.concatenate([*(bias for _, bias in firsts), np.full(roles, floor)])

        second = block_diag(*(weight for weight, _ in seconds), carry * np.eye(roles))
        second[-roles:, :-roles] = _SHUT * (1 - np.eye(roles)).repeat(width, axis=1)
        evened = [bias - off * _SHUT * (roles - 1) for _, bias in seconds]
        second_bias = np.concatenate([*evened, np.zeros(roles)])

        # Shut units give `off` too. The open role's unit takes that back, and adds its own bias.
        leaks = off * np.array([weight.sum(axis=0) for weight, _ in lasts])
        own = (np.array([bias for _, bias in lasts]) + leaks - leaks.sum(axis=0)) / (1 - off)
        last = np.vstack([*(weight for weight, _ in lasts), own])
        return [(first, first_bias), (second, second_bias), (last, -off * own.sum(axis=0))]


ActorOrCritic = Perceptron | AcrossHeads | ByRole
