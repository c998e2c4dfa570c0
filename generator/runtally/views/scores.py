"""Scores beside costs: a task's headline metric, or a judge's verdict."""

from statistics import mean

from msgspec import Struct

from runtally.records import Run, Score
from runtally.views.tally import Tally


class Judged(Struct, frozen=True):
    """An axis is averaged over the runs that have a readable score for it."""

    runs_count: int
    average_total: float | None
    axes: dict[str, float]


def verdicts(tally: Tally) -> list[tuple[Run, Score]]:
    return [(run, run.score) for run in tally.records if run.score and run.score.name == "judge"]


def judged(tally: Tally) -> Judged:
    scores = [score for _, score in verdicts(tally)]
    names = sorted({name for score in scores for name in score.axes})
    return Judged(
        runs_count=len(scores),
        average_total=round(mean(score.value for score in scores), 2) if scores else None,
        axes={name: round(mean(score.axes[name] for score in scores if name in score.axes), 2) for name in names},
    )
