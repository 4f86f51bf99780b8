"""What the browser asks for by plain HTTP, so that an answer's fate never hangs on a Streamlit session."""

import mimetypes
from pathlib import Path
from typing import Any

from starlette.responses import Response
from starlette.routing import Mount
from starlette.staticfiles import StaticFiles

from labeltool.ui import late
from labeltool.ui.routes import sign_in

mimetypes.add_type("text/javascript", ".js")  # Windows' registry may say text/plain, which browsers will not run.


class DeckFiles(StaticFiles):
    def file_response(self, *arguments: Any, **options: Any) -> Response:
        """Browsers must ask again each time, or they would run an old deck after an upgrade."""
        response = super().file_response(*arguments, **options)
        response.headers["Cache-Control"] = "no-cache"
        return response


routes = [
    *sign_in.routes,
    Mount("/api", late.api),
    Mount("/deck", DeckFiles(directory=Path(__file__).parent.with_name("deck"))),
]
