"""Reviews with two numbers beside them, against TF-IDF and scikit-learn's logistic regression."""

from functools import partial

import joblib
import numpy as np
import pandas as pd

import bouton
from benchmarks.interfaces import text_peers as peers
from benchmarks.interfaces.race import Race, command, python
from benchmarks.interfaces.tables import graded

WORDS = 8000


def reviews(rows, seed):
    """Made-up words of Zipf's frequencies. A tenth of them praise or blame."""
    rng = np.random.default_rng(0)
    syllables = [first + second for first in "bdfgklmnprstv" for second in "aeiou"]
    words = np.array(["".join(rng.choice(syllables, rng.integers(2, 5))) for _ in range(WORDS)])
    tones, shares = rng.normal(size=WORDS) * (rng.random(WORDS) < 0.1), 1 / np.arange(5, WORDS + 5)
    rng = np.random.default_rng([rows, seed])
    ends = np.cumsum(rng.integers(8, 50, rows))
    drawn = np.split(rng.choice(WORDS, ends[-1], p=shares / shares.sum()), ends[:-1])
    price, days = rng.normal(size=(2, rows)).round(2)
    score = [tones[own].sum() for own in drawn] + 0.5 * price * days + rng.normal(0, 0.4, rows)
    texts = [" ".join(words[own]) for own in drawn]
    x = pd.DataFrame({"review": texts, "price": price, "days": days})
    return x, pd.Series(np.where(score > np.median(score), "good", "bad"))


def races(folder):
    test, script = reviews(5000, seed=1), partial(python, folder, peers.__file__)
    for rows in 1000, 10_000:
        (x, y), size = reviews(rows, seed=0), f"{rows:,} rows"
        x.assign(y=y).to_csv(folder / "known.csv", index=False)
        ours = graded(partial(bouton.train, x, labels=y), test)
        theirs = graded(partial(peers.fit, x, y), test)
        yield Race("train on text", "Python", size, ours, "scikit-learn", theirs)
        if rows == 1000:
            ours = partial(command, folder, "train", "known.csv", "--target", "y", "-o", "m.bouton")
            theirs = partial(script, "train", "known.csv")
            yield Race("train on text", "command", size, ours, "scikit-learn", theirs)
    x, y = reviews(1000, seed=0)
    model, peer = bouton.train(x, labels=y), peers.fit(x, y)
    model.save(folder / "m.bouton")
    joblib.dump(peer, folder / "m.joblib")
    for rows in 1000, 50_000:
        (x, _), size = reviews(rows, seed=1), f"{rows:,} rows"
        x.to_csv(folder / "new.csv", index=False)
        ours, theirs = partial(model.predict, x), partial(peer.predict, x)
        yield Race("predict text", "Python", size, ours, "scikit-learn", theirs)
        ours = partial(command, folder, "predict", "m.bouton", "new.csv", "-o", "ours.csv")
        theirs = partial(script, "predict", "new.csv")
        yield Race("predict text", "command", size, ours, "scikit-learn", theirs)
