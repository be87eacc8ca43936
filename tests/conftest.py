import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")
# Unless told before it loads, ONNX Runtime reports its use over the network.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
# No test downloads a backbone, or finds one that the user has.
os.environ |= {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(Path(__file__).with_name("no-models"))}
os.environ["MPLBACKEND"] = "Agg"  # No windows, wherever there is a display.


@pytest.fixture(scope="session")
def shared():
    """The folder of public data that may lie beside the checkout."""
    folder = Path(__file__).resolve().parents[2] / "shared"
    if not folder.is_dir():
        pytest.skip("the public data in ../shared is absent")
    return folder


@pytest.fixture
def few_frames(monkeypatch):
    """Animations of three frames, which are quick to draw."""
    monkeypatch.setattr("bouton.core.recording.DEFAULT_SNAPSHOTS", 3)
