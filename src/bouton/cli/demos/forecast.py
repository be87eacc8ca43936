"""Forecast from a log: the chance of rain, then tomorrow's temperatures."""

import polars as pl

from bouton.cli.demos.context import DemoContext
from bouton.cli.demos.weather import CREDIT, hourly_weather
from bouton.display.terminal import show
from bouton.files.output import write_table


def run_demo(context: DemoContext) -> None:
    show("What comes next, given a year's log of the weather?", "bold")
    show(f"{CREDIT} Here they are dated 2001.")
    log = context.folder / "weather.csv"
    time = pl.datetime(2001, "month", "day") + pl.duration(hours="hour")
    hours = hourly_weather().select(time.dt.to_string("%F %R").alias("time"), pl.all())
    write_table(hours.drop("month", "day", "hour"), log)
    questions = {
        "rain": ("--target", "raining", "--ahead", "3h", "--within"),
        "forecast": ("--target", "temperature_c", "--ahead", "12h", "--every-step"),
    }
    for name, question in questions.items():
        files = "-o", context.folder / f"{name}.bouton", "--report", context.folder / f"{name}.html"
        context.run("forecast", log, *question, "--effort", "low", *files, seeded=True)
    show()
    context.suggest("predict", context.folder / "rain.bouton", log)
