"""However the app is started, it serves this computer alone."""

import os
import signal
import socket
import subprocess
import sys
from pathlib import Path

import httpx
import pytest
from playwright.sync_api import expect, sync_playwright

from labeltool.resources import FOLDER_VARIABLE, PACKAGE
from labeltool.store import photos
from tests.serving import LABELTOOL, App, eventually, launch_chromium
from tests.specimens import add, verdict_of

CHECKOUT = PACKAGE.parent


@pytest.fixture(params=["labeltool serve", "streamlit run"])
def app(request, workspace):
    if request.param == "labeltool serve":
        app = App.serving(workspace.folder)
    else:
        command = [sys.executable, "-m", "streamlit", "run", PACKAGE / "app.py", "--server.port={port}"]
        app = App(
            [*command, "--server.headless=true"], workspace.folder.parent, {FOLDER_VARIABLE: str(workspace.folder)}
        )
    with app:
        yield app


def websocket_status(app, host):
    with socket.create_connection(("127.0.0.1", app.port)) as link:
        link.sendall(
            f"GET /_stcore/stream HTTP/1.1\r\nHost: {host}\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n"
            "Sec-WebSocket-Version: 13\r\nSec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\n\r\n".encode()
        )
        return int(link.recv(100).split()[1])


def test_only_this_computers_own_pages_are_served(app, workspace):
    assert {link.laddr.ip for link in app.process.net_connections()} == {"127.0.0.1"}
    assert websocket_status(app, f"localhost:{app.port}") == 101
    assert websocket_status(app, "elsewhere.example") >= 400

    photo = add(workspace, 1)
    picture = f"/api/{workspace.uid}/photos/{photos.get(workspace, photo.id).sha256}/screen.jpg"
    answers = {"answers": [{"photo_id": photo.id, "person": "x", "source": "label", "verdict": "normal"}]}
    with httpx.Client(base_url=app.url, trust_env=False) as client:
        for path in ("/", picture):
            assert client.get(path).status_code == 200
            assert client.get(path, headers={"Host": "elsewhere.example"}).status_code == 403
        assert client.get(picture, headers={"Sec-Fetch-Site": "cross-site"}).status_code == 403
        foreign = {"Origin": "http://elsewhere.example"}
        assert client.post(f"/api/{workspace.uid}/answers", json=answers, headers=foreign).status_code == 403
        assert client.post("/api/another-workspace/answers", json=answers).status_code == 409
        assert client.post(f"/api/{workspace.uid}/answers", content="{").status_code == 422
    assert verdict_of(workspace, photo) is None
    assert not any("torch" in library.path for library in app.process.memory_maps())

    (worker,) = eventually(app.process.children)
    app.kill()
    eventually(lambda: not worker.is_running() or worker.status() == "zombie")


@pytest.mark.parametrize("route", ["wheel", "git"])
def test_an_installed_copy_runs_the_demo_outside_the_checkout(route, tmp_path):
    """The libraries are borrowed from this environment, as a folder on the path: its own labeltool is not."""

    def run(*command):
        return subprocess.run(command, check=True, capture_output=True, text=True, cwd=tmp_path).stdout.strip()

    run(sys.executable, "-m", "venv", "--without-pip", "venv")
    python = tmp_path / "venv" / ("Scripts" if os.name == "nt" else "bin") / "python"
    packages = Path(run(python, "-c", "import sysconfig; print(sysconfig.get_path('purelib'))"))
    if route == "wheel":
        run(sys.executable, "-m", "build", "--outdir", "dist", CHECKOUT)
    source = next(tmp_path.glob("dist/*.whl")) if route == "wheel" else f"git+{CHECKOUT.as_uri()}"
    run(sys.executable, "-m", "pip", "--python", python, "install", "--no-deps", source)
    (packages / "libraries.pth").write_text(str(Path(httpx.__file__).parents[1]))
    assert Path(run(python, "-c", "import labeltool; print(labeltool.__file__)")).is_relative_to(packages)

    command = [python.with_name("labeltool"), "demo", "--port", "{port}", "--no-browser"]
    with App(command, tmp_path) as app, sync_playwright() as playwright:
        page = launch_chromium(playwright).new_page()
        page.goto(f"{app.url}/capture")
        expect(page.locator(".states")).to_contain_text("not yet validated", timeout=120_000)
    assert (tmp_path / "labeltool-demo" / "cartridge" / "labeltool.db").is_file()


@pytest.mark.parametrize("options", [[], ["--no-browser"]])
def test_it_says_where_it_is_and_opens_the_browser_unless_told_not_to(tmp_path, options):
    opened, browser = tmp_path / "opened", tmp_path / "browser"
    browser.write_text(f'#!/bin/sh\necho "$1" > "{opened}"\n')
    browser.chmod(0o755)
    desktop = {"DISPLAY": ":99", "BROWSER": str(browser)}
    with App([*LABELTOOL, "-w", tmp_path / "new", "serve", "--port", "{port}", *options], tmp_path, desktop) as app:
        assert options or eventually(lambda: opened.exists() and opened.read_text(), 30) == f"{app.url}\n"
        assert opened.exists() == (not options)
        assert f"labeltool is at {app.url} " in app.log.read_text() and "Streamlit" not in app.log.read_text()
        app.process.send_signal(signal.SIGINT)
        assert (app.process.wait(60), len(app.log.read_text().splitlines())) == (0, 1)
