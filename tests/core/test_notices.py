"""Which notices reach the user, and whose line a warning blames."""

import pytest
from docs_files import quick_model
from examples import houses

import bouton
from bouton.core.notices import BoutonWarning, NoticeCollector, notify, warn


def test_a_full_collector_keeps_warnings_and_counts_what_it_leaves_out():
    with NoticeCollector().collecting() as collector:
        for column in [*range(60)] * 2:
            notify("Read column {column}.", column=column)
        warn("Column {column} misleads.", column=7)
    shown = list(map(str, collector))
    assert shown[49:] == ["Read column 49.", "Column 7 misleads.", "Left out 10 more notices."]


@pytest.mark.parametrize(
    "call",
    [
        lambda: warn("Take care."),
        lambda: bouton.minimize(lambda x: float("nan"), [(0, 1)], "random", evaluations=5),
        lambda: bouton.Network([2, 1], output="step").train([[0, 0], [0, 0]], [0, 1], epochs=5),
        lambda: quick_model(houses(), "price").predict_table(houses(1).with_columns(area=1e9)),
    ],
)
def test_a_warning_points_at_the_line_that_called_bouton(call):
    with pytest.warns(BoutonWarning) as caught:
        call()
    assert {(w.filename, w.lineno) for w in caught} == {(__file__, call.__code__.co_firstlineno)}
