"""One series, decomposed into its trend, its seasons and the effects of its known columns."""

from typing import NamedTuple, Self

from bouton.core.arrays import Floats
from bouton.forecasting.data.time_series import TimeSeries
from bouton.forecasting.predictor import Predictor


class Components(NamedTuple):
    data: TimeSeries
    series: int
    parts: dict[str, Floats]
    """For each row, under "trend", and names such as "season: week" and "known: price"."""

    @classmethod
    def of(cls, model: Predictor, data: TimeSeries, series: int) -> Self:
        data = data.filter(data.series == series)
        data = data.filter(data.steps <= data.steps[data.observed[-1]])
        return cls(data, series, model.decompose(data))

    def wording(self, name: str) -> tuple[str, str]:
        """A part's title, and a sentence on how to read it."""
        kind, _, subject = name.partition(": ")
        if kind == "season":
            return f"Season of a {subject}", f"What the latest {subject} adds to the trend."
        if kind == "known":
            caption = "What it adds to the trend and the seasons. It need not be the cause."
            return f"Effect of {subject}", caption
        return "Trend", "The level, without seasons and known effects, over the actual values."
