import pytest

import tokenwerk


@pytest.fixture
def read(tmp_path):
    """`read(name, data, **options)`: the texts of a new file. Their records and what was left out are attributes."""

    class Found(list):
        pass

    def read(name, data, **options):
        (path := tmp_path / name).write_bytes(data.encode() if isinstance(data, str) else bytes(data))
        texts = tokenwerk.read_texts(path, **options)
        each = list(texts)
        found = Found(text.text for text in each)
        found.records = [text.record for text in each]
        found.left_out = [(part.path.removeprefix(f"{path}/"), part.reason) for part in texts.left_out]
        return found

    return read
