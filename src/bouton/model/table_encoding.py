"""Fit a table's encoders, and turn its rows into a dataset."""

from dataclasses import replace

import numpy as np

from bouton.core.arrays import Floats
from bouton.ensemble.duplicates import duplicate_groups, merge_groups
from bouton.ensemble.recipes.classic import CLASSIC_ENCODING
from bouton.ensemble.recipes.table import encoding_options
from bouton.objectives.head import as_rates
from bouton.preprocessing.dataset import Dataset
from bouton.preprocessing.labelled_table import LabelledTable
from bouton.preprocessing.options import DataOptions
from bouton.preprocessing.seasons import trend_or_season
from bouton.preprocessing.smoothness import with_codes_and_ranks
from bouton.preprocessing.table import TablePreprocessor
from bouton.preprocessing.weights import class_weights


def encode_table(
    table: LabelledTable,
    roles: DataOptions,
    rng: np.random.Generator,
    classic: bool = False,
    is_sample: bool = False,
) -> tuple[TablePreprocessor, Floats, Dataset]:
    """The preprocessor, the features' cells, and the dataset."""
    options = CLASSIC_ENCODING if classic else encoding_options(table.features.width)
    preprocessor, cells = table.fit_preprocessor(options)
    exposure = preprocessor.encoding.exposure_of(cells)
    y, weights = as_rates(table.target.objective, table.y, table.weights, exposure)
    identities = preprocessor.encoding.identities(cells)
    if (groups := table.groups) is None:
        groups = duplicate_groups(identities, table.y, rng)
    elif table.group or table.embedders:
        groups = merge_groups(groups, duplicate_groups(identities, table.y, rng))
    encoding = trend_or_season(preprocessor.encoding, cells, y)
    encoding = with_codes_and_ranks(encoding, cells, y, groups, options)
    by_class = class_weights(table.target, table.y, table.weights, roles.class_weight)
    dataset = Dataset(
        encoding.inputs(cells),
        table.target,
        y,
        weights,
        by_class,
        groups,
        groups_are_duplicates=table.groups is None,
        exposure=exposure,
    )
    if encoding.projected:
        from bouton.preprocessing.ridge_scores import with_ridge_scores

        encoding, cells, dataset = with_ridge_scores(
            encoding, cells, dataset, table.features, table.texts, is_sample
        )
    return replace(preprocessor, encoding=encoding), cells, dataset
