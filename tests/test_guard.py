"""With accounts on nothing is served before sign-in, and other computers need accounts and TLS."""

import asyncio
import re
import ssl

import httpx
import pytest
from starlette.responses import JSONResponse
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect

from labeltool.resources import FOLDER_VARIABLE
from labeltool.store import sessions
from labeltool.store.certificates import Identity, self_signed
from labeltool.ui import serving
from labeltool.ui.guard import Guard
from labeltool.ui.routes.api import router
from labeltool.workflow.access import sign_in
from tests.people import PASSWORD, signed_in, staff, token_of
from tests.serving import LABELTOOL, App, eventually, labeltool
from tests.specimens import add, verdict_of


@pytest.fixture
def ask(workspace, monkeypatch):
    """Put a request to the guard alone, with no socket, as if from any computer."""

    async def who(scope, receive, send):
        await JSONResponse(scope["state"]["workspace"].actor.name)(scope, receive, send)

    async def get(url, computer, **headers):
        async with httpx.AsyncClient(transport=httpx.ASGITransport(Guard(who), client=(computer, 1))) as client:
            return await client.get(url, headers=headers)

    monkeypatch.setenv(FOLDER_VARIABLE, str(workspace.folder))
    serving.shared.cache_clear()
    yield lambda *where, **headers: asyncio.run(get(*where, **headers))
    serving.shared.cache_clear()


class NetworkApp(App):
    """Served as to a lab's network, on loopback."""

    def __init__(self, workspace):
        command = [*LABELTOOL, "-w", workspace.folder, "serve", "--host", "127.0.0.1", "--port", "{port}"]
        super().__init__([*command, "--no-browser"], workspace.folder.parent)
        self.url = self.url.replace("http", "https")
        self.certificate = workspace.folder / "certificate" / "certificate.pem"

    @property
    def trust(self):
        return ssl.create_default_context(cafile=self.certificate)

    def client(self):
        return httpx.Client(base_url=self.url, verify=self.trust, trust_env=False, timeout=60)

    def websocket(self, **headers):
        address = f"wss://127.0.0.1:{self.port}/_stcore/stream"
        return connect(address, ssl=self.trust, additional_headers=headers, proxy=None, open_timeout=60)

    def _answers(self):
        assert self.process.poll() is None, self.log.read_text()
        try:
            with self.client() as client:
                return client.get("/_stcore/health").is_success
        except (httpx.TransportError, FileNotFoundError):
            return False


def test_another_computer_needs_both_accounts_and_tls(workspace, ask):
    elsewhere = "192.0.2.7"
    for url in ("http://localhost/", "https://bench/", "http://bench/sign-in"):
        assert ask(url, elsewhere).status_code == 403
    staff(workspace)
    cookie = f"{serving.cookie_name()}={token_of(workspace, 'Tess')}"
    assert ask("http://localhost/", elsewhere, cookie=cookie).status_code == 403
    assert ask("http://bench/sign-in", elsewhere).status_code == 403
    assert ask("https://bench/", elsewhere).status_code == 401
    assert ask("https://bench/", elsewhere, cookie=cookie).json() == "Tess"


def test_a_route_gets_the_name_of_the_tab_that_asks(workspace, ask):
    here = ("http://localhost/", "127.0.0.1")
    sign_in.pick_name(workspace, "Kim")
    assert ask(*here).json() == "Kim"
    assert ask(*here, **{"Labeltool-Person": "Zo%C3%AB"}).json() == "Zoë"
    cookie = f"{serving.cookie_name()}={token_of(staff(workspace), 'Tess')}"
    assert ask(*here, cookie=cookie, **{"Labeltool-Person": "Tom"}).status_code == 401


def test_nothing_is_served_before_sign_in_or_after_it(workspace):
    photo, api = add(staff(workspace), 1), f"/api/{workspace.uid}"
    picture = f"{api}/photos/{photo.sha256}/screen.jpg"
    paths = [re.sub(r"{.*?}", "1", route.path.replace("/{workspace_uid}", api)) for route in router.routes]
    paths += ["/", "/review", "/deck/api.js", "/media/1.png", "/_stcore/upload_file/1/1", "/_stcore/host-config"]
    paths += ["/_stcore/metrics", "/sign-in/%2e%2e/review", "/_stcore/health/x", picture]
    with NetworkApp(workspace) as app, app.client() as client:
        assert {client.request(how, path).status_code for path in paths for how in ("GET", "POST", "PUT")} == {401}
        with pytest.raises(InvalidStatus, match="403"):
            app.websocket()

        form = {"name": "Tess", "password": PASSWORD}
        assert client.post("/sign-in", data=form, headers={"Origin": "https://elsewhere.example"}).status_code == 403
        welcome = client.post("/sign-in", data=form, params={"next": "//elsewhere.example"})
        assert welcome.headers["location"] == "/"
        assert {"HttpOnly", "Secure", "SameSite=lax"} <= set(welcome.headers["set-cookie"].split("; "))
        assert "Cookie" in client.get(picture).raise_for_status().headers["vary"]
        answer = {"photo_id": photo.id, "person": "Tom", "source": "label", "verdict": "normal"}
        assert client.post(f"{api}/answers", json={"answers": [answer]}).status_code == 401
        assert verdict_of(workspace, photo) is None

        with app.websocket(Cookie=welcome.headers["set-cookie"].partition(";")[0]) as link:
            sessions.shorten_all(workspace, 0)
            with pytest.raises(ConnectionClosed, match="1008"):
                link.recv(60)
        assert client.get(picture).status_code == 401
        eventually(lambda: client.post("/sign-in", data=form | {"password": "wrong"}).status_code == 429)
        assert "Traceback" not in app.log.read_text()


def test_the_commands_refuse_an_unsafe_start_and_let_an_administrator_back_in(workspace, tmp_path):
    def refusal(*options):
        return labeltool("-w", workspace.folder, "serve", "--host", "127.0.0.1", *options, check=False).stderr

    assert "needs accounts" in refusal()
    typed = {"input": f"{PASSWORD}\n" * 2, "stdin": None, "start_new_session": True}
    labeltool("-w", workspace.folder, "recover-admin", "Ada", **typed)
    assert signed_in(workspace, "Ada").actor.role.name == "ADMINISTRATOR"
    slip = labeltool("-w", workspace.folder, "recover-admin", "Adda", check=False, start_new_session=True)
    assert "Adda will be a new account, beside Ada." in slip.stderr
    odd = Identity(self_signed(tmp_path / "a", ["a"]).certificate, self_signed(tmp_path / "b", ["b"]).key)
    assert "not a certificate and its key" in refusal("--certificate", odd.certificate, "--key", odd.key)
    assert "go together" in refusal("--key", odd.key)
