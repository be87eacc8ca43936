"""How format_2/table_text.bouton and reviews.csv were made. This must not be run again.

It holds a text's vocabulary and labels, and a category of sentences. Its answers fix the rule by
which text is folded and hashed.

It was run from tests/, as `python -m compatibility.make_format_2_text`.
"""

import json

import numpy as np
import polars as pl
from compatibility.answers import FORMAT_2, ask

import bouton

WORDS = {"Crème": 1, "STRASSE": -1, "Привет!": 2, "東京の天気": -2, "ภาษา": 1, "2024": -1, "🙂": 2}


def table(rows, seed):
    rng = np.random.default_rng(seed)
    words, sure = rng.choice(list(WORDS), (rows, 2)), rng.integers(2, size=rows)
    answer = np.array([f"I would {verb} buy from this shop again" for verb in ("never", "surely")])
    stars = np.vectorize(WORDS.get)(words).sum(axis=1) + sure + rng.normal(0, 0.1, rows)
    title = list(map(" ".join, words))
    return pl.DataFrame({"title": title, "answer": answer[sure], "stars": stars.round(2)})


def main():
    path, new = FORMAT_2 / "table_text.bouton", table(12, 2)
    new[0, "title"], new[1, "title"], new[2, "title"] = " creme\tПРИВЕТ 1999 ", None, "天気 🙂🙂"  # noqa: RUF001
    options = {"hidden": [4], "members": 2, "learning_rate": 0.02, "threads": 1}
    with path.with_suffix(".answers.json").open("x") as answers:
        new.write_csv(FORMAT_2 / "reviews.csv")
        bouton.train(table(200, 1), "stars", text="always", **options).save(path)
        print(json.dumps(ask(path.stem, bouton.load(path)), separators=(",", ":")), file=answers)


if __name__ == "__main__":
    main()
