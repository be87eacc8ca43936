"""Every objective, by the name that `task` gives it and that a model file stores."""

from bouton.objectives.base import Objective
from bouton.objectives.classification import Classification, Multilabel
from bouton.objectives.regression import Regression

OBJECTIVES: dict[str, Objective] = {
    objective.name: objective for objective in (Classification(), Multilabel(), Regression())
}
