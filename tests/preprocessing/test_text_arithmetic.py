"""The hashing rule, TF-IDF and ridge regression, against plain strings, scikit-learn and ONNX."""

import re
import unicodedata

import numpy as np
import polars as pl
import pytest
from examples import reviews
from hypothesis import example, given, settings
from hypothesis import strategies as st
from oracles import run_onnx, utf8
from sklearn.linear_model import Ridge

from bouton.export.graph import Graph
from bouton.preprocessing.text.corpus import Corpus
from bouton.preprocessing.text.ngrams import MOST_CHARACTERS, digests_of, fold_texts
from bouton.preprocessing.text.onnx import OnnxText
from bouton.preprocessing.text.ridge import CrossFittedRidge, RidgeData
from bouton.preprocessing.text.tfidf import Tfidf

ALPHABET = "aAbéÉ12 \t\n.,'-ЯяΣσς東京の天ภา🙂\0\u0301\u200b\u3000Ａ𠀋"  # noqa: RUF001
TEXTS = st.lists(st.text(ALPHABET, max_size=30) | st.text(max_size=10), min_size=1, max_size=8)


def naive_ngrams(text):
    text = f" {' '.join(text.lower().split())} " if text.strip() else " "
    words = re.findall(r"[^\W_]+", re.sub(r"\d", "0", text))
    runs = {text[at : at + n] for n in range(1, 5) for at in range(len(text) - n + 1)}
    return runs | set(zip(words)) | set(zip(["", *words], words, strict=False))


def naive_tfidf(texts):
    held = list(map(naive_ngrams, texts))
    matrix = np.array([[ngram in own for own in held] for ngram in set().union(*held)]).T
    matrix = matrix[:, matrix.sum(axis=0) >= 3]
    matrix = matrix * (1 + np.log(len(texts) / matrix.sum(axis=0)))
    return matrix / np.linalg.norm(matrix, axis=1, keepdims=True)


def dense(tfidf, texts):
    return tfidf.matrix(texts).transposed_times(np.eye(len(texts), dtype=np.float32)).T


@pytest.fixture(scope="module")
def texts():
    others = [
        "東京の天気 12",
        "東京の夜 34",
        "東京の天ぷら, 56",
        "Привет",
        "ПРИВЕТ мир",
        "при-вет",
        "",
    ]
    return [*reviews(90)["review"], *others]


@pytest.fixture(scope="module")
def tfidf(texts):
    return Tfidf.fit(texts, np.ones(len(texts), int), keep_case=False)


def test_the_matrix_is_the_tfidf_of_the_ngrams_in_three_rows(texts, tfidf):
    found, expected = dense(tfidf, texts), naive_tfidf(texts)
    assert found.shape == expected.shape
    # Their columns differ in order, and the weights are rounded.
    np.testing.assert_allclose(found @ found.T, expected @ expected.T, atol=0.02)


def test_the_components_are_nearly_those_of_the_exact_svd(texts, tfidf):
    matrix, vectors = dense(tfidf, texts), tfidf.matrix(texts).singular_vectors(8)
    np.testing.assert_allclose(vectors.T @ vectors, np.eye(8), atol=1e-4)
    assert np.sum((matrix @ vectors) ** 2) > 0.97 * np.sum(np.linalg.svd(matrix)[1][:8] ** 2)
    projecting, factor = tfidf.with_directions(vectors)
    np.testing.assert_allclose(
        projecting.project(texts)[:, 1:] / factor, matrix @ vectors, atol=0.02
    )


@pytest.mark.parametrize(
    "spellings",
    [
        ("Sr. Engineer", "  sr.\tENGINEER\n", "Ｓｒ. engineer\u200b"),  # noqa: RUF001
        ("Crème", "Cre\u0300me", "CREME"),
        ("ΟΔΟΣ", "οδός"),
        ("한글", unicodedata.normalize("NFD", "한글")),
        (None, "", " \u3000"),
    ],
)
def test_case_accents_and_spacing_are_folded(spellings):
    assert len(set(digests_of(spellings, keep_case=False))) == 1


