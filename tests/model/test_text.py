"""Columns of text: what is learned from them, what a model keeps of them, and where they work."""

import pickle
from dataclasses import replace
from importlib.util import find_spec

import numpy as np
import polars as pl
import pytest
from examples import houses, reviews

import bouton
from bouton.core.errors import InputError
from bouton.core.notices import NoticeCollector
from bouton.ensemble.members.network import NetworkMember
from bouton.files import partitions, sampling
from bouton.files.options import ReadOptions
from bouton.model.table_encoding import encode_table
from bouton.preprocessing.kernels.text import POWERS, PRIME
from bouton.preprocessing.labelled_table import read_labelled_table
from bouton.preprocessing.options import DataOptions
from bouton.preprocessing.text.ngrams import MOST_CHARACTERS

LOW = {"effort": "low", "threads": 1}
pytestmark = pytest.mark.filterwarnings("ignore::bouton.core.notices.BoutonWarning")


@pytest.fixture(scope="module")
def model():
    return bouton.train(reviews(), "stars", **LOW)


def rmse(model, rows, target="stars"):
    return np.sqrt(np.mean((model.predict(rows.drop(target)) - rows[target].to_numpy()) ** 2))


def notices_of(work, *arguments, **options):
    with NoticeCollector().collecting() as notices:
        result = work(*arguments, **options)
    return result, " ".join(map(str, notices))


def texts_of(rows, target, option):
    return set(
        read_labelled_table(rows, target, None, DataOptions(text=option), ReadOptions()).texts
    )


def gibberish(rng, rows, words):
    return [" ".join(map("".join, rng.choice(list("aeiklmnost"), (words, 5)))) for _ in range(rows)]


def test_prose_is_learned_and_scored_honestly(model):
    assert model.summary.columns["review"].startswith("text: ")
    assert rmse(model, reviews(seed=1)) == pytest.approx(model.scores["rmse"], abs=0.05)
    assert model.scores["rmse"] < 0.2
    assert next(iter(model.importance)) == "review"


@pytest.mark.parametrize(
    "script", ["的一是不了人我在有他这中大来上国个到说们", "กขคงจฉชซญดตถทธนบปผพฟ"]
)
def test_a_script_without_spaces_is_all_that_a_table_needs(script):
    rng, keys = np.random.default_rng(0), [script[:3], script[3:6], script[6:9]]
    kind, filler = rng.integers(3, size=700), rng.choice(list(script), (700, 2, 12))
    text = [keys[n].join(map("".join, own)) for n, own in zip(kind, filler, strict=True)]
    rows = pl.DataFrame({"text": text, "kind": np.array(list("abc"))[kind]})
    assert bouton.train(rows[:500], "kind", **LOW).evaluate(rows[500:]).scores["accuracy"] > 0.95


def test_messy_labels_are_a_category_and_text_and_draw_no_notice():
    rng = np.random.default_rng(0)
    ranks, jobs = (
        {"Senior": 30, "senior": 30, "Sr.": 30, "Junior": 0},
        ["Engineer", "Clerk", "Nurse"],
    )
    rank, job = rng.choice(list(ranks), 600), rng.integers(3, size=600)
    teams = rng.choice(gibberish(rng, 60, 1), 600)
    title = [f"{r} {jobs[j]} {team}" for r, j, team in zip(rank, job, teams, strict=True)]
    pay = 20 * job + np.array([ranks[r] for r in rank]) + rng.normal(0, 2, 600)
    model, said = notices_of(bouton.train, {"title": title, "pay": pay}, "pay", **LOW)
    assert not said
    assert model.summary.columns["title"].endswith(" labels")
    assert model.effects[0].values[0] in title
    new, said = notices_of(model.predict, {"title": ["SENIOR  nurse II", "junior engineer"]})
    np.testing.assert_allclose(new, [70, 0], atol=12)
    assert not said
    best = bouton.optimize(model, maximize=True, evaluations=200)
    assert model.predict(best.inputs) == pytest.approx(best.prediction)


def test_text_that_does_not_help_is_left_as_it_was():
    rng, rows = np.random.default_rng(0), houses(600)
    rows = rows.with_columns(
        note=pl.Series(gibberish(rng, 600, 6)),
        owner=pl.Series(gibberish(rng, 600, 2)),
        street=rng.choice(gibberish(rng, 50, 1), 600),
        code=pl.format("A-{}", pl.col("price").rank("ordinal")),
    )
    model, said = notices_of(bouton.train, rows, "price", **LOW)
    uses = [
        model.summary.columns[name].split(":")[0] for name in ("note", "owner", "code", "street")
    ]
    assert uses == ["left out"] * 3 + ["category"]
    assert "Left out as free text: 'note'" in said
    assert texts_of(rows, "price", "always") == {"note", "owner", "street"}
    assert texts_of(reviews(), "stars", "never") == set()


