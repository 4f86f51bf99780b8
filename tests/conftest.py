import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def real_photos():
    """The folder of public photo sets that docs/benchmarks.md lists."""
    folder = os.environ.get("LABELTOOL_DATA")
    if not folder:
        pytest.skip("needs the real photo sets: set LABELTOOL_DATA to their folder")
    return Path(folder).resolve()
