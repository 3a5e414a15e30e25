"""The console's routes, and how a failure is shown."""

import sqlite3
from pathlib import Path

from pydantic import ValidationError
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import FileResponse, PlainTextResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from memory_layer.base.errors import MemoryLayerError
from memory_layer.base.payload import describe
from memory_layer.base.text import printable
from memory_layer.report import templates
from memory_layer.web import rendering
from memory_layer.web.cases import CaseRoutes
from memory_layer.web.listings import ListRoutes
from memory_layer.web.live import LiveRoutes, state_response
from memory_layer.web.sources import ConsoleSource


def _failure(request: Request, error: Exception) -> Response:
    status, message = 409, str(error)
    if isinstance(error, HTTPException):
        status, message = error.status_code, error.detail
    elif isinstance(error, ValidationError):
        status, message = 400, describe(error)
    elif not isinstance(error, MemoryLayerError):
        status = 500
    if request.method == "POST":
        return PlainTextResponse(printable(message), status)
    return rendering.page(request, "error.html", status, message=message)


def build_app(source: ConsoleSource, live: LiveRoutes | None, urdf: Path | None) -> Starlette:
    """A fleet has no `live` part."""
    lists, cases = ListRoutes(source), CaseRoutes(source, urdf)
    routes = [
        Route("/", live.home if live else lists.cases),
        Route("/state", live.state if live else lambda _: state_response({})),
        *([Route("/command", live.command, methods=["POST"])] if live else []),
        Route("/cases", lists.cases),
        Route("/buckets", lists.buckets),
        Route("/stats", lists.stats),
        Route("/events", lists.events),
        Route("/cases/{case}", cases.report),
        Route("/cases/{case}/bag.zip", cases.bag),
        Route("/cases/{case}/labels", cases.label, methods=["POST"]),
        Route("/compare", cases.comparison),
        Route("/static/page.css", lambda _: FileResponse(templates.PAGES / "page.css")),
        # With `colcon build --symlink-install`, each of these files is a link.
        Mount(
            "/static",
            StaticFiles(directory=Path(__file__).with_name("static"), follow_symlink=True),
        ),
    ]
    expected = (HTTPException, ValidationError, MemoryLayerError, OSError, sqlite3.Error)
    app = Starlette(routes=routes, exception_handlers=dict.fromkeys(expected, _failure))
    app.state.title, app.state.is_live = source.title, live is not None
    return app
