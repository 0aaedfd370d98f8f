import pytest

from lucy.importers import read


@pytest.fixture
def reading(tmp_path):
    def reading(name, content, **options):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return read(tmp_path / name, **options)

    return reading
