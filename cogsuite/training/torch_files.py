"""What `torch.save` wrote, read without running anything."""

import pickle
import re
from pathlib import Path
from typing import IO, Any

from cogsuite.base.errors import needs_extra

with needs_extra("train"):
    import torch


def load_tensors(file: Path | IO[bytes], device: str | torch.device) -> Any:
    """Tensors and plain data. Raises ValueError for anything else."""
    try:
        return torch.load(file, device, weights_only=True)
    except pickle.UnpicklingError as error:  # its message advises turning the protection off
        wanted = re.search(r"GLOBAL (\S+)", str(error))
        fault = f"ask for {wanted[1]!r}" if wanted else "hold something else"
        raise ValueError(f"its weights should be plain tensors, but {fault}") from None
