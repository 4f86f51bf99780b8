"""Compile the sketch and write it to an Uno."""

import shutil
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

from labeltool.resources import shipped
from labeltool.rig import devices
from labeltool.rig.board.driver import NONE_FOUND, BoardError
from labeltool.rig.board.protocol import BAUD

PACKAGES = "make gcc-avr avr-libc arduino-core-avr avrdude"
TOOL_WAIT_S = 120


def build(folder: Path, *targets: str) -> None:
    """Make these targets of firmware/Makefile in a copy of the sources, since make cannot take spaces in paths."""
    shutil.copytree(shipped("firmware"), folder, dirs_exist_ok=True)
    _run(["make", *targets], folder, f"The sketch did not compile. On Debian it needs the packages {PACKAGES}.")


def flash(port: str | None) -> str:
    """Return the port that was used."""
    if not all(map(shutil.which, ("make", "avr-gcc", "avrdude"))):
        raise BoardError(
            f"The Arduino's tools are missing. On Debian or Ubuntu, run `sudo apt install {PACKAGES}`. Elsewhere, "
            f"open {shipped('firmware') / 'rig' / 'rig.ino'} in the Arduino IDE and press Upload."
        )
    port = port or _only_uno()
    with TemporaryDirectory() as folder:
        build(Path(folder), "rig.hex")
        upload = ["avrdude", "-p", "atmega328p", "-c", "arduino", "-P", port, "-b", str(BAUD), "-D"]
        failure = f"The board at {port} was not flashed. Check that it is an Uno, and that no program is using it."
        _run([*upload, "-U", "flash:w:rig.hex:i"], Path(folder), failure)
    return port


def _only_uno() -> str:
    """Flashing erases what a board holds, so this never guesses between two."""
    found = [port.source for port in devices.ports() if port.likely]
    if len(found) != 1:
        raise BoardError(
            f"There are boards at {' and '.join(found)}. Choose one with --board." if found else NONE_FOUND
        )
    return found[0]


def _run(command: list[str], folder: Path, failure: str) -> None:
    try:
        subprocess.run(command, cwd=folder, capture_output=True, errors="replace", check=True, timeout=TOOL_WAIT_S)
    except subprocess.TimeoutExpired as error:
        raise BoardError(failure) from error
    except subprocess.CalledProcessError as error:
        raise BoardError("\n".join([failure, *error.stderr.strip().splitlines()[:1]])) from error
