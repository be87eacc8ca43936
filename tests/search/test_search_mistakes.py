import pytest

import bouton


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"function": lambda x: x[0] + 1j}, "real number"),
        ({"method": "genetic", "tournament": 10**30}, "at most 10,000"),
        ({"callback": 5}, "must be a function"),
    ],
)
def test_a_mistake_is_named(options, words):
    given = {"function": sum, "evaluations": 50} | options
    with pytest.raises(bouton.InputError, match=words):
        bouton.minimize(given.pop("function"), [(0.0, 1.0)] * 2, **given)
