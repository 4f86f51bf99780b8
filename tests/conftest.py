import os
import shutil
from pathlib import Path

import pytest
from hypothesis import settings

from labeltool.resources import CACHE_VARIABLE, FOLDER_VARIABLE
from labeltool.store.workspace import Workspace
from labeltool.workflow.create import create_workspace
from tests.serving import at_rest, children_with, labeltool
from tests.specimens import write_cartridges

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def real_photos():
    """The folder of public photo sets that docs/benchmarks.md lists."""
    folder = os.environ.get("LABELTOOL_DATA")
    if not folder:
        pytest.skip("needs the real photo sets: set LABELTOOL_DATA to their folder")
    return Path(folder).resolve()


@pytest.fixture(scope="session", autouse=True)
def own_environment(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv(CACHE_VARIABLE, os.environ.get(CACHE_VARIABLE) or str(tmp_path_factory.mktemp("shared-cache")))
        patch.delenv(FOLDER_VARIABLE, raising=False)
        yield


@pytest.fixture
def workspace(tmp_path):
    """Empty, and with no chart."""
    return create_workspace(tmp_path / "workspace", "crops")


@pytest.fixture(scope="session")
def trained_folder(tmp_path_factory):
    """60 labelled cartridges and a version, made through the commands. The photos lie in `../cartridges`."""
    folder = tmp_path_factory.mktemp("trained") / "workspace"
    table = write_cartridges(folder.parent / "cartridges", 60)
    labeltool("init", folder, "--profile", "cartridge")
    labeltool("-w", folder, "import", "--labels", table)
    labeltool("-w", folder, "train")
    labeltool("-w", folder, "predict", "--version", "chart", table.with_name("000.jpg"))
    return at_rest(folder)


@pytest.fixture
def trained(trained_folder, tmp_path):
    """A copy of that to change."""
    return Workspace(shutil.copytree(trained_folder, tmp_path / "trained"))


@pytest.fixture(autouse=True)
def no_worker_left_behind():
    """A worker lives as long as whoever started it, which here would be the whole run."""
    yield
    for worker in children_with("labeltool.worker"):
        worker.kill()