def test_other_differences_are_not():
    assert len(set(digests_of(["ab", "ba", "a b", "か", "が", "12", "21"], False))) == 7
    assert len(set(digests_of(["ab", "Ab"], keep_case=True))) == 2


@settings(max_examples=25, derandomize=True, deadline=None)
@given(TEXTS, st.booleans())
@example([""], False)
@example(["é" * 300 + " ab" * MOST_CHARACTERS + " b", "a" * MOST_CHARACTERS], False)
def test_onnx_gives_the_same_bits_for_any_text(texts, keep_case):
    texts = [unicodedata.normalize("NFC", text) for text in texts]
    tfidf = Tfidf.fit(texts, np.full(len(texts), 3), keep_case)
    directions = np.random.default_rng(0).normal(size=(len(tfidf.hashes), 2)).astype(np.float32)
    tfidf, _ = tfidf.with_directions(directions)
    texts += [text[::-1] for text in texts if unicodedata.is_normalized("NFC", text[::-1])]
    graph = Graph(["x"])
    text = OnnxText.decode(graph.input("x", utf8(texts), ["n"], meaning="")).folded(keep_case)
    np.testing.assert_array_equal(run_onnx(graph, text.project(tfidf)), tfidf.project(texts))
    assert run_onnx(graph, text.digests()).tolist() == fold_texts(texts, keep_case).digests.tolist()


def test_each_row_is_predicted_by_a_ridge_regression_on_the_other_folds(monkeypatch):
    monkeypatch.setattr("bouton.preprocessing.text.krylov._TOLERANCE", 0.01)
    frame = pl.concat([reviews(150), reviews(30)])
    rng, rows = np.random.default_rng(0), np.arange(20, len(frame))
    corpus = Corpus.of(frame["review"], frame.hash_rows(), keep_case=False)
    y, weights = frame["stars"].to_numpy()[:, None], rng.uniform(0.5, 2, len(frame))
    data = RidgeData.of(y, weights, np.empty((len(y), 0), np.float32), corpus.codes)
    tfidf, targets = corpus.vocabulary(), data.centred(rows)
    _, found = CrossFittedRidge.of_texts(corpus, tfidf, data).cross_fit(rows, targets, penalty=0.5)
    x, fold = dense(tfidf, frame["review"].to_list()), data.groups[rows] % data.folds
    for held_out, seen in (rows[fold == 2], fold != 2), (np.arange(20), fold >= 0):
        ridge = Ridge(0.5, fit_intercept=False)
        ridge.fit(x[rows[seen]], targets[seen, 0], data.weights[rows[seen]])
        np.testing.assert_allclose(found[held_out, 0], ridge.predict(x[held_out]), atol=0.01)


@pytest.mark.parametrize("rows", [1, 9, 150])
def test_a_path_gives_each_penalty_its_own_ridge_regression(rows, monkeypatch):
    monkeypatch.setattr("bouton.preprocessing.text.krylov._TOLERANCE", 0.01)
    frame, penalties = reviews(rows), [10, 1, 0.3]
    corpus = Corpus.of(frame["review"], frame.hash_rows(), keep_case=False)
    targets = np.column_stack([frame["stars"] - 3, np.zeros(rows)])
    data = RidgeData.of(targets, np.linspace(1, 2, rows), np.empty((rows, 0), np.float32), None)
    ridge = CrossFittedRidge.of_texts(corpus, corpus.vocabulary(), data)
    for penalty, found in zip(penalties, ridge.path(targets, penalties), strict=True):
        _, expected = ridge.cross_fit(np.arange(rows), targets, penalty)
        np.testing.assert_allclose(found, expected, atol=0.01)


@pytest.mark.parametrize("hashes", [[5, 3], [-1, 3], [3, 2**31 - 1], [3]])
def test_a_faulty_vocabulary_never_reaches_a_kernel(hashes):
    with pytest.raises(ValueError, match="faulty"):
        Tfidf(np.array(hashes, np.int32), np.ones((2, 1), np.int8), False)
