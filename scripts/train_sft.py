"""Supervised fine-tuning on exported corpora, with TRL. It needs the extra `llm`.

export_posttrain corpus 2000 --game tribunal --role juror --teacher reckoner --others candid \\
  --at-stake --reasoning --prompt-variant compact
python scripts/train_sft.py corpus HuggingFaceTB/SmolLM2-135M-Instruct --out runs/sft
cogsuite exam tribunal --policy hf:runs/sft --prompt-variant compact
"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from bridge.cli import options
from bridge.cli.program import run_alone


def train_sft(
    corpus: Annotated[list[Path], Argument(help="One, or several to shuffle together")],
    model: Annotated[str, Argument(help="A transformers model, by name or folder")],
    out: Path = Path("runs/sft"),
    steps: int = 200,
    batch: int = 4,
    learning_rate: float = 1e-4,
    seed: int = 0,
    lora: options.Lora = None,
    dtype: options.Dtype = None,
    freeze_embeddings: Annotated[bool, Option(help="Leave the tokens' embeddings alone")] = False,
    chat_template_kwargs: options.TemplateOptions = None,
    share_prefixes: options.SharePrefixes = True,
    together: options.Together = None,
    save_every: options.SaveEvery = 0,
    resume: options.FromCheckpoint = False,
) -> None:
    """Example: train_sft.py corpus HuggingFaceTB/SmolLM2-135M-Instruct --out runs/sft"""
    # Slow to import, and --help needs none of it.
    from cogsuite.training.sft import sft_trainer
    from cogsuite.training.trl_settings import checkpoints, passes, train_and_save

    trainer = sft_trainer(
        corpus,
        model,
        out,
        max_steps=steps,
        warmup_steps=steps // 20,
        learning_rate=learning_rate,
        lr_scheduler_type="warmup_stable_decay",
        lr_scheduler_kwargs={"num_decay_steps": steps // 2, "decay_type": "linear"},
        seed=seed,
        lora=lora,
        dtype=dtype,
        freeze_embeddings=freeze_embeddings,
        share_prefixes=share_prefixes,
        chat_template_kwargs=options.pairs("--chat-template-kwargs", chat_template_kwargs),
        **passes(batch, together or 1),
        **checkpoints(save_every),
    )
    train_and_save(trainer, resume)


if __name__ == "__main__":
    run_alone(train_sft)
