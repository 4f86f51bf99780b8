import shutil
from contextlib import closing

import pytest

from benchmarks.workbench import Simavr, compile_firmware
from labeltool.rig.simulator.uno import StandIn


@pytest.fixture(scope="session")
def firmware(tmp_path_factory):
    """The folder with the compiled sketch and its harness."""
    if not shutil.which("avr-gcc"):
        pytest.skip("needs the AVR toolchain and simavr, which `make toolchain` installs on Debian")
    return compile_firmware(tmp_path_factory.mktemp("firmware"))


@pytest.fixture
def simavr(firmware):
    with closing(Simavr(firmware)) as chip:
        yield chip


@pytest.fixture(params=["firmware", "stand-in"])
def chip(request):
    return request.getfixturevalue("simavr") if request.param == "firmware" else StandIn()
