"""`hf:MODEL_OR_FOLDER`: weights on this machine. Seats that wait together share a batch."""

import asyncio
import functools
import hashlib
import os
import sys
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from cogsuite.base.errors import check_choice, check_flag, check_integer, needs_extra
from cogsuite.core.config import Config
from cogsuite.core.game import Game
from cogsuite.policies.models.model import Model
from cogsuite.policies.policy import Answer, Question
from cogsuite.training.chat_tokens import TEMPLATE_OPTIONS, ChatTokenizer
from cogsuite.training.model_files import DTYPES
from cogsuite.training.reply_length import MAX_TOKENS, STRETCH, has_run_on
from cogsuite.training.shared_prefixes import share_prefixes

with needs_extra("llm"):
    import torch
    from transformers import AutoModelForCausalLM, GenerationConfig

USUAL_BATCH, MAX_BATCH = 16, 1024  # prompts at once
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
        given = self.name.parameters or {}
        self._batch = check_integer("batch", given.get("batch", USUAL_BATCH), 1, MAX_BATCH)
        shares_prefixes = check_flag("share_prefixes", given.get("share_prefixes", True))
        if "dtype" in given:
            check_choice("dtype", given["dtype"], DTYPES)
        options = given.get(TEMPLATE_OPTIONS)
        self.chat = ChatTokenizer(self.name.model, options, padding_side="left")
        self.tokenizer, files = self.chat.tokenizer, self.chat.files
        self.saved_at, self._context = files.saved_at, files.context() or sys.maxsize
        device = torch.accelerator.current_accelerator(check_available=True)
        dtype = given.get("dtype", "auto" if device else "float32")
        model: Any = (
            files.load_adapted(dtype=dtype)
            if files.base
            else AutoModelForCausalLM.from_pretrained(
                files.source, dtype=dtype, trust_remote_code=False
            )
        )
        # Stored sampling settings go: a repetition penalty, say, would wreck a bar of rests.
        model.generation_config = GenerationConfig(eos_token_id=self.chat.stops)  # type: ignore[no-untyped-call]
        self.model = model.to(device or "cpu").eval()
        if shares_prefixes:
            share_prefixes(self.model)
        self._waiting: list[_Request] = []
        self._worker: asyncio.Task[None] | None = None

    def takes(self, parameter: str) -> bool:
        return parameter in (TEMPLATE_OPTIONS, "batch", "dtype", "share_prefixes")

    def digests(self) -> Sequence[str]:
        return [self._digest]

    @functools.cached_property
    def _digest(self) -> str:
        """Of what was loaded, wherever that came from, and the same on every device."""
        words = self.tokenizer.chat_template, sorted(self.tokenizer.get_vocab().items())
        digest = hashlib.sha256(repr([*words, self.chat.stops]).encode())
        for settings in self.chat.files.settings():
            digest.update(settings)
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
            batch, self._waiting = waiting[: self._batch], waiting[self._batch :]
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
        prompts = self.chat.prompts(chats)
        if (longest := max(map(len, prompts))) >= self._context:
            raise ValueError(
                f"a prompt has {longest:,} tokens, and {self.name.model} reads {self._context:,}; "
                "use the wording `compact`, or a model with a longer context"
            )
        limit = min(self.reply_limit, self._context - longest)
        written = self._write(batch, prompts, limit)
        answers = [
            replace(self.chat.answer(tokens), input_tokens=len(prompt))
            for prompt, tokens in zip(prompts, written, strict=True)
        ]
        # A longer prompt may have left the batch less room than these would have had alone.
        cramped = [
            row
            for row, (prompt, answer) in enumerate(zip(prompts, answers, strict=True))
            if answer.output_tokens == limit < min(self.reply_limit, self._context - len(prompt))
        ]
        again = self._generate([batch[row] for row in cramped]) if cramped else []
        for row, answer in zip(cramped, again, strict=True):
            answers[row] = answer
        return answers

    def _write(
        self, batch: list[_Request], prompts: list[list[int]], limit: int
    ) -> list[list[int]]:
        inputs = self.tokenizer.pad({"input_ids": prompts}, return_tensors="pt")
        width, ends = inputs["input_ids"].shape[1], [limit] * len(batch)
        generators = [torch.Generator().manual_seed(request.question.luck) for request in batch]

        def sample(_: Any, logits: torch.Tensor) -> torch.Tensor:
            """The likeliest token after Gumbel noise is a draw from the tempered softmax."""
            noise = [torch.empty(logits.shape[1]).exponential_(generator=g) for g in generators]
            return logits - (self.name.temperature or 0) * torch.stack(noise).log().to(logits)

        def given_up(tokens: torch.Tensor, *_: Any, **__: Any) -> torch.Tensor:
            length = tokens.shape[1] - width
            is_judged = not self.name.max_tokens and length % STRETCH == 0
            for row, request in enumerate(batch):
                if request.answer.done() or (
                    is_judged and has_run_on(tokens[row, width:].tolist(), self.chat)
                ):
                    ends[row] = min(ends[row], length)
            return torch.tensor([length >= end for end in ends], device=tokens.device)

        generated = self.model.generate(
            **inputs.to(self.model.device),
            do_sample=False,
            max_new_tokens=limit,
            pad_token_id=self.tokenizer.pad_token_id,
            logits_processor=[sample] if self.name.temperature else [],
            stopping_criteria=[given_up],
        )[:, width:]
        # The padding after a reply that was given up may be a stop token, and is not its end.
        return [tokens[:end] for tokens, end in zip(generated.tolist(), ends, strict=True)]
