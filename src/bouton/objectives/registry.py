"""Every objective, by the task and the loss that users ask for and that a model file stores."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

from bouton.core.checks import one_of
from bouton.core.errors import InputError
from bouton.core.options import option_names
from bouton.objectives.base import Objective
from bouton.objectives.classification import Classification, Multilabel
from bouton.objectives.deviance import Gamma, Poisson, Tweedie
from bouton.objectives.regression import AbsoluteError, LogError, Quantile, Regression

# A task's first objective is its default. Saved files leave that unnamed, so it must stay first.
OBJECTIVES: list[type[Objective]] = [Classification, Multilabel, Regression]
OBJECTIVES += [AbsoluteError, LogError, Poisson, Gamma, Tweedie, Quantile]
TASKS = tuple(dict.fromkeys(kind.task for kind in OBJECTIVES))


def find_objective(task: str, loss: str | None = None, **parameters: Any) -> Objective:
    one_of("task", task, TASKS)
    by_loss = {kind.loss: kind for kind in OBJECTIVES if kind.task == task}
    loss = next(iter(by_loss)) if loss is None else one_of(f"The loss for {task}", loss, by_loss)
    for name in sorted(parameters.keys() - option_names(by_loss[loss])):
        owners = " or ".join(kind.loss for kind in OBJECTIVES if name in option_names(kind))
        raise InputError(f"{name} is for the {owners} loss. Add --loss {owners}, or leave it out.")
    return by_loss[loss](**parameters)


def objective_to_json(objective: Objective) -> dict[str, Any]:
    """Keys for the record that holds it."""
    if objective == find_objective(objective.task):
        return {"task": objective.task}
    return {"task": objective.task, "loss": objective.loss, "loss_parameters": asdict(objective)}


def objective_from_json(saved: Mapping[str, Any]) -> Objective:
    return find_objective(saved["task"], saved.get("loss"), **saved.get("loss_parameters", {}))
