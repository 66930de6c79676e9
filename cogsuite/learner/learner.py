"""PPO over whole episodes, for one seat or all of them. Read it from top to bottom.

Update n depends only on the weights, the optimiser, the seed and n. No episode outlives its
update, so a checkpoint holds no game, and a resumed run ends where an unbroken one does.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from cogsuite.base.errors import needs_extra
from cogsuite.base.seeds import SeedSource
from cogsuite.core.config import Config
from cogsuite.core.game import Game
from cogsuite.kernels import Array
from cogsuite.learner import networks
from cogsuite.learner.heads import Heads
from cogsuite.learner.idle_turns import idle_turns
from cogsuite.learner.networks import LEAST_SPREAD, Layers
from cogsuite.learner.recipe import Recipe
from cogsuite.learner.soap import Soap
from cogsuite.play.batch import Batch
from cogsuite.play.others import Mixture
from cogsuite.play.seating import seats_of

with needs_extra("train"):
    import torch
    from torch import Tensor, nn


class Moves(NamedTuple):
    """The learner's moves. The actions have a column for each, and the rest have a row."""

    features: Tensor  # what the actor read
    critic_features: Tensor
    roles: Tensor
    masks: Tensor
    log_probs: Tensor
    actions: Tensor


Minibatch = tuple[Moves, Tensor, Tensor]  # with the advantages, and the returns for the critic


class Turn(NamedTuple):
    moves: Moves
    cells: Array  # who made each, as `game * seats + seat`
    values: Array  # what the critic expected of each
    rewards: Array  # of every cell


