"""Run the real commands and the real app, as a user would."""

import csv
import io
import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import suppress

import httpx
import psutil

LABELTOOL = [sys.executable, "-m", "labeltool"]


def labeltool(*arguments, check=True, **options):
    options = {"stdin": subprocess.DEVNULL} | options
    done = subprocess.run([*LABELTOOL, *map(str, arguments)], capture_output=True, text=True, check=False, **options)
    assert "Traceback" not in done.stderr, done.stderr
    assert not check or done.returncode == 0, done.stderr
    return done


def rows_of(text):
    return list(csv.DictReader(io.StringIO(text.removeprefix("\ufeff"))))


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def eventually(ask, seconds=120, every_s=0.05):
    """The first true answer."""
    deadline = time.monotonic() + seconds
    while not (answer := ask()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(every_s)
    return answer


def children_with(argument):
    """This process's children that were started with this argument."""
    mine = [child for child in psutil.process_iter(["ppid", "cmdline"]) if child.info["ppid"] == os.getpid()]
    return [child for child in mine if argument in (child.info["cmdline"] or ())]


def at_rest(folder):
    """The folder, once it is safe to copy: a command's worker outlasts it by a moment, and tidies the database."""
    eventually(lambda: all(str(folder) not in (one.info["cmdline"] or ()) for one in psutil.process_iter(["cmdline"])))
    return folder


def launch_chromium(playwright):
    path = os.environ.get("CHROMIUM") or shutil.which("chromium")
    flags = ["--disable-background-networking", "--disable-quic", "--disable-component-update", "--disable-sync"]
    flags.append("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost")
    return playwright.chromium.launch(executable_path=path, args=flags)


class App:
    """The app as a process of its own, on a free port. `command` may hold `{port}`."""

    def __init__(self, command, folder, env=None):
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.log = folder / f"app-{self.port}.log"
        self._command = [str(part).replace("{port}", str(self.port)) for part in command]
        self._client = httpx.Client(trust_env=False, limits=httpx.Limits(max_keepalive_connections=0))
        self._folder, self._env, self._family = folder, os.environ | (env or {}), []

    @classmethod
    def serving(cls, workspace, *, command="serve"):
        return cls([*LABELTOOL, "-w", workspace, command, "--port", "{port}", "--no-browser"], workspace.parent)

    def start(self):
        with self.log.open("ab") as log:
            self.process = psutil.Popen(
                self._command, cwd=self._folder, env=self._env, stdin=subprocess.DEVNULL, stdout=log, stderr=log
            )
        eventually(self._answers, 180)

    def kill(self):
        """The app alone, with no chance to tidy up."""
        self._family += self.process.children(recursive=True)
        self.process.kill()
        self.process.wait()

    def __enter__(self):
        try:
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *exception):
        with suppress(psutil.NoSuchProcess):
            self.kill()
        for process in self._family:
            with suppress(psutil.NoSuchProcess):
                process.kill()

    def _answers(self):
        assert self.process.poll() is None, self.log.read_text()
        with suppress(httpx.TransportError):
            return self._client.get(f"{self.url}/_stcore/health").is_success