@pytest.mark.parametrize("copies", [1, 2])
def test_noise_gets_no_score_from_its_ridge_regression(copies):
    rng = np.random.default_rng(0)
    rows = pl.concat(
        [pl.DataFrame({"text": gibberish(rng, 500, 8), "y": rng.normal(size=500)})] * copies
    )
    assert bouton.train(rows, "y", text="always", **LOW).scores["r2"] < 0.02


def test_no_held_out_target_reaches_the_inputs_of_a_fold():
    rows, train = reviews(300), np.arange(200, dtype=np.int32)
    rows = rows.with_columns(stars=pl.when(pl.col("stars") > 3).then(1).otherwise(0))
    flipped = pl.concat([rows[:200], rows[200:].with_columns(stars=1 - pl.col("stars"))])
    table = read_labelled_table(rows, "stars", None, DataOptions(), ReadOptions())
    inputs = []
    for y in table.y, table.target.encode(flipped):
        own = replace(table, y=y)
        preprocessor, _, dataset = encode_table(own, DataOptions(), np.random.default_rng(0))
        inputs.append(
            dataset.inputs_for(train)[:, : preprocessor.width - len(preprocessor.embeddings)]
        )
    # Only each input's centre and scale know all rows.
    for first, second in zip(*(own.T for own in inputs), strict=True):
        assert np.all(np.diff(second[np.argsort(first)]) > -1e-4)


SECRET = "Quixotic zebras vexed jumpy Wojciech"


def holds_ngram(model, ngram):
    hashed = np.dot(list(map(ord, ngram)), POWERS[: len(ngram)]) % PRIME
    return hashed in model.intake.encoding.columns[0].hashes


def fit_map(rows, **options):
    return bouton.SelfOrganizingMap(n_jobs=1, random_state=0, **options).fit(rows).map_


@pytest.mark.parametrize("stacked", [1, 4])
def test_no_file_holds_a_sentence_or_a_rare_ngram_or_a_contact(stacked, tmp_path):
    rows = reviews(300)
    text = rows["review"].to_list()
    text[:20] = [SECRET] * 20
    text[20:120] = [f"{own} Ring 020 7946 0958 or zq@wxyz.org" for own in text[20:120]]
    text[120:122] = [own + " Xylyx" for own in text[120:122]]
    text[122:125] = [own + " Kwykz" for own in text[122:125]]
    rows = pl.concat([rows.with_columns(review=pl.Series(text))] * stacked)
    model = bouton.train(rows, "stars", **LOW)
    assert holds_ngram(model, "kwyk")
    assert not any(holds_ngram(model, own) for own in ("xyly", "vexe", "7946", "wxyz"))
    model.save(tmp_path / "model"), model.report(tmp_path / "report.html")
    fit_map(rows).save(tmp_path / "map")
    (tmp_path / "pickle").write_bytes(pickle.dumps(model))
    if find_spec("onnxruntime"):
        model.to_onnx(tmp_path / "model.onnx")
    for path in tmp_path.iterdir():
        contents = path.read_bytes().lower()
        assert not [own for own in (*text, "wojciech", "wxyz") if own.lower().encode() in contents]


def test_a_few_sentences_are_a_category_that_the_file_does_not_hold(tmp_path):
    answers = [
        f"I would {verb} buy from this shop again" for verb in ("never", "perhaps", "surely")
    ]
    rows = pl.DataFrame({"answer": answers * 30, "y": [1.0, 5.0, 2.5] * 30})
    bouton.train(rows, "y", task="regression", **LOW).save(tmp_path / "model")
    assert b"this shop" not in (tmp_path / "model").read_bytes()
    model = bouton.load(tmp_path / "model")
    np.testing.assert_allclose(model.predict(rows[:3]), rows["y"][:3], atol=0.2)
    assert "new or very rare label" in notices_of(model.predict, {"answer": "Why?"})[1]
    assert bouton.train(rows[:7], "y", task="regression", **LOW).summary.columns == {
        "answer": "category: 1 label, kept as hashes"
    }
    with pytest.raises(InputError, match="holds sentences"):
        fit_map(rows, label="answer")