class Learner(nn.Module):
    """With no `others` it plays every seat. With them it takes the first seat of `role`, or
    with `self_play` all the seats of that role.
    """

    mean: Tensor
    scale: Tensor
    unit: Tensor

    def __init__(
        self,
        game: Game,
        config: Config,
        recipe: Recipe,
        seed: int = 0,
        role: int | None = None,
        others: Mixture | None = None,
        device: str = "cpu",
        self_play: bool = False,
    ) -> None:
        super().__init__()
        self.game, self.recipe, self.seed = game, recipe, seed
        self.role, self.others, self.device = role, others, torch.device(device)
        self.self_play = self_play
        shaped = game.config.of(**{**config.model_dump(), **recipe.settings})
        self.batch = Batch(game, shaped, recipe.num_envs)
        self.encoding = encoding = self.batch.encoding
        self.heads = Heads(encoding.nvec, self.device)
        self.idle = idle_turns(game, shaped) if recipe.at_stake else {}
        self.steps = self.updates = 0

        self.central = recipe.critic == "central"
        read = np.flatnonzero(gains := networks.critic_gains(game, encoding, recipe))
        self.critic_reads = None if gains.all() else torch.as_tensor(read, device=self.device)
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(seed)
            prior = self.heads.layout.spread(networks.first_logits(encoding, recipe))
            self.actor = networks.actor(game, encoding, recipe, prior)
            self.critic = networks.critic(game, encoding, recipe)
        self.register_buffer("mean", torch.zeros(encoding.size))
        self.register_buffer("scale", torch.ones(encoding.size))
        self.register_buffer("unit", torch.ones(()))  # of score, in which the critic answers
        self.to(self.device)
        self.optimiser = (
            Soap(self.parameters(), self.actor.parameters())
            if recipe.optimiser == "soap"
            else torch.optim.Adam(self.parameters(), eps=1e-7, fused=True)
        )

    def update(self) -> float:
        """Plays some episodes and learns from them. Returns the mean of their total rewards."""
        entropy = np.random.SeedSequence([self.seed, self.updates]).generate_state(2).tolist()
        (seeds := SeedSource("train")).restart(entropy[0] << 32 | entropy[1])
        luck = torch.Generator(self.device).manual_seed(entropy[1])
        if self.updates == 0:
            self._standardise(self._play(seeds, luck))
            if self.recipe.own_units:
                self._standardise_each_network(self._play(seeds, luck))

        turns: list[Turn] = []
        advantages, totals = [], []
        while len(turns) < self.recipe.n_steps:
            turns += (episode := self._play(seeds, luck))
            advantages += self._advantages(episode)
            totals.append(self._totals(episode))
        moves = sum(map(len, advantages))
        self._improve(self._minibatches(turns, advantages, moves))
        if not all(each.isfinite().all() for each in self.parameters()):
            raise ValueError(f"training diverged at {self.steps:,} steps; lower learning_rate")
        self.steps, self.updates = self.steps + moves, self.updates + 1
        return float(np.concatenate(totals).mean())

    @torch.no_grad()
    def _play(self, seeds: SeedSource, luck: torch.Generator) -> list[Turn]:
        """One episode in every row of the batch."""
        batch = self.batch
        turns: list[Turn] = []
        deals = np.arange(batch.size) // self.recipe.group_size
        batch.start(seeds.draw(int(deals[-1]) + 1)[deals])
        roles, learning = batch.field("role"), self._own_seats()
        while (running := ~batch.field("done")).any():
            pending = batch.pending() & running[:, None]
            actions = batch.choose(self.others or (), pending & ~learning)
            for role in self.idle.get(len(turns), ()):
                pending &= roles != role
            cells = np.flatnonzero(pending & learning)
            rows, seats = np.divmod(cells, self.game.seats)
            moves = self._act(rows, seats, roles[rows, seats], luck)
            values = self.critic(moves.critic_features, moves.roles)[0] * self.unit
            actions[rows, seats] = moves.actions.numpy(force=True).T
            batch.play_unchecked(actions, running)
            rewards = (batch.field("reward") * running[:, None]).ravel()
            turns.append(Turn(moves, cells, values.numpy(force=True), rewards))
        return turns

    def _own_seats(self) -> Array:
        roles = self.batch.field("role")
        if not self.others:
            return np.ones(roles.shape, np.bool_)
        first = seats_of(self.role, self.game, roles, self.batch.field("seed"))
        seats = np.arange(self.game.seats)
        own: Array = roles == self.role if self.self_play else seats == first[:, None]
        return own

    def _act(self, rows: Array, seats: Array, roles: Array, luck: torch.Generator) -> Moves:
        observed = self.encoding.empty(len(rows))
        self.game.kernels.encode(self.batch.look(rows, seats), *observed.values())
        features = critic_features = self._tensor(observed["observation"])
        torch.addcmul(-self.mean * self.scale, features, self.scale, out=features)
        if self.central:
            whose = np.eye(self.game.seats)[seats], np.eye(len(self.game.roles))[roles]
            state = np.hstack([self.batch.state()[rows], *whose], dtype=np.float32)
            critic_features = self._tensor(state)
        if self.critic_reads is not None:
            critic_features = critic_features.index_select(1, self.critic_reads)
        masks = torch.from_numpy(observed["action_mask"])
        role = torch.as_tensor(roles, dtype=torch.int64, device=self.device)
        actions, log_probs = self.heads.sample(self.actor(features, role), masks, luck)
        return Moves(features, critic_features, role, masks, log_probs, actions)

    def _advantages(self, episode: Sequence[Turn]) -> list[Array]:
        """GAE. What a seat earns while it waits belongs to its last move."""
        gamma, fading = self.recipe.gamma, self.recipe.gamma * self.recipe.gae_lambda
        earned, next_value, advantage = np.zeros((3, len(episode[0].rewards)))
        found = []
        for _, cells, values, rewards in reversed(episode):
            earned += rewards
            surprise = earned[cells] + gamma * next_value[cells] - values
            found.append(surprise + fading * advantage[cells])
            earned[cells], next_value[cells], advantage[cells] = 0, values, found[-1]
        return found[::-1]

    def _against_group(self, turn: Turn, advantages: Array) -> Array:
        """Less the mean of that seat's in the same deal, and in units of the turn's spread."""
        rows, seats = np.divmod(turn.cells, self.game.seats)
        groups = rows // self.recipe.group_size * self.game.seats + seats
        sizes, totals = np.bincount(groups)[groups], np.bincount(groups, advantages)[groups]
        ahead: Array = advantages - totals / sizes * (sizes > 1)  # one alone has only the critic
        return ahead / (ahead.std() or 1) if len(ahead) else ahead

    def _totals(self, episode: Sequence[Turn]) -> Array:
        totals: Array = np.sum([turn.rewards for turn in episode], axis=0)
        return totals[self._own_seats().ravel()]

    def _minibatches(
        self, turns: Sequence[Turn], advantages: Sequence[Array], moves: int
    ) -> list[Minibatch]:
        """Each has a share of every turn. The episodes are independent, so they need no shuffle."""
        count = max(min(round(moves / self.recipe.batch_size), max(map(len, advantages))), 1)

        def shares(columns: Sequence[Tensor], axis: int = 0) -> list[Tensor]:
            pieces = (each.tensor_split(count, axis) for each in columns)
            return [torch.cat(share, axis) for share in zip(*pieces, strict=True)]

        own, state, *rest, actions = zip(*(turn.moves for turn in turns), strict=True)
        features = shares(own)
        states = features if state[0] is own[0] else shares(state)
        parts = map(Moves, features, states, *map(shares, rest), shares(actions, 1))
        pairs = zip(turns, advantages, strict=True)
        returns = shares([self._tensor(turn.values + each) / self.unit for turn, each in pairs])
        if self.recipe.group_size > 1:
            advantages = list(map(self._against_group, turns, advantages))
        mean = np.concatenate(advantages).mean()
        centred = shares([self._tensor(each - mean) for each in advantages])
        return list(zip(parts, centred, returns, strict=True))

    def _improve(self, minibatches: list[Minibatch]) -> None:
        recipe, done = self.recipe, min(self.steps / self.recipe.steps, 1)
        rate = recipe.learning_rate * (1 - done + done * recipe.final_learning_rate_share)
        ent_coef = recipe.ent_coef * (1 - done + done * recipe.final_ent_coef_share)
        ent_coef *= 0.5 ** (done * recipe.ent_coef_halvings)
        self.optimiser.param_groups[0]["lr"] = rate
        for moves, advantages, returns in minibatches * recipe.n_epochs:
            logits = self.actor(moves.features, moves.roles)
            log_probs, entropies = self.heads.judge(logits, moves.masks, moves.actions)
            ratios = (log_probs - moves.log_probs).exp()
            clipped = ratios.clamp(1 - recipe.clip_range, 1 + recipe.clip_range)
            gains = torch.minimum(ratios * advantages, clipped * advantages) + ent_coef * entropies
            values = self.critic(moves.critic_features, moves.roles)[0]
            # Actor and critic share no weight, so under Adam their losses need no balancing.
            loss = (values - returns).square().mean() - gains.mean()
            self.optimiser.zero_grad()
            loss.backward()
            self.optimiser.step()

    def _standardise(self, episode: Sequence[Turn]) -> None:
        """Fixes the units of features and scores, from the first play of the untrained policy."""
        features = torch.cat([turn.moves.features for turn in episode])
        self.mean.copy_(features.mean(0))
        self.scale.copy_(1 / features.std(0, correction=0).clamp(min=LEAST_SPREAD))
        self.unit.fill_(float(np.sqrt(np.mean(self._totals(episode) ** 2))) or 1.0)

    def _standardise_each_network(self, episode: Sequence[Turn]) -> None:
        columns = zip(*(turn.moves[:3] for turn in episode), strict=True)
        features, critic_features, roles = map(torch.cat, columns)
        self.actor.standardise(features, roles)
        self.critic.standardise(critic_features, roles)

    def _tensor(self, values: Array) -> Tensor:
        return torch.as_tensor(values, dtype=torch.float32, device=self.device)

    def actor_layers(self, role: int | None = None) -> Layers:
        """The policy as a perceptron from raw observations to logits laid out like the mask.

        Given a role, it leaves out any network that only the other roles use.
        """
        actor = self.actor
        if role is not None and isinstance(actor, networks.ByRole):
            actor = actor.members[role]
        *hidden, (weight, bias) = actor.layers(*self._standard())
        real = self.heads.layout.real
        return [*hidden, (weight[:, real], bias[real])]

    def critic_layers(self) -> Layers | None:
        """The same for values in units of score, unless the critic reads more than a seat sees."""
        if self.central:
            return None
        *hidden, (weight, bias) = self.critic.layers(*self._standard())
        return [*hidden, (weight * self.unit.item(), bias * self.unit.item())]

    def _standard(self) -> tuple[Array, Array]:
        return self.mean.numpy(force=True), self.scale.numpy(force=True)

    def get_extra_state(self) -> Any:
        """With this, torch's `state_dict` is a whole checkpoint."""
        return self.steps, self.updates, self.optimiser.state_dict()

    def set_extra_state(self, state: Any) -> None:
        self.steps, self.updates, optimiser = state
        self.optimiser.load_state_dict(optimiser)
