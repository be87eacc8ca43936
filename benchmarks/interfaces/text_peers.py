"""scikit-learn's usual pipeline for text. As a script: `train|predict FILE`."""

import sys

import joblib
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline


def fit(x, y):
    """The penalty is cross-validated, which also gives a score, as bouton does."""
    columns = make_column_transformer((TfidfVectorizer(), "review"), remainder="passthrough")
    search = GridSearchCV(LogisticRegression(), {"C": [1, 10, 100]}, scoring="neg_log_loss")
    return make_pipeline(columns, search).fit(x, y)


if __name__ == "__main__":
    x = pd.read_csv(sys.argv[2])
    if sys.argv[1] == "train":
        joblib.dump(fit(x.drop(columns="y"), x["y"]), "m.joblib")
    else:
        x.assign(predicted=joblib.load("m.joblib").predict(x)).to_csv("theirs.csv", index=False)
