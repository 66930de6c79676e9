"""A trained policy as plain arrays. Playing it needs only NumPy, and opening it runs no code."""

import itertools
import zipfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from cogsuite.base.errors import brief
from cogsuite.base.files import MAX_FILE_BYTES, parse_json, replacing
from cogsuite.core.config import Config, explain, plain_key
from cogsuite.core.game import Game
from cogsuite.kernels import Array
from cogsuite.language.text import summary
from cogsuite.policies.contents import file_digest
from cogsuite.policies.trained import TrainedPolicy

FORMAT = "cogsuite.network.v1"
MIXING_FORMAT = "cogsuite.network.v2"  # the same, with a temperature
MAX_BYTES = 2**28  # packed or unpacked
MAX_LAYERS = 100
ACTIVATIONS: Mapping[str, Callable[[Array], Array]] = {
    "tanh": np.tanh,
    "relu": lambda values: np.maximum(values, 0),
}


class Header(BaseModel):
    """What a network was made for, and how to run it."""

    model_config = ConfigDict(strict=True, frozen=True, extra="forbid")

    format: str = FORMAT
    game: str
    version: int
    settings: dict[str, Any]  # for the reader; any with the same features and heads will do
    features: list[tuple[str, tuple[int, ...]]]
    heads: list[int]
    inputs: list[Literal["observation", "action_mask"]] = Field(["observation"], min_length=1)
    activation: Literal["tanh", "relu"] = "tanh"
    masked: bool = True  # whether it passes over masked choices
    temperature: float = Field(0.0, ge=0, allow_inf_nan=False)  # 0 plays the likeliest action

    @classmethod
    def of(cls, game: Game, config: Config, **how: Any) -> Self:
        encoding = game.encoding(config)
        return cls(
            format=MIXING_FORMAT if how.get("temperature") else FORMAT,
            game=game.name,
            version=game.version,
            settings=config.model_dump(),
            features=[(each.name, each.shape) for each in encoding.features],
            heads=encoding.nvec.tolist(),
            **how,
        )


@dataclass(frozen=True)
class Weights:
    header: Header
    layers: Sequence[tuple[Array, Array]]  # a weight `[in, out]` and a bias `[out]`

    def logits(self, observed: Mapping[str, Array]) -> Array:
        """Laid out like the action mask, and computed in the layers' own precision."""
        values: Array = np.concatenate([observed[key] for key in self.header.inputs], axis=-1)
        for depth, (weight, bias) in enumerate(self.layers):
            values = (ACTIVATIONS[self.header.activation](values) if depth else values) @ weight
            values += bias
        return np.where(observed["action_mask"], values, -np.inf) if self.header.masked else values

    def likeliest(self, logits: Array) -> Array:
        heads = np.split(logits, np.cumsum(self.header.heads)[:-1], axis=-1)
        return np.stack([head.argmax(axis=-1) for head in heads], axis=-1)

    def save(self, path: Path) -> None:
        # The first format has no temperature, and its readers refuse a field that they don't know.
        left_out = {"temperature"} if self.header.format == FORMAT else set()
        arrays: dict[str, Any] = {"header": self.header.model_dump_json(exclude=left_out)}
        for depth, (weight, bias) in enumerate(self.layers):
            arrays |= {f"weight_{depth}": weight, f"bias_{depth}": bias}
        with replacing(path) as draft, draft.open("wb") as file:
            np.savez_compressed(file, allow_pickle=False, **arrays)

    @classmethod
    def load(cls, path: str | Path, game: Game, config: Config) -> Self:
        """Raises ValueError unless the file is whole, and fits that game and those settings."""
        arrays = _read_arrays(path)
        header = _read_header(path, arrays.pop("header", None))
        made = header.model_copy(update={"settings": config.completed(header.settings)})
        _check_fit(path, made, Header.of(game, config))
        encoding, layers = game.encoding(config), []
        sizes = {"observation": encoding.size, "action_mask": encoding.mask_size}
        width = sum(sizes[key] for key in header.inputs)
        for depth in itertools.count():
            weight, bias = (arrays.pop(f"{part}_{depth}", None) for part in ("weight", "bias"))
            if weight is None or bias is None or bias.ndim != 1:
                raise _broken(path, f"it needs a matrix weight_{depth} and a vector bias_{depth}")
            if weight.shape != (width, len(bias)):
                raise _broken(path, f"weight_{depth} is {weight.shape}, not {(width, len(bias))}")
            if not all(
                each.dtype.kind == "f" and np.isfinite(each).all() for each in (weight, bias)
            ):
                raise _broken(path, f"layer {depth} holds something other than finite floats")
            layers.append((weight, bias))
            width = len(bias)
            if not arrays:
                break
        if width != encoding.mask_size:
            raise _broken(path, f"it has {width} outputs for {encoding.mask_size} choices")
        return cls(header, layers)


