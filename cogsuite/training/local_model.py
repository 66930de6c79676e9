"""`hf:MODEL_OR_FOLDER`: weights on this machine. Seats that wait together share a batch."""

import asyncio
import functools
import hashlib
import os
from collections.abc import Sequence
from itertools import takewhile
from pathlib import Path
from typing import Any, NamedTuple

from cogsuite.base.errors import needs_extra
from cogsuite.core.config import Config
from cogsuite.core.game import Game
from cogsuite.policies.models.model import Model
from cogsuite.policies.policy import Answer, Question
from cogsuite.training.chat_tokens import ChatTokenizer
from cogsuite.training.shared_prefixes import share_prefixes

with needs_extra("llm"):
    import torch
    from transformers import AutoModelForCausalLM, GenerationConfig

MAX_TOKENS = 300  # a move with a full notebook of plain English
MAX_BATCH = 16
GATHER_SECONDS = 0.02  # for the rest of a turn's seats to join the batch


def share_cores(processes: int) -> None:
    """Keeps torch to this process's part of the machine."""
    torch.set_num_threads(max(1, (os.cpu_count() or 1) // processes))


class _Request(NamedTuple):
    question: Question
    answer: "asyncio.Future[Answer]"


class LocalModel(Model):
    """Greedy unless its name gives a temperature. Then each seat samples from its own luck."""

    usual_limit, is_remote = MAX_TOKENS, False

    def __init__(self, argument: str, game: Game, config: Config) -> None:
        super().__init__(argument, game, config)
        source = os.path.expanduser(self.name.model)  # noqa: PTH111, as it may be no path
        self.saved_at = max((each.stat().st_mtime for each in Path(source).glob("*")), default=0)
        self.chat = ChatTokenizer(source, padding_side="left")
        self.tokenizer = self.chat.tokenizer
        device = torch.accelerator.current_accelerator(check_available=True)
        model: Any = AutoModelForCausalLM.from_pretrained(
            source, dtype="auto" if device else torch.float32
        )
        # Only its stop tokens are kept: a repetition penalty, say, would wreck a bar of rests.
        stops = model.generation_config.eos_token_id
        self._stops = set(stops if isinstance(stops, list) else [stops])
        model.generation_config = GenerationConfig(eos_token_id=stops)  # type: ignore[no-untyped-call]
        self.model = model.to(device or "cpu").eval()
        share_prefixes(self.model)
        self._waiting: list[_Request] = []
        self._worker: asyncio.Task[None] | None = None

    def digests(self) -> Sequence[str]:
        return [self._digest]

    @functools.cached_property
    def _digest(self) -> str:
        """Of what was loaded, wherever that came from, and the same on every device."""
        words = self.tokenizer.chat_template, sorted(self.tokenizer.get_vocab().items())
        digest = hashlib.sha256(repr([*words, sorted(self._stops, key=str)]).encode())
        for weights in self.model.state_dict().values():
            digest.update(weights.to("cpu", torch.float32).contiguous().numpy())
        return digest.hexdigest()

    async def answer(self, question: Question) -> Answer:
        request = _Request(question, asyncio.get_running_loop().create_future())
        self._waiting.append(request)
        if self._worker is None or self._worker.done():
            self._worker = asyncio.create_task(self._work())
        return await request.answer

    async def _work(self) -> None:
        while self._waiting:
            await asyncio.sleep(GATHER_SECONDS)
            waiting = [request for request in self._waiting if not request.answer.done()]
            batch, self._waiting = waiting[:MAX_BATCH], waiting[MAX_BATCH:]
            outcomes: Sequence[Answer | Exception]
            try:
                outcomes = await asyncio.to_thread(self._generate, batch) if batch else []
            except Exception as error:  # such as running out of memory, which callers must see
                outcomes = [error] * len(batch)
            for (question, answer), outcome in zip(batch, outcomes, strict=True):
                if answer.done():
                    continue
                if isinstance(outcome, Exception):
                    answer.set_exception(outcome)
                else:
                    question.evidence["stop_reason"] = "length" if outcome.cut_off else "stop"
                    answer.set_result(outcome)

    def _generate(self, batch: list[_Request]) -> list[Answer]:
        chats = [self.chat.as_text(request.question.prompt.messages) for request in batch]
        inputs = self.tokenizer.apply_chat_template(
            chats, add_generation_prompt=True, padding=True, return_tensors="pt", return_dict=True
        ).to(self.model.device)
        generators = [torch.Generator().manual_seed(request.question.luck) for request in batch]

        def sample(_: Any, logits: torch.Tensor) -> torch.Tensor:
            """The likeliest token after Gumbel noise is a draw from the tempered softmax."""
            noise = [torch.empty(logits.shape[1]).exponential_(generator=g) for g in generators]
            return logits - (self.name.temperature or 0) * torch.stack(noise).log().to(logits)

        def abandoned(*_: Any, **__: Any) -> torch.Tensor:
            return torch.tensor([each.answer.done() for each in batch], device=self.model.device)

        generated = self.model.generate(
            **inputs,
            do_sample=False,
            max_new_tokens=self.reply_limit,
            pad_token_id=self.tokenizer.pad_token_id,
            logits_processor=[sample] if self.name.temperature else [],
            stopping_criteria=[abandoned],
        )[:, inputs["input_ids"].shape[1] :]
        return [
            self._answer(tokens, int(read.sum()))
            for tokens, read in zip(generated.tolist(), inputs["attention_mask"], strict=True)
        ]

    def _answer(self, tokens: list[int], read: int) -> Answer:
        reply = list(takewhile(lambda token: token not in self._stops, tokens))
        return Answer(
            # Special tokens stay, since some models mark their thinking with them.
            self.tokenizer.decode(reply),
            input_tokens=read,
            output_tokens=len(reply),
            cut_off=len(reply) == len(tokens),
        )
