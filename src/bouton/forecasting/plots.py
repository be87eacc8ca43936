"""The plot of a forecaster, for the public collection. charts.py draws it."""

from matplotlib.axes import Axes

from bouton.forecasting.forecaster import Forecaster


def forecast(
    forecaster: Forecaster, steps: int | None = None, series: object = None, ax: Axes | None = None
) -> Axes:
    """The whole time series, or its last `steps`. Of several, the first unless one is named.

    Where every step is forecast, the backtest is that of the longest horizon.
    """
    return forecaster.plot(ax, steps=steps, series=series)
