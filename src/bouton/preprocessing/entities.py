"""Find a column that names repeating entities: patients, customers, shops.

Where the target hardly varies within an entity, a model need only recognise the entity, and folds
of shuffled rows would reward that. The intraclass correlation (ICC) measures it.
"""

import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np
import polars as pl

from bouton.core.arrays import Bools, Floats, Ints
from bouton.preprocessing.screening import CONTACTS, ENTITY_ID

# A model is for new ones of these, if it is for more than recalling their target.
_INDIVIDUALS = (
    "patient|subject|participant|respondent|person|customer|client|user|student|employee|member"
    "|applicant|borrower|donor|speaker|household|account|animal|specimen|mrn"
)
# The same ones come again in new rows.
_FIXED_SETS = (
    "shop|store|branch|outlet|warehouse|site|station|school|hospital|clinic|zone|location|route"
    "|product|item|article|sku|brand|vendor|supplier|seller|merchant|team"
)
# Even with "id" after them, these are plain categories.
_CATEGORIES = (
    "category|type|class|kind|group|status|level|grade|segment|model|channel|department|dept|area"
    "|district|region|city|county|state|country|market|zip|postcode|day|date|week|month|year|time"
)
_SUFFIX = r"[\W_]*(id|uuid|guid|key|no\.?|nr|nbr|num|number|code|name|#)"

_FEWEST_ENTITIES = 5
# Rows beyond each entity's first: so many, and such a share of all. The larger share pays for a
# second score. The smaller allows for a large table's sample, which has few of an entity's rows.
_FEWEST_REPEATS, _LEAST_SHARE, _SCORED_SHARE = 10, 0.01, 0.1
# For two classes, this is about one row in twenty that differs from the rest of its entity.
_CLASS_ICC, _NUMBER_ICC = 0.8, 0.9


class Entities(NamedTuple):
    values: pl.Series
    codes: Ints
    set_folds: bool
    """Whether each one's rows share a fold, so that the model's scores are for new ones."""

    @classmethod
    def of(cls, values: pl.Series, set_folds: bool) -> "Entities":
        """A row without a value is an entity of its own."""
        codes = values.rank("dense").cast(pl.Int64).fill_null(0).to_numpy()
        return cls(values, np.where(codes > 0, codes, -np.arange(len(codes))), set_folds)

    @property
    def column(self) -> str:
        return self.values.name

    def subset(self, rows: Bools) -> "Entities":
        return self._replace(values=self.values.filter(rows), codes=self.codes[rows])

    @property
    def distinct(self) -> int:
        return len(np.unique(self.codes))

    def repeat(self, share: float = _SCORED_SHARE) -> bool:
        return len(self.codes) - self.distinct >= max(_FEWEST_REPEATS, share * len(self.codes))


def names_individuals(name: str) -> bool:
    return _is_named(_INDIVIDUALS, name) or bool(ENTITY_ID.fullmatch(name))


def find_entities(
    frame: pl.DataFrame, unfit: Mapping[str, str], y: Floats, are_classes: bool
) -> Iterator[Entities]:
    """`unfit` is why screening left columns out."""
    for name in frame.columns:
        recurs = _is_named(_FIXED_SETS, name)
        is_id = ENTITY_ID.search(name) and not _is_named(_CATEGORIES, name)
        if not (recurs or is_id or names_individuals(name) or unfit.get(name) == CONTACTS):
            continue
        if not _are_codes(values := frame[name]) or values.n_unique() < _FEWEST_ENTITIES:
            continue
        entities = Entities.of(values, set_folds=False)
        if not recurs and entities.repeat(_LEAST_SHARE) and _fix_target(entities, y, are_classes):
            yield entities._replace(set_folds=True)
        elif entities.repeat():
            yield entities


def _is_named(nouns: str, name: str) -> bool:
    """As "shop", "ShopID", "id_shop" or "home_shop_no" are, but not "visits_to_shop"."""
    words = re.sub(r"(?<=[a-zA-Z])(?=[A-Z][a-z])|(?<=[a-z])(?=[A-Z])", "_", name.strip()).lower()
    return bool(re.fullmatch(rf"(id[\W_]+)?({nouns})|(.*[\W_])?({nouns}){_SUFFIX}", words))


def _are_codes(values: pl.Series) -> bool:
    if values.dtype.is_float():
        return bool((values == values.floor()).all())
    return values.dtype == pl.String or values.dtype.is_integer()


def _fix_target(entities: Entities, y: Floats, are_classes: bool) -> bool:
    """Whether a target hardly varies within them."""
    least = _CLASS_ICC if are_classes else _NUMBER_ICC
    for values in y.reshape(len(y), -1).T:
        known = ~np.isnan(values)
        entity, value = (np.unique_inverse(a[known])[1] for a in (entities.codes, values))
        if not value.any() or np.bincount(entity).max() < 2:
            continue
        # With one entity to a class, the column is the target by another name.
        is_target = are_classes and entity.max() <= 2 * value.max()
        if not is_target and _icc(entity, value, are_classes) >= least:
            return True
    return False


def _icc(entity: Ints, value: Ints, are_classes: bool) -> float:
    """One less the share of the variance that lies within entities, which all count alike.

    For classes the variance is the Gini impurity. Numbers count by rank, so no outlier decides.
    """
    sizes = np.bincount(entity)
    shares = np.bincount(value, 1 / sizes[entity]) / len(sizes)
    if are_classes:
        _, pair, alike = np.unique(
            entity * len(shares) + value, return_inverse=True, return_counts=True
        )
        squares, total = 1 - alike[pair] / sizes[entity], 1 - shares @ shares
    else:
        ranks = np.cumsum(shares) - shares / 2
        squares = (ranks[value] - (np.bincount(entity, ranks[value]) / sizes)[entity]) ** 2
        total = shares @ (ranks - 0.5) ** 2
    within = np.bincount(entity, squares)[sizes > 1] / (sizes[sizes > 1] - 1)
    return float(1 - within.mean() / total)
