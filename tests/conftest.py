import gc
import os
import sys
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
# The workers keep every core busy, so a library's idle threads are to sleep, and not to spin.
os.environ |= {"OMP_WAIT_POLICY": "passive", "OPENBLAS_THREAD_TIMEOUT": "4"}
# Tests start dozens of Pythons. Without bytecode, each would compile every library anew.
if os.environ.pop("PYTHONDONTWRITEBYTECODE", None):
    sys.dont_write_bytecode = False
    sys.pycache_prefix = str(Path(__file__).resolve().parents[1] / ".bytecode_cache")
    os.environ["PYTHONPYCACHEPREFIX"] = sys.pycache_prefix
# Numba and Matplotlib make objects by the million, and so set off the garbage collector.
gc.set_threshold(50_000)


def pytest_collection_modifyitems(items):
    """While one worker compiles for other processors, the rest fill the cache that all share."""
    items.sort(key=lambda item: item.path.name != "test_other_processors.py")


def pytest_collection_finish():
    gc.freeze()  # What is loaded by now is no garbage.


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


@pytest.fixture(scope="module")
def fewer_synthetic_rows():
    """Distillation from a tenth of the usual rows, or fewer."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("bouton.ensemble.transfer_set._FEWEST", 4000)
        patch.setattr("bouton.ensemble.transfer_set._SYNTHETIC", 1)
        yield
