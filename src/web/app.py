"""The web app: the JSON API under /api, and the pages that use it."""

from pathlib import Path

from fastapi import Depends, FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, JSONResponse, RedirectResponse
from fastapi.security import HTTPBearer
from fastapi.staticfiles import StaticFiles

from ..errors import ConflictError, InputError, NotFoundError, PengenuityError
from ..formats.text import printable
from ..jobs.service import Service
from ..memory.internals import settings_of
from ..settings.secrets import redact
from .guard import Guard
from .routes import hooks, learning, memories, oversight, profile, runbooks, runs, system, triggers

_STATIC = Path(__file__).with_name("static")
_STATUSES = {NotFoundError: 404, ConflictError: 409, InputError: 422, PengenuityError: 503}


def create_api() -> FastAPI:
    """The routes alone, which is enough to describe them."""
    # FastAPI's own documentation pages load from a CDN, so the app has its own.
    app = FastAPI(title="Pengenuity", version="1", docs_url=None, redoc_url=None)
    for module in (system, oversight, runs, runbooks, triggers, memories, profile, learning):
        app.include_router(module.router, prefix="/api", dependencies=[Depends(HTTPBearer(auto_error=False))])
    app.include_router(hooks.router)
    return app


def create_app(service: Service, token: str) -> FastAPI:
    app = create_api()
    app.state.service = service
    app.add_api_route("/", lambda: FileResponse(_STATIC / "index.html"), include_in_schema=False)
    app.add_api_route("/docs", lambda: RedirectResponse("/#/api"), include_in_schema=False)
    app.mount("/static", StaticFiles(directory=_STATIC))
    app.add_exception_handler(PengenuityError, _explain)
    app.add_exception_handler(RequestValidationError, _name_the_field)
    app.add_middleware(Guard, token=token, web_url=settings_of(service.memory).web_url)
    return app


def _explain(request: Request, error: Exception) -> JSONResponse:
    status = next(status for kind, status in _STATUSES.items() if isinstance(error, kind))
    return JSONResponse({"detail": printable(redact(str(error)))}, status)


def _name_the_field(request: Request, error: Exception) -> JSONResponse:
    """FastAPI's own reply quotes the input, which may be huge or a secret."""
    assert isinstance(error, RequestValidationError)
    problems = (f"{'.'.join(map(str, e['loc'][1:])) or 'body'}: {e['msg']}" for e in error.errors()[:5])
    return JSONResponse({"detail": printable("; ".join(problems))}, 422)
