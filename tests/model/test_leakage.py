import numpy as np
import pytest

from bouton.evaluation.leakage import check_leakage
from bouton.files.options import ReadOptions
from bouton.preprocessing.encoders.base import EncodingOptions
from bouton.preprocessing.labelled_table import read_labelled_table
from bouton.preprocessing.options import DataOptions

RNG, ROWS, START = np.random.default_rng(0), 600, np.datetime64("2024-01-01")
NOISE, AMOUNT = RNG.normal(size=(2, ROWS))
LATE, DAYS, CODE = RNG.random(ROWS) < 0.3, RNG.integers(90, size=ROWS), RNG.integers(120, size=ROWS)
LABELS, BY_CODE = [f"c{code}" for code in CODE], RNG.normal(size=120)[CODE]
STEP, HOUR = np.arange(ROWS), np.timedelta64(1, "h")


def leaks(y, **columns):
    table = read_labelled_table({"noise": NOISE, **columns}, None, y, DataOptions(), ReadOptions())
    preprocessor, cells = table.fit_preprocessor(EncodingOptions())
    return list(map(str, check_leakage(preprocessor.encoding, cells, table.target, table.y, ())))


@pytest.mark.parametrize(
    ("y", "leak", "how"),
    [
        (LATE, START + DAYS + 200 * LATE, "its values"),
        (STEP > 400, START + STEP, "its values"),
        (AMOUNT, START + (500 * np.exp(AMOUNT)).astype(int) * HOUR, "its values"),
        (LATE, START + DAYS + np.where(LATE, 0, 9 + CODE % 8) * HOUR, "its time of day"),
        (LATE, START + 7 * DAYS + np.where(LATE, 5, CODE % 5), "its weekday"),
        (
            LATE,
            [f"{8 + 9 * late:02}:{code % 60:02}" for late, code in zip(LATE, CODE, strict=True)],
            "its values",
        ),
        (LATE, ~LATE, "its values"),
        (AMOUNT, AMOUNT > 0.5, "ranges of the target"),
        (LATE * (1000 + 100 * AMOUNT), LATE, "ranges of the target"),
        (AMOUNT, np.array(["low", "mid", "high"])[np.digitize(AMOUNT, [-1, 1])], "ranges"),
        (BY_CODE > 0, LABELS, "its values"),
        (BY_CODE, LABELS, "its values"),
        (BY_CODE > 0, 7000 + CODE, "its values"),
    ],
)
def test_every_kind_of_column_is_checked(y, leak, how):
    (warning,) = leaks(y, leak=leak)
    assert "'leak' gives" in warning
    assert how in warning
    assert not leaks(np.random.default_rng(1).permutation(y), leak=leak)


def test_the_days_between_two_dates():
    (warning,) = leaks(CODE, arrival=START + DAYS, departure=START + DAYS + CODE)
    assert "sum of 'arrival', 'departure'" in warning


def test_a_code_and_its_description_do_not_hide_each_other():
    assert len(leaks(BY_CODE > 0, code=LABELS, text=[label + " text" for label in LABELS])) == 2


@pytest.mark.parametrize(
    ("y", "columns"),
    [
        (np.exp(STEP / 200), {"day": START + STEP}),
        (np.exp(STEP / 200), {"year": 2000 + STEP // 100}),
        (STEP // 150 % 2, {"day": START + STEP}),
        (BY_CODE > 0, {"patient_id": LABELS}),
        (BY_CODE > 0, {"patient": LABELS, "height": np.sin(CODE) + NOISE / 100}),
        (BY_CODE + AMOUNT / 3, {"shop": LABELS}),
        (AMOUNT + 100 * LATE, {"is_elephant": LATE}),
    ],
    ids=["trend", "years", "spells", "identifier", "entity", "strong effect", "natural kinds"],
)
def test_what_is_no_leak(y, columns):
    assert not leaks(y, **columns)
