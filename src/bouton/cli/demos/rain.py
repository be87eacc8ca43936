"""Will it rain in an hour?"""

import polars as pl

from bouton.cli.demos.context import DemoContext
from bouton.cli.demos.weather import CREDIT, curve_fitting, hourly_weather
from bouton.display.terminal import show
from bouton.files.output import write_table


def run_demo(context: DemoContext) -> None:
    show("Will it rain in an hour, given the cloud, the wind and whether it rains now?", "bold")
    show(CREDIT)
    table, skies, model = (
        context.folder / name for name in ("rain.csv", "skies.csv", "rain.bouton")
    )
    # The hour after a month's last belongs to another year, and so gives no label.
    next_hour = pl.col("raining").shift(-1).over("month")
    hours = hourly_weather().select(
        "cloud_tenths", "wind_m_s", "raining", rain_in_an_hour=next_hour
    )
    write_table(hours.drop_nulls(), table)
    now = {"cloud_tenths": [0, 10, 10], "wind_m_s": [2.0, 5.0, 5.0], "raining": ["no", "no", "yes"]}
    write_table(pl.DataFrame(now), skies)
    context.run("train", table, "--target", "rain_in_an_hour", "-o", model, seeded=True)
    context.run("predict", model, skies)
    rain = (pl.col("rain_in_an_hour") == "yes").mean().alias("rain, %") * 100
    shares = hours.group_by(cloud=pl.col("cloud_tenths") / 10).agg(rain).sort("cloud")
    show()
    animation = curve_fitting(shares, context.seed)
    context.save_animation(animation, "rain-learning", "A small network learning from cloud alone")