@pytest.mark.parametrize("sentence", ["We moved here recently.", "i do not know what to call it"])
def test_a_sentence_among_labels_is_hidden_and_they_are_not(sentence, tmp_path):
    rows = houses(200).with_columns(pl.col("district").replace("south", sentence))
    model = bouton.train(rows, "price", **LOW)
    model.save(tmp_path / "model")
    contents = (tmp_path / "model").read_bytes()
    assert (b"old town" in contents, sentence.encode() in contents) == (True, False)
    assert rmse(model, rows, "price") < 8


def test_a_row_gets_the_same_bits_alone_and_after_loading(model, tmp_path):
    odd = [None, "", " N/A ", "SUPERB  box", "superb box", "7.0", "🙂", "\u200bawful"]
    rows = pl.DataFrame({"review": [*reviews(5, 1)["review"], *odd], "size": 0.1})
    rows.write_csv(tmp_path / "rows.csv"), model.save(tmp_path / "model")
    expected = model.predict(tmp_path / "rows.csv")
    for own in model, bouton.load(tmp_path / "model"), pickle.loads(pickle.dumps(model)):
        assert [own.predict(row).item() for row in rows.to_dicts()] == expected.tolist()
        assert own.predict(rows[:5].to_dicts()).tolist() == expected[:5].tolist()
    assert model.intake.transform_fast(rows.row(0, named=True)) is not None


def test_a_long_cell_is_cut_with_a_notice(model):
    start = ("a superb box " * MOST_CHARACTERS)[:MOST_CHARACTERS]
    cut, said = notices_of(model.predict, {"review": start + " awful" * 9999, "size": 0.0})
    assert said == "Column 'review' was cut to its first 10,000 characters in 1 cell."
    assert notices_of(model.predict, {"review": start, "size": 0.0}) == (cut, "")
    rows = reviews(200)
    rows[0, "review"] = start + "more"
    assert "was cut" in notices_of(texts_of, rows, "stars", "auto")[1]


def test_a_streamed_table_learns_its_text(tmp_path, monkeypatch):
    monkeypatch.setattr(partitions, "LARGE_BYTES", 1000)
    monkeypatch.setattr(sampling, "SAMPLE_ROWS", 800)
    reviews(3000).write_csv(tmp_path / "reviews.csv")
    model = bouton.train(tmp_path / "reviews.csv", "stars", families="network", **LOW)
    assert (model.summary.rows, model.summary.held_out.rows) == (3000, 400)
    assert rmse(model, reviews(seed=1)) == pytest.approx(model.scores["rmse"], abs=0.05)
    assert model.scores["rmse"] < 0.25


def test_the_estimators_take_text():
    rows, new = reviews(), reviews(seed=1)
    regressor = bouton.Regressor(effort="low", n_jobs=1, random_state=0)
    assert rmse(regressor.fit(rows.drop("stars"), rows["stars"]), new) < 0.2
    x, new_x = (own["review"].to_numpy()[:, None] for own in (rows, new))
    classifier = bouton.Classifier(n_jobs=1, random_state=0)
    for _ in range(10):
        classifier.partial_fit(x, rows["stars"] > 3, classes=[False, True])
    assert classifier.score(new_x, new["stars"] > 3) > 0.9


def test_optimize_takes_any_text(model):
    best = bouton.optimize(model, maximize=True, bound={"review": ["An awful box", "A lovely box"]})
    assert best.inputs["review"] == "A lovely box"
    assert model.predict(best.inputs) == pytest.approx(best.prediction)


def test_a_map_puts_like_texts_together():
    rng = np.random.default_rng(0)
    topics, topic = [gibberish(rng, 15, 1) for _ in range(3)], rng.integers(3, size=300)
    text = [" ".join(rng.choice(topics[n], 6)) for n in topic]
    som = fit_map(pl.DataFrame({"text": text, "topic": topic}), label="topic")
    assert som.labels.agreement > 0.95
    assert som.place({"text": [text[0], None]})["cell"].is_null().to_list() == [False, True]


