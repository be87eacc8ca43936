"""Forecast from a log: the chance of rain, then tomorrow's temperatures."""

import polars as pl

from bouton.cli.demos.stage import Stage
from bouton.cli.demos.weather import CREDIT, hourly_weather
from bouton.display.terminal import show
from bouton.files.output import write_table


def perform(stage: Stage) -> None:
    show("What comes next, given a year's log of the weather?", "bold")
    show(f"{CREDIT} Here they are dated 2001.")
    log = stage.folder / "weather.csv"
    time = pl.datetime(2001, "month", "day") + pl.duration(hours="hour")
    hours = hourly_weather().select(time.dt.to_string("%F %R").alias("time"), pl.all())
    write_table(hours.drop("month", "day", "hour"), log)
    questions = {
        "rain": ("--target", "raining", "--ahead", "3h", "--within"),
        "forecast": ("--target", "temperature_c", "--ahead", "12h", "--every-step"),
    }
    for name, question in questions.items():
        files = "-o", stage.folder / f"{name}.bouton", "--report", stage.folder / f"{name}.html"
        stage.run("forecast", log, *question, "--effort", "low", *files, seeded=True)
    show()
    stage.suggest("predict", stage.folder / "rain.bouton", log)
