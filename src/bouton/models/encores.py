"""After the folds have shown how long to train, further members learn from all the rows."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from bouton.core.progress import Progress
from bouton.models.ensemble import Serving, Split, train_members
from bouton.models.fitting import Fitted, Lesson, fit
from bouton.models.recipe import TableRecipe
from bouton.network.run import Run
from bouton.network.sources import Memory

_FEW_ROWS, _LEAST_SAY, _FULL_SAY = 3000, 0.25, 0.6


def encores_say(rows: int, runs: Sequence[Run]) -> float:
    """On a small table whose folds were best early on, members that no rows judge overfit."""
    if rows >= _FEW_ROWS:
        return _FULL_SAY
    lateness = np.mean([run.kept_epoch / max(run.epochs, 1) for run in runs])
    return float(np.clip(lateness, _LEAST_SAY, _FULL_SAY))


def fit_with_encores(
    lesson: Lesson,
    recipe: TableRecipe,
    threads: int,
    progress: Progress | None,
    serve: Serving = Memory,
) -> Fitted:
    turn = 0.6 if recipe.encore_count else 1.0

    def between(start: float, end: float) -> Progress | None:
        return (lambda done: progress(start + done * (end - start))) if progress else None

    fitted = fit(lesson, recipe.members, recipe.rng, threads, between(0, turn), serve=serve)
    if not len(fitted.sums) or any(run.stopped_by == "interrupted" for run in fitted.runs):
        return fitted
    readout, rows = fitted.ensemble.readout, np.arange(len(lesson.truth), dtype=np.int32)
    try:
        if not (members := recipe.encores(readout, len(rows), fitted.runs)):
            return fitted
        splits = [Split(rows, rows[:0])] * len(members)
        block = lesson.block(readout)
        runs = train_members(members, splits, block, threads, between(turn, 1), serve)
        if all(run.stopped_by != "interrupted" for run in runs):
            networks = [member.network for member in members]
            say = encores_say(len(rows), fitted.runs)
            return fitted._replace(ensemble=fitted.ensemble.joined(networks, say))
    except KeyboardInterrupt:
        pass
    # Half-trained members that nothing has judged would only harm the finished ones.
    return fitted._replace(runs=[replace(run, stopped_by="interrupted") for run in fitted.runs])
