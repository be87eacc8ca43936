"""NumPy's masked arrays, whose hidden values most functions would take for real ones."""

from typing import Any

import numpy as np


def with_nan_for_masked(values: Any) -> Any:
    """NaN for numbers, NaT for times, else None. Anything but a masked array stays as it is."""
    # Asking for `np.ma` would import it.
    if not (isinstance(values, np.ndarray) and hasattr(values, "mask")):
        return values
    if not values.mask.any():
        return np.asarray(values)
    kind = values.dtype.kind
    missing: Any = np.nan if kind in "biufc" else values.dtype.type("NaT") if kind in "Mm" else None
    return np.where(values.mask, missing, values)
