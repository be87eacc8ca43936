"""NumPy's masked arrays, whose hidden values most functions would take for real ones."""

from typing import Any

import numpy as np


def with_nan_for_masked(values: Any) -> Any:
    """Anything but a masked array comes back as it is."""
    # Asking for `np.ma` would import it.
    if not (isinstance(values, np.ndarray) and hasattr(values, "mask")):
        return values
    return np.where(values.mask, np.nan, values) if values.mask.any() else np.asarray(values)