def test_explanations_add_up_and_name_the_words_that_mattered(model):
    rows = reviews(30, 1)
    rows[0, "review"] += " " + " ".join(gibberish(np.random.default_rng(0), 1, 60))
    why = model.explain(rows)
    assert why.columns == ["base", "review", "size"]
    np.testing.assert_allclose(why.sum_horizontal(), model.predict(rows))
    np.testing.assert_allclose(why["review"][1:], (rows["stars"] - rows["size"] - 3)[1:], atol=0.5)
    verdicts = rows["review"].str.extract("(?i)(awful|broken|useless|superb|lovely|sturdy)")
    for reason, verdict in zip(
        model.predict_table(rows, reasons=1)["reason_1"], verdicts, strict=True
    ):
        assert reason.split("'")[1] == verdict


def test_prose_drifts_by_its_length(model):
    rows = reviews(seed=1)
    same = model.evaluate(rows).drift["review"]
    assert (same.level, same.unseen) == ("stable", 0)
    longer = model.evaluate(rows.with_columns(pl.col("review") + " Sent from my phone"))
    assert longer.drift["review"].level == "large"


def test_one_text_can_be_dropped_from_beside_another():
    rows = reviews(200).select(pl.col("review").str.reverse().alias("note"), pl.all())
    whole = bouton.train(rows, "stars", text="always", **LOW).intake.encoding
    kept = whole.sources > 0
    rest, cells = whole.with_inputs(kept), whole.cells(rows)
    np.testing.assert_array_equal(rest.cells(rows.drop("note")), cells[whole.cells_read(kept)])
    np.testing.assert_array_equal(rest.inputs(rest.cells(rows)), whole.inputs(cells)[:, kept])


@pytest.mark.parametrize("words", [("stayed", "left"), ("one", "two", "three", "four", "five")])
@pytest.mark.parametrize("wrong", [0.0, 0.1])
def test_a_text_that_spells_out_the_target_is_a_leak_and_a_good_clue_is_none(words, wrong):
    rng = np.random.default_rng(0)
    y = rng.integers(len(words), size=500)
    told = np.where(rng.random(500) < wrong, rng.permutation(y), y)
    notes = [f"{own} {words[n]}" for own, n in zip(gibberish(rng, 500, 5), told, strict=True)]
    rows = {"note": notes, "size": rng.random(500), "y": y}
    task = "classification" if len(words) == 2 else "regression"
    model = bouton.train(rows, "y", task=task, families="linear", **LOW)
    assert ("'note' gives 'y' away by its wording" in str(model.summary.warnings)) == (not wrong)


def test_the_refits_of_the_ridge_come_out_of_a_time_limit(monkeypatch):
    shares, fit = [], NetworkMember.fit

    def spy(self, data, split, threads, time_share=1.0):
        if self.settings.seconds:
            shares.append(time_share)
        return fit(self, data, split, threads, time_share)

    monkeypatch.setattr(NetworkMember, "fit", spy)
    monkeypatch.setattr("bouton.ensemble.recipes.table.perf_counter", iter([0, 40]).__next__)
    bouton.train(reviews(200), "stars", seconds=100, families="network", **LOW)
    assert set(shares) == {0.6}


def test_an_emoji_can_be_the_word_that_mattered():
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=300)
    text = [f"{own} {'😡😍'[n]}" for own, n in zip(gibberish(rng, 300, 4), y, strict=True)]
    model = bouton.train({"text": text, "y": y}, "y", families="linear", **LOW)
    reason = model.predict_table({"text": "kanto 😍 misel"}, reasons=1)["reason_1"].item()
    assert reason.startswith("text = '😍'")


def test_a_graph_reads_a_padded_mark_as_missing(model, tmp_path):
    runtime = pytest.importorskip("onnxruntime")
    model.to_onnx(tmp_path / "model.onnx")
    texts = ["N/A", " n/a ", "\tnull\u00a0", "null and void"]
    utf8 = np.array([text.encode() for text in texts]).view(np.uint8).reshape(4, -1)
    session = runtime.InferenceSession(tmp_path / "model.onnx")
    found = session.run(None, {"review": utf8, "size": np.zeros(4)})[0]
    expected = model.predict({"review": texts, "size": np.zeros(4)})
    np.testing.assert_allclose(found, expected, atol=1e-4)


def test_sentences_too_rare_to_be_labels_are_learned_by_their_wording():
    rng = np.random.default_rng(0)
    sentences, effects = np.array(gibberish(rng, 400, 6)), rng.normal(size=400)
    chosen = rng.integers(400, size=800)
    rows = {"note": sentences[chosen], "y": effects[chosen] + rng.normal(0, 0.5, 800)}
    assert texts_of(rows | {"size": rng.random(800)}, "y", "auto") == {"note"}
