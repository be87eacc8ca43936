"""Forecast a time series: the chance of rain, then tomorrow's temperatures."""

import polars as pl

from bouton.cli.demos.context import DemoContext
from bouton.cli.demos.weather import CREDIT, curve_fitting, hourly_weather
from bouton.display.terminal import show
from bouton.files.output import write_table


def run_demo(context: DemoContext) -> None:
    show("What comes next, given a year of hourly weather?", "bold")
    show(f"{CREDIT} Here they are dated 2001.")
    data = context.folder / "weather.csv"
    time = pl.datetime(2001, "month", "day") + pl.duration(hours="hour")
    hours = hourly_weather().select(time.dt.to_string("%F %R").alias("time"), pl.all())
    write_table(hours.drop("month", "day", "hour"), data)
    specs = {
        "rain": ("--target", "raining", "--ahead", "3h", "--within"),
        "forecast": ("--target", "temperature_c", "--ahead", "12h", "--every-step"),
    }
    for name, spec in specs.items():
        files = "-o", context.folder / f"{name}.bouton", "--report", context.folder / f"{name}.html"
        context.run("forecast", data, *spec, "--effort", "low", *files, seeded=True)
    days = hours.group_by("month", "day", maintain_order=True).agg(pl.mean("temperature_c"))
    year = days.select(
        (pl.row_index() / pl.len()).alias("year"), pl.col("temperature_c").alias("°C")
    )
    show()
    animation = curve_fitting(year, context.seed)
    context.save_animation(animation, "seasons-learning", "A small network learning the seasons")
    context.suggest("predict", context.folder / "rain.bouton", data)
