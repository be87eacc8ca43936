"""Can a Kohonen map tell three kinds of grape apart, from the chemistry of their wines alone?"""

import polars as pl
from sklearn.datasets import load_wine

from bouton.cli.demos.context import DemoContext
from bouton.display.terminal import show
from bouton.estimators.self_organizing_map import SelfOrganizingMap
from bouton.files.output import write_table


def run_demo(context: DemoContext) -> None:
    show("Do wines fall into clusters, by their chemistry alone?", "bold")
    show(
        "These 178 Italian wines come with scikit-learn, from the UCI set Wine (M. Forina and "
        "others). They are of three grapes, which the map is not told."
    )
    wines = load_wine()
    grapes = pl.Series("grape", [f"grape {'ABC'[kind]}" for kind in wines.target])
    frame = pl.DataFrame(wines.data, wines.feature_names, orient="row").with_columns(grapes)
    table, saved = context.folder / "wines.csv", context.folder / "wines.bouton"
    write_table(frame, table)
    report = context.folder / "map.html"
    context.run("map", table, "--label", "grape", "-o", saved, "--report", report, seeded=True)
    som = SelfOrganizingMap(
        method="online", start="random", label="grape", random_state=context.seed
    )
    unfolding = som.fit(frame, record=True).animate()
    context.save_animation(unfolding, "map-unfolding", "A map trained a row at a time")
    context.suggest("predict", saved, table, "-o", context.folder / "wines-placed.csv")
