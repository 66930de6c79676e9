"""Stable-Baselines3's files. Unless one is trusted, nothing that it holds or names is run."""

import base64
import functools
import io
import json
import pickle
import zipfile
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from gymnasium import spaces

from cogsuite.base.errors import needs_extra
from cogsuite.language.text import summary
from cogsuite.training import inert_pickle
from cogsuite.training.inert_pickle import Inert, Maker, NeedsCode
from cogsuite.training.masked_policy import MaskedPolicy
from cogsuite.training.torch_files import load_tensors

with needs_extra("train"):
    from sb3_contrib.common.maskable import policies as maskable
    from sb3_contrib.common.recurrent import policies as recurrent
    from stable_baselines3.common import policies, torch_layers
    from stable_baselines3.common.running_mean_std import RunningMeanStd
    from stable_baselines3.common.vec_env import VecNormalize
    from torch import nn


def _name(kind: type) -> str:
    return f"{kind.__module__}.{kind.__name__}"


_STOCK = (
    MaskedPolicy,
    policies.ActorCriticPolicy,
    policies.MultiInputActorCriticPolicy,
    maskable.MaskableActorCriticPolicy,
    maskable.MaskableMultiInputActorCriticPolicy,
    recurrent.RecurrentMultiInputActorCriticPolicy,
    torch_layers.CombinedExtractor,
    torch_layers.FlattenExtractor,
    nn.Identity,
    *(getattr(nn, name) for name in nn.modules.activation.__all__),
)
_CLASSES = {_name(each): each for each in _STOCK} | {
    "bridge.trainers.masked_policy.MaskedPolicy": MaskedPolicy  # its name in 0.1.0
}


def _actions(call: Inert, real: Any) -> spaces.MultiDiscrete:
    nvec, dtype, start = (real(call.state.get(key)) for key in ("nvec", "dtype", "start"))
    return spaces.MultiDiscrete(nvec, dtype, start=start)


_MAKERS: dict[str, Maker] = {
    _name(spaces.Box): lambda call, real: spaces.Box(
        **{key: real(call.state[key]) for key in ("low", "high", "dtype")}
    ),
    # As pairs, which Gymnasium does not sort: the order of the keys is that of the inputs.
    _name(spaces.Dict): lambda call, real: spaces.Dict(list(real(call.state["spaces"]).items())),
    _name(spaces.Discrete): lambda call, real: spaces.Discrete(real(call.state["n"])),
    _name(spaces.MultiDiscrete): _actions,
    "cogsuite.envs.spaces.MaskedActions": _actions,
    "functools.partial": lambda call, real: functools.partial(
        real(call.state[0]), *real(call.state[1]), **real(call.state[2] or {})
    ),
    _name(RunningMeanStd): lambda call, real: SimpleNamespace(**real(call.state)),
}


class SavedModel:
    """A `.zip`. A field is opened only when asked for, so its schedules never are."""

    def __init__(self, path: str | Path, trust: bool) -> None:
        self.path, self.trust = Path(path), trust
        with self.reading(), zipfile.ZipFile(path) as archive:
            members = {
                name: archive.read(name) for name in {"data", "policy.pth"} & {*archive.namelist()}
            }
            self.fields: dict[str, Any] = {**json.loads(members.get("data", "{}"))}
            weights = members.get("policy.pth")
            self.weights = load_tensors(io.BytesIO(weights), "cpu") if weights else None

    def field(self, key: str, without: Collection[str] = ()) -> Any:
        """None if there is none. Of a dict, the keys in `without` are left unopened."""
        value = self.fields.get(key)
        with self.reading():
            if isinstance(value, dict) and ":serialized:" in value:
                value = self._unpickled(base64.b64decode(value[":serialized:"]))
            if isinstance(value, dict):
                value = {name: each for name, each in value.items() if name not in without}
            return self._real(value)

    def statistics(self, path: Path, keys: Collection[str]) -> dict[str, Any]:
        """Those attributes that the `VecNormalize` saved at `path` has."""
        with self.reading(path, "holds no VecNormalize statistics"):
            wrapper = self._unpickled(path.read_bytes())
            is_stock = isinstance(wrapper, Inert) and wrapper.name == _name(VecNormalize)
            state = wrapper.state if is_stock else vars(self._real(wrapper))
            return {key: self._real(state[key]) for key in keys if key in state}

    @contextmanager
    def reading(
        self, path: Path | None = None, fault: str = "is not a usable checkpoint"
    ) -> Iterator[None]:
        try:
            yield
        except NeedsCode as wanted:
            raise ValueError(
                f"{path or self.path} asks for {summary(wanted)!r}, which is no part of an "
                "ordinary checkpoint, so opening it could run its author's code; if you trust "
                f"them, name it as '{self.path}?trust=true'"
            ) from None
        except Exception as error:  # unpickling may raise anything
            raise ValueError(f"{path or self.path} {fault}: {summary(error)}") from None

    def _unpickled(self, content: bytes) -> Any:
        return pickle.loads(content) if self.trust else inert_pickle.read(content)

    def _real(self, value: Any) -> Any:
        return value if self.trust else inert_pickle.rebuilt(value, _CLASSES, _MAKERS)
