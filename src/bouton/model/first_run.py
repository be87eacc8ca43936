"""Use every core where the cache is empty: the networks' kernels compile while the data is read."""

from importlib import import_module

from bouton.compute.ahead import compile_in_background, kernels_in
from bouton.ensemble.members.registry import chosen_families
from bouton.ensemble.members.trees import TreeMember
from bouton.ensemble.recipes.table import TableRecipe
from bouton.model.pipeline import TrainingPlan


def prepare_later_rounds(plan: TrainingPlan, threads: int | None) -> None:
    """Import and compile for the other families now, as the first round would only wait."""
    families = chosen_families(plan.recipe.options) if isinstance(plan.recipe, TableRecipe) else []
    if any(issubclass(family, TreeMember) for family in families):
        compile_in_background(kernels_in("bouton.ensemble.kernels"), threads)
        import_module("sklearn.ensemble")
