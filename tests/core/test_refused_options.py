"""An option for another kind of data is refused only if it asks for something."""

import pytest

from bouton import InputError
from bouton.core.options import refuse_options
from bouton.preprocessing.options import DataOptions


def test_an_empty_list_asks_for_nothing():
    assert refuse_options({"ignore": [], "size": 8}, "is for tables", DataOptions) == {"size": 8}
    with pytest.raises(InputError, match="is for tables"):
        refuse_options({"ignore": ["a"]}, "is for tables", DataOptions)
