"""The labels that a model does not keep in any form, since they tell of a person."""

import numpy as np
import polars as pl

from bouton.core.arrays import Bools, Ints
from bouton.files.inference.prose import PHRASE, count_words
from bouton.preprocessing.contacts import holds_contacts, mention_contacts

# Hashing alone hides nothing, so a model holds no n-gram of fewer rows than this.
FEWEST_ROWS = 3
# Rare labels that fill more of a column, as in a tiny table or one of pairs, are all that it has.
_STRAY_SHARE = 0.25


def are_withheld(labels: pl.Series, rows: Ints, values: pl.Series) -> Bools:
    """Of these labels of a column, each in so many rows: contacts, and stray phrases or names.

    A column that is of contacts comes here only at the user's wish.
    """
    strays = (rows < FEWEST_ROWS) & labels.is_not_null().to_numpy()
    if strays.any() and 2 * values.n_unique() <= values.count():
        strays[strays] = [count_words(label) >= PHRASE for label in labels.filter(strays)]
    strays &= rows[strays].sum() <= _STRAY_SHARE * values.count()
    contacts = mention_contacts(labels).to_numpy()
    if contacts.any() and holds_contacts(values):
        return np.asarray(strays & ~contacts)
    return np.asarray(strays | contacts)
