import sys
from concurrent.futures import ThreadPoolExecutor
from time import sleep

from bouton.core.lazy import LazyModule


def test_a_thread_waits_for_the_package_that_another_is_importing(tmp_path, monkeypatch):
    (package := tmp_path / "slow_package").mkdir()
    (package / "__init__.py").write_text("import time\ntime.sleep(0.1)\nREADY = True")
    for name in "a", "b":
        (package / f"{name}.py").write_text("import sys\nREADY = sys.modules[__package__].READY")
    monkeypatch.syspath_prepend(tmp_path)
    with ThreadPoolExecutor(1) as pool:
        first = pool.submit(lambda: LazyModule("slow_package.a").READY)
        while "slow_package" not in sys.modules and not first.done():
            sleep(0.001)
        assert LazyModule("slow_package.b").READY
    assert first.result()
