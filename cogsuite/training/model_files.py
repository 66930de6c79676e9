"""What a model's folder or hub repository says about it. An adapter's is read with its base's."""

import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from cogsuite.base.errors import needs_extra
from cogsuite.core.episode import Json
from cogsuite.training.adapter_base import BASE_DIGEST, check_base

with needs_extra("llm"):
    from peft import AutoPeftModelForCausalLM
    from transformers import AutoConfig
    from transformers.utils.hub import cached_file

CONFIG, ADAPTER = "config.json", "adapter_config.json"
DTYPES = ("float32", "bfloat16", "float16")  # in which weights can be loaded
_GENERATION, _TOKENIZER = "generation_config.json", "tokenizer_config.json"
_SETTINGS = CONFIG, ADAPTER, _GENERATION, _TOKENIZER, "tokenizer.json"


class ModelFiles:
    def __init__(self, source: str, revision: str | None = None) -> None:
        self.source = os.path.expanduser(source)  # noqa: PTH111, as it may be no path
        self.revision = revision
        self._files = {name: self._fetch(name) for name in _SETTINGS}
        self.base: ModelFiles | None = None
        if self._files[ADAPTER] and not self._files[CONFIG]:
            adapter = self._read(ADAPTER)
            base = adapter.get("base_model_name_or_path")
            self.base = ModelFiles(base, adapter.get("revision")) if base else None
            if not (self.base and self.base._files[CONFIG]):
                raise ValueError(
                    f"{source} holds an adapter for {base!r}, and no whole model was found there; "
                    f"set base_model_name_or_path in its {ADAPTER}"
                )

    @property
    def with_tokenizer(self) -> "ModelFiles":
        """An adapter may have been saved without one."""
        return self.base if self.base and not self._files[_TOKENIZER] else self

    @property
    def saved_at(self) -> float:
        files = (file for each in self._layers() for file in Path(each.source).glob("*"))
        return max((file.stat().st_mtime for file in files), default=0)

    def adapter(self) -> Json:
        """Its settings, or none for a whole model."""
        return self._read(ADAPTER) if self.base else {}

    def settings(self) -> list[bytes]:
        """The files that decide a reply, but for the weights and the chat template."""
        return [each._files[name] for each in self._layers() for name in _SETTINGS]

    def context(self) -> int | None:
        """How many tokens the model can read, if it has a limit."""
        whole = self.base or self
        config = AutoConfig.from_pretrained(
            whole.source, revision=whole.revision, trust_remote_code=False
        )
        return getattr(config.get_text_config(), "max_position_embeddings", None)

    def stop_tokens(self) -> Iterator[int]:
        for each in self._layers():
            config = each._read(CONFIG)
            for part in (config, config.get("text_config") or {}, each._read(_GENERATION)):
                if (named := part.get("eos_token_id")) is not None:
                    yield from named if isinstance(named, list) else [named]

    def load_adapted(self, **options: Any) -> Any:
        """The base model with this adapter on it."""
        model = AutoPeftModelForCausalLM.from_pretrained(self.source, **options)
        check_base(model, self.source, self._fetch(BASE_DIGEST))
        return model

    def _layers(self) -> list["ModelFiles"]:
        return [self, self.base] if self.base else [self]

    def _fetch(self, name: str) -> bytes:
        try:
            path = cached_file(self.source, name, revision=self.revision)
        except OSError:  # each is optional, and a missing model is named when its tokenizer loads
            return b""
        return Path(path).read_bytes() if path else b""

    def _read(self, name: str) -> Json:
        try:
            return dict(json.loads(self._files[name] or "{}"))
        except (ValueError, TypeError):
            raise ValueError(f"the {name} of {self.source} is not a JSON object") from None
