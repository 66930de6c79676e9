"""Sampling replies from the model in a `GRPOTrainer`, with every process of the run taking a share.

One process leads, and the others sample for it. So each makes the same calls however the games go,
which a sharded model and a vLLM server both need.
"""

from typing import Any, NamedTuple

from cogsuite.base.errors import needs_extra

with needs_extra("llm"):
    from accelerate.utils import gather_object
    from trl.models.utils import unwrap_model_for_generation


class Written(NamedTuple):
    """Only vLLM gives the last two, by token."""

    tokens: list[int]  # padding may follow the reply's end
    logprobs: list[float] | None = None
    candidates: list[list[int]] | None = None  # those that top-k or top-p left to draw from


class Sampler:
    """A process samples at most `together` replies at once, unless vLLM does the scheduling."""

    def __init__(self, trainer: Any, together: int) -> None:
        self._trainer, self._together = trainer, together

    def sample(self, prompts: list[list[int]]) -> list[Written]:
        """For the leader, which must `dismiss` the others when it has no more to ask."""
        accelerator, prompts = self._trainer.accelerator, gather_object(prompts)
        written: list[Written] = []
        together = len(prompts) if self._trainer.use_vllm else self._together
        while waiting := prompts[len(written) :][: together * accelerator.num_processes]:
            share = -(-len(waiting) // accelerator.num_processes)
            own = waiting[share * accelerator.process_index :][:share]
            # A process with no share must still make the call.
            written += gather_object(self._write(own or waiting[:1])[: len(own)])
        return written

    def dismiss(self) -> None:
        self.sample([])

    def follow(self) -> None:
        """For every other process. It returns when it is dismissed."""
        while self.sample([]):
            pass

    def _write(self, prompts: list[list[int]]) -> list[Written]:
        return self._ask_vllm(prompts) if self._trainer.use_vllm else self._generate(prompts)

    def _ask_vllm(self, prompts: list[list[int]]) -> list[Written]:
        _, tokens, likeliest, _, masks = self._trainer.vllm_generation.generate(prompts, None, 1)
        return [
            Written(list(own), [each[0] for each in likeliest[row]], masks[row] if masks else None)
            for row, own in enumerate(tokens)
        ]

    def _generate(self, prompts: list[list[int]]) -> list[Written]:
        trainer = self._trainer
        inputs = trainer.processing_class.pad({"input_ids": prompts}, return_tensors="pt")
        with unwrap_model_for_generation(
            trainer.model_wrapped,
            trainer.accelerator,
            gather_deepspeed3_params=trainer.args.ds3_gather_for_generation,
            generation_kwargs=trainer.generation_kwargs,
            gradient_checkpointing_kwargs=trainer.args.gradient_checkpointing_kwargs,
        ) as model:
            whole = model.generate(
                **inputs.to(trainer.accelerator.device), generation_config=trainer.generation_config
            )
        return list(map(Written, whole[:, inputs["input_ids"].shape[1] :].tolist()))
