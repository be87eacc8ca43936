import pytest

from bouton.files.options import ReadOptions
from bouton.files.table import read


@pytest.fixture
def read_text(tmp_path):
    """Save text or bytes as a file and read it, perhaps as a later table of a trained one."""

    def save_and_read(content, after=None, may_lack=None, **options):
        path = tmp_path / "table.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read(path, ReadOptions(**options), after and after.schema, may_lack)

    return save_and_read
