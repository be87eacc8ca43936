"""Steps by the local clock, on which the day's pattern stays in place through daylight saving."""

from dataclasses import replace

import numpy as np

from bouton.core.arrays import Ints
from bouton.forecasting.data.durations import HOUR
from bouton.forecasting.data.frequency import Frequency, epoch_micros
from bouton.forecasting.data.time_series import TimeSeries
from bouton.forecasting.spec import ForecastSpec, Samples


def on_local_clock(data: TimeSeries) -> tuple[TimeSeries, Ints]:
    """With a gap in spring and the repeated hour left out; and the latest row kept up to each."""
    if not _may_shift(data.frequency):
        return data, np.arange(len(data.steps))
    steps = _local_steps(data.frequency, data.steps)
    order = data.series * (np.ptp(steps) + 1) + steps
    is_new = np.append(True, order[1:] > np.maximum.accumulate(order)[:-1])
    local = replace(data, steps=steps, frequency=replace(data.frequency, zone=None))
    return local.filter(is_new), np.cumsum(is_new) - 1


def samples_on_local_clock(
    data: TimeSeries, samples: Samples, spec: ForecastSpec
) -> tuple[TimeSeries, Samples]:
    """A sample that the change takes beyond the model's horizons gets the nearest of them."""
    if not _may_shift(data.frequency):
        return data, samples
    local, rows = on_local_clock(data)
    origins = rows[samples.origins]
    ahead = _local_steps(data.frequency, samples.steps(data)) - local.steps[origins]
    return local, Samples(origins, ahead.clip(spec.horizons[0], spec.horizon))


def _may_shift(frequency: Frequency) -> bool:
    is_zoned = frequency.zone not in (None, "UTC") and not frequency.is_wall_clock
    return is_zoned and frequency.spacing <= HOUR


def _local_steps(frequency: Frequency, steps: Ints) -> Ints:
    times = frequency.to_times(steps)
    offsets = epoch_micros(times, wall_clock=True) - epoch_micros(times)
    return steps + offsets // frequency.spacing
