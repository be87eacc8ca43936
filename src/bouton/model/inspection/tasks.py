"""All that inspection and reports need to know about a model's task."""

from bouton.core.errors import counted, listed
from bouton.model.base import BaseModel


def is_regression(model: BaseModel) -> bool:
    return not model.classes


def is_single_label(model: BaseModel) -> bool:
    """Whether each row belongs to exactly one class."""
    return model.task == "classification"


def describe_targets(model: BaseModel) -> str:
    names, classes = model.target.names, model.classes
    if is_single_label(model):
        kind = f"one of {counted(len(classes), 'class', 'classes')} ({listed(classes, most=5)})"
    elif is_regression(model):
        kind = "as a number" if len(names) == 1 else "as numbers"
    else:
        kind = "each a label that holds or not"
    return f"{listed(names)}, {kind}"
