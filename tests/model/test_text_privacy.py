"""Messages, names and contacts that stray into a column of labels reach no file."""

import json
import pickle

import numpy as np
import polars as pl
import pytest
from examples import houses

import bouton
from bouton.files.inference.prose import is_sentence
from bouton.preprocessing.contacts import mention_contacts
from bouton.preprocessing.text.ngrams import digests_of

pytestmark = pytest.mark.filterwarnings("ignore::bouton.core.notices.BoutonWarning")

MESSAGES = ["I owe money", "my lodger left last week", "我的房客上周搬走了", "жилец съехал вчера"]
CONTACTS = ["ida.roe@mail.org", "+44 20 7946 0958", "ring 202-555-0143"]
NAMES = [f"{a}{b}ra {c}olm" for a in "BDKLMNRT" for b in "aeiou" for c in "BDHKLMN"]


def trained(labels, **options):
    rows = houses(len(labels)).with_columns(note=pl.Series(labels))
    return rows, bouton.train(rows, "price", effort="low", threads=1, families="linear", **options)


def held(texts, rows, model, folder):
    """Those that some file has, as they are or as JSON escapes them once or twice."""
    pytest.importorskip("onnxruntime")
    model.save(folder / "model"), model.to_onnx(folder / "model.onnx")
    bouton.SelfOrganizingMap(n_jobs=1, random_state=0).fit(rows).map_.save(folder / "map")
    contents = pickle.dumps(model) + b"".join(path.read_bytes() for path in folder.iterdir())
    escaped = {text: json.dumps(text)[1:-1] for text in texts}
    return [
        text
        for text, own in escaped.items()
        if any(form.encode() in contents for form in (text, own, own.replace("\\", "\\\\")))
    ]


@pytest.mark.parametrize("labels", [4, 40])
def test_stray_messages_and_contacts_are_dropped_and_the_labels_stay_strings(labels, tmp_path):
    strays = [*MESSAGES * 2, *CONTACTS * 4, *["far side of town"] * 3]
    rows, model = trained([*strays, *(f"zone{n % labels}" for n in range(200))])
    assert held(dict.fromkeys(strays), rows, model, tmp_path) == ["far side of town"]
    assert json.loads((tmp_path / "model.onnx.json").read_text())["inputs"][-1]["type"] == "string"


def test_names_that_come_twice_are_not_kept(tmp_path):
    rows, model = trained(NAMES + NAMES[:25])
    assert not held(NAMES, rows, model, tmp_path)
    assert model.summary.columns["note"] == "category: no label is kept"
    model.report(tmp_path / "report.html")
    np.testing.assert_allclose(model.explain(rows[:2])["note"], 0, atol=1e-6)


def test_a_text_keeps_no_digest_of_a_contact_and_no_spelling_of_a_name_or_message():
    for labels, private in (NAMES, NAMES[0]), (["north", "south"] * 99, MESSAGES[1]):
        _, model = trained([*labels, *[private, *CONTACTS] * 4], text="always")
        encoder = model.intake.encoding.columns[-1]
        assert private not in encoder.levels
        known = np.isin(digests_of([private, *CONTACTS], False), encoder.digests)
        assert known.tolist() == [True, False, False, False]


def test_rare_labels_stay_where_they_are_all_that_a_column_has():
    plots = [f"plot of kind {n}" for n in range(10)]
    assert set(trained(plots * 2)[1].intake.encoding.columns[-1].levels) == set(plots)


def test_codes_dates_and_amounts_are_no_contacts():
    labels = ["SKU-202-555-0143", "2024-01-05 1200", "1 000 000 - 2 000 000", "0123456789", "a@b"]
    assert not mention_contacts(pl.Series([*labels, None])).any()


@pytest.mark.parametrize(
    "text", ['He said "I quit."', "We moved here today! 🙂", "هل وصل الطلب اليوم؟"]
)
def test_a_full_stop_counts_in_any_script_and_before_a_quote_or_emoji(text):
    assert is_sentence(text)


def test_remarks_and_contacts_among_numbers_are_not_kept_as_markers(tmp_path):
    strays = [*MESSAGES, *CONTACTS, *["not yet known"] * 3]
    rows, model = trained([*strays, *map(str, np.linspace(0, 1, 300))])
    assert held(dict.fromkeys(strays), rows, model, tmp_path) == ["not yet known"]
    assert "7 '(other text)'" in model.summary.columns["note"]