class Perceptron(TrainedPolicy):
    def __init__(self, weights: Weights, game: Game, config: Config) -> None:
        super().__init__(game, config)
        # Rounding varies with the size of a batch, and in float32 that could change a move.
        layers = [(weight.astype(float), bias.astype(float)) for weight, bias in weights.layers]
        self.weights = Weights(weights.header, layers)
        self.temperature = weights.header.temperature

    def logits(self, views: Array) -> Array:
        return self.weights.logits(self.observe(views))


class Network(Perceptron):
    """Plays a `.npz` from `cogsuite train` or `cogsuite convert`."""

    def __init__(self, path: str | Path, game: Game, config: Config) -> None:
        super().__init__(Weights.load(path, game, config), game, config)
        self.path, self._digest = Path(path), file_digest(path)

    def digests(self) -> Sequence[str]:
        return [self._digest]


def _broken(path: str | Path, fault: object) -> ValueError:
    return ValueError(
        f"{path} is not a usable network: {fault}; "
        "write one with `cogsuite train` or `cogsuite convert`"
    )


def _read_arrays(path: str | Path) -> dict[str, Array]:
    if Path(path).stat().st_size > MAX_BYTES:
        raise _broken(path, f"it is larger than the limit of {MAX_BYTES:,} bytes")
    with Path(path).open("rb") as file:
        try:
            with np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
                assert archive.zip
                _check_members(archive.zip.infolist())
                return {name: np.asarray(archive[name]) for name in archive.files}
        except Exception as error:  # zipfile and NumPy's header parser raise a dozen kinds
            raise _broken(path, summary(error)) from None


def _check_members(members: Sequence[zipfile.ZipInfo]) -> None:
    if len(members) > 1 + 2 * MAX_LAYERS:
        raise ValueError(f"it has more than the limit of {MAX_LAYERS} layers")
    if sum(each.file_size for each in members) > MAX_BYTES:
        raise ValueError(f"it unpacks to more than the limit of {MAX_BYTES:,} bytes")
    # zipfile unpacks the other kinds whole, whatever size they claim.
    if {each.compress_type for each in members} - {zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED}:
        raise ValueError("it is compressed in a way that NumPy never writes")


def _read_header(path: str | Path, stored: Array | None) -> Header:
    if stored is None or stored.dtype.kind != "U" or stored.ndim:
        raise _broken(path, "it has no header")
    if stored.nbytes > MAX_FILE_BYTES:
        raise _broken(path, f"its header is larger than the limit of {MAX_FILE_BYTES:,} bytes")
    # `item()` would trust each four bytes to be a character.
    text = stored.astype(stored.dtype.newbyteorder("<")).tobytes().decode("utf-32-le", "replace")
    fields = parse_json(text := text.rstrip("\0"), f"the header of {path}")
    if not isinstance(fields, dict) or fields.get("format") not in (FORMAT, MIXING_FORMAT):
        raise _broken(path, f"its format is not {FORMAT} or {MIXING_FORMAT}")
    try:
        return Header.model_validate_json(text)
    except ValidationError as error:
        raise _broken(path, explain(error)) from None


def _check_fit(path: str | Path, made: Header, wanted: Header) -> None:
    if (made.game, made.version) != (wanted.game, wanted.version):
        raise ValueError(
            f"{path} plays {brief(made.game)} version {brief(made.version)}, not {wanted.game!r} "
            f"version {wanted.version}; use a policy that was trained on this game"
        )
    if (made.features, made.heads) != (wanted.features, wanted.heads):
        changed = [
            f"{plain_key(key)}={brief(value)}"
            for key, value in made.settings.items()
            if wanted.settings.get(key) != value
        ]
        raise ValueError(
            f"{path} was trained on other features or actions, with "
            f"{', '.join(changed[:10]) or 'another cogsuite'}; "
            "play it that way, or train one for this"
        )
