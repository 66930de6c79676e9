"""Each game's exam as an Inspect task, such as `cogsuite/tribunal_exam`. Inspect imports this."""

from collections.abc import Callable

from inspect_ai import Task, task
from inspect_ai.dataset import Sample
from inspect_ai.scorer import Score, Scorer, Target, grouped, mean, scorer
from inspect_ai.solver import TaskState, generate

from cogsuite.base.errors import FailedCalls
from cogsuite.core.exam import Item
from cogsuite.core.registry import game_names, load_game
from cogsuite.evaluation.exam.marks import Mark, facts_of
from cogsuite.evaluation.exam.paper import USUAL_ITEMS, Paper
from cogsuite.language.own_wording import read_selection
from cogsuite.language.wording import RULES_ONLY
from cogsuite.policies.models.inspect_model import as_answer, as_chat


@scorer(metrics={"*": [grouped(mean(), "section")]})
def against_the_key(game: str) -> Scorer:
    """It deals each item again from its seed, so `inspect score` can mark a stored log."""
    paper = Paper(load_game(game))

    async def score(state: TaskState, target: Target) -> Score:
        (item,) = paper.exam.deal(state.metadata["section"], [state.metadata["seed"]])
        decision = paper.table(item).decision(item.seat)
        decision.take(answer := as_answer(state.output), "model", retry=False)
        if decision.failed_call:  # Inspect reports the sample as an error, and can retry it
            raise FailedCalls(decision.failed_call)
        mark = Mark.of(paper.exam, item, decision)
        return Score(
            value=mark.figures | {key: float(each) for key, each in mark.lacks.items()},
            answer=None if mark.verdict is None else paper.exam.verdicts[mark.verdict],
            explanation=decision.attempts[-1].refusal or answer.failure or None,
            metadata={paper.exam.chance_key: mark.stated_chance},
        )

    return score


def _sample(paper: Paper, item: Item) -> Sample:
    seed, prompt = item.episode.seed, paper.table(item).prompt(item.episode.view(item.seat))
    return Sample(
        input=as_chat(prompt.messages),
        target=paper.exam.verdicts[item.truth],
        id=f"{item.section}-{seed}",
        metadata=facts_of(paper.exam, item),
    )


def _task_of(game: str) -> Callable[..., Task]:
    def exam(
        items: int = USUAL_ITEMS,
        seed: int = 0,
        sections: str | list[str] | None = None,
        briefing: bool = True,
        prompt_variant: str = RULES_ONLY,
    ) -> Task:
        """The arguments are those of `cogsuite exam`."""
        paper = Paper(
            load_game(game),
            items,
            seed,
            sections=[sections] if isinstance(sections, str) else sections or (),
            briefed=briefing,
            prompt_variant=read_selection(prompt_variant),
        )
        return Task(
            dataset=[_sample(paper, item) for item in paper.items],
            solver=generate(),
            scorer=against_the_key(game),
            version=paper.exam.name,
            metadata=paper.describe(),
        )

    return exam


# No game is loaded until its task is run.
TASKS = {name: task(name=f"{name}_exam")(_task_of(name)) for name in game_names()}
