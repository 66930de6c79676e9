"""What `VecNormalize` did to a checkpoint's observations, so that a seat can do the same."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np

from cogsuite.kernels import Array
from cogsuite.policies.contents import file_digest
from cogsuite.training.sb3_files import SavedModel

_ATTRIBUTES = "clip_obs", "epsilon", "norm_obs", "obs_rms", "observation_space"


class Rescaling(NamedTuple):
    """Plain arrays, because a `VecNormalize` with no env cannot be pickled for a worker."""

    moments: dict[str, tuple[Array, Array]]  # by key, the means and the standard deviations
    limit: float
    digest: str  # of the file that they came from

    def apply(self, observed: Mapping[str, Array]) -> dict[str, Array]:
        return dict(observed) | {
            key: ((observed[key] - mean) / spread).clip(-self.limit, self.limit).astype(np.float32)
            for key, (mean, spread) in self.moments.items()
        }


def rescaling_of(saved: SavedModel) -> Rescaling | None:
    """From the statistics beside a checkpoint, if what SB3 `saved` in it shows that it needs them.

    SB3 records no wrappers. It does keep the last observation, unless the model was reloaded, and
    only under `VecNormalize` an original one as well.
    """
    checkpoint, last = saved.path, saved.field("_last_obs")
    normalised = saved.fields.get("_last_original_obs") is not None
    with saved.reading():
        floats = [part for part in (last or {}).values() if part.dtype != np.uint8]
        rescaled = any(part.min() < 0 or part.max() > 1 for part in floats)
    if not rescaled and not (normalised and last is None):
        return None
    if not normalised:
        raise ValueError(
            f"{checkpoint} was trained on observations that a wrapper had rescaled, and a seat "
            "gives them as they are; of such wrappers, only VecNormalize can be repeated"
        )
    path = _statistics_of(checkpoint)
    wrapper, space = saved.statistics(path, _ATTRIBUTES), saved.field("observation_space")
    with saved.reading(path, "holds no VecNormalize statistics"):
        moments = {
            key: (each.mean, np.sqrt(each.var + wrapper["epsilon"]))
            for key, each in (wrapper["obs_rms"] if wrapper["norm_obs"] else {}).items()
        }
        fits, limit = wrapper["observation_space"] == space, float(wrapper["clip_obs"])
    if not fits or (rescaled and not moments):
        raise ValueError(f"{path} is not from the VecNormalize that {checkpoint} was trained under")
    return Rescaling(moments, limit, file_digest(path)) if moments else None


def _statistics_of(checkpoint: Path) -> Path:
    """Only a file that is named for this checkpoint, since another's would change its moves."""
    plain = checkpoint.with_suffix(".pkl")
    by_callback = re.sub(r"_(?=\d+_steps\.pkl$)", "_vecnormalize_", plain.name)
    for path in plain, plain.with_name(by_callback):
        if path.is_file():
            return path
    raise ValueError(
        f"{checkpoint} was trained under VecNormalize, and would play other moves without its "
        f"statistics; save them, with the wrapper's save(), as {plain}"
    )
