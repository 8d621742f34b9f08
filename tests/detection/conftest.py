import re

import pytest
from helpers import ways_in


@pytest.fixture
def stop(cli):
    """Builds `in`, which must stop with these words. Runs each way on, and holds it to what was promised."""

    def follow(words):
        error = cli("build", "x", "--from", "in", code=1).err
        assert words in error.splitlines()[0]
        reports = [cli(*way, "--json", "--data-dir", f"data{n}").json for n, way in enumerate(ways_in(error))]
        promised = re.findall(r"\((\d+) (?:photo|pair)", error)
        assert [sum(one["splits"].values()) for one in reports] == list(map(int, promised))
        assert any("--no-detect" in way for way in ways_in(error))
        return reports

    return follow
