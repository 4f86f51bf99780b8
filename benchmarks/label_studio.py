"""A private Label Studio for the labelling benchmark: on loopback, in a temporary folder, with telemetry off."""

import os
import secrets
import subprocess
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import httpx
from playwright.async_api import Page

from tests.serving import eventually, free_port

USER = "benchmark@example.com"
OFFLINE = {
    "COLLECT_ANALYTICS": "false",
    "SENTRY_DSN": "",
    "FRONTEND_SENTRY_DSN": "",
    "LATEST_VERSION_CHECK": "false",
    "FEATURE_FLAGS_OFFLINE": "true",
}
PHONES_HOME = "/heidi-tips"
"""Asked for this, the server fetches from GitHub. No setting turns that off, so the browser must not ask."""
FORM = """<View>
  <Image name="photo" value="$image"/>
  <Choices name="verdict" toName="photo">
    <Choice value="normal" hotkey="1"/>
    <Choice value="abnormal" hotkey="2"/>
  </Choices>
</View>"""
FILES_A_REQUEST = 100
"""The server's limit."""


class LabelStudio:
    pid: int

    def __init__(self) -> None:
        self.port, self.password, self.token = free_port(), secrets.token_hex(12), secrets.token_hex(20)
        self.url = f"http://127.0.0.1:{self.port}"
        self._client = httpx.Client(timeout=300, trust_env=False)

    def ask(self, method: str, path: str, **options: Any) -> Any:
        headers = {"Authorization": f"Token {self.token}"}
        return self._client.request(method, self.url + path, headers=headers, **options).raise_for_status().json()

    def add_project(self, photos: Mapping[str, bytes]) -> int:
        """`photos` are JPEG files, by names with no hyphen or suffix."""
        project: int = self.ask("POST", "/api/projects/", json={"title": "Cartridges", "label_config": FORM})["id"]
        files = [(f"{name}.jpg", (f"{name}.jpg", jpeg, "image/jpeg")) for name, jpeg in photos.items()]
        for start in range(0, len(files), FILES_A_REQUEST):
            self.ask("POST", f"/api/projects/{project}/import", files=files[start : start + FILES_A_REQUEST])
        return project

    async def start_labelling(self, page: Page, project: int) -> None:
        await page.goto(f"{self.url}/user/login/")
        await page.fill("input[name=email]", USER)
        await page.fill("input[name=password]", self.password)
        await page.click("button[type=submit]")
        await page.get_by_text("Create Project").first.wait_for()
        await page.goto(f"{self.url}/projects/{project}/data")
        await page.get_by_text("Label All Tasks").click()

    def labels(self, project: int) -> dict[str, list[str]]:
        """By the name of each labelled photo. The server puts a random prefix on an upload's name."""
        return {
            Path(task["data"]["image"]).stem.rpartition("-")[2]: [
                choice for one in task["annotations"] for part in one["result"] for choice in part["value"]["choices"]
            ]
            for task in self.ask("GET", f"/api/projects/{project}/export?exportType=JSON")
        }


@contextmanager
def running(program: Path, kept: Path | None = None) -> Iterator[LabelStudio]:
    """`kept` is a folder for its data, if that is to outlast it."""
    studio = LabelStudio()
    with tempfile.TemporaryDirectory() as scratch, Path(scratch, "log").open("wb") as log:
        home = str(kept or scratch)
        command = [str(program), "start", "--no-browser", "--internal-host", "127.0.0.1", "--port", str(studio.port)]
        command += ["--data-dir", home, "--username", USER, "--password", studio.password]
        command += ["--user-token", studio.token, "--enable-legacy-api-token"]
        env = OFFLINE | {"PATH": os.environ["PATH"], "HOME": home, "TMPDIR": home, "LANG": "C.UTF-8"}
        with subprocess.Popen(command, cwd=home, env=env, stdin=subprocess.DEVNULL, stdout=log, stderr=log) as process:
            studio.pid = process.pid
            try:
                eventually(lambda: _is_up(studio, process, Path(log.name)), 300)
                yield studio
            finally:
                process.kill()


def _is_up(studio: LabelStudio, process: subprocess.Popen[bytes], log: Path) -> bool:
    if process.poll() is not None:
        raise SystemExit(f"Label Studio did not start:\n{log.read_text()[-2000:]}")
    with suppress(httpx.TransportError):
        return bool(studio.ask("GET", "/health"))
    return False
