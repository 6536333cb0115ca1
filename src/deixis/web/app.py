"""The JSON API's routes, and the page's files. Photos live in memory only."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles

from deixis.types import DeixisError, printable
from deixis.web import guard
from deixis.web.service import Asking, Choosing, Service
from deixis.web.uploads import SCHEMA, Uploads

if TYPE_CHECKING:
    from deixis.workflows.model import Model

MEDIA_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}


class PageFiles(StaticFiles):
    """Starlette asks the system for a file's type. Windows may say that .js is text/plain, which no browser runs."""

    def file_response(self, full_path: str | os.PathLike[str], *arguments: Any, **options: Any) -> Response:
        response = super().file_response(full_path, *arguments, **options)
        if media_type := MEDIA_TYPES.get(Path(full_path).suffix):
            response.headers["Content-Type"] = f"{media_type}; charset=utf-8"
        return response


def create_app(models: Sequence["Model"], token: str | None = None) -> FastAPI:
    app = FastAPI(title="Deixis", docs_url=None, redoc_url=None)  # those pages load scripts from other hosts
    service, uploads = Service(models), Uploads()

    @app.exception_handler(DeixisError)
    async def users_mistake(_: Request, error: DeixisError) -> JSONResponse:
        return JSONResponse({"detail": printable(str(error))}, 400)

    @app.exception_handler(RequestValidationError)
    async def malformed(_: Request, error: RequestValidationError) -> JSONResponse:
        faults = (f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}" for fault in error.errors()[:3])
        return JSONResponse({"detail": printable("; ".join(faults))}, 400)

    @app.get("/api/models")
    async def kinds() -> list[str]:
        """The kinds of model that are served."""
        return [model.description.kind for model in models]

    @app.get("/api/about")
    async def about() -> dict[str, Any]:
        """What this server can do, and how large a photo it takes."""
        return {"tasks": list(service.models), "max_upload_bytes": guard.MAX_UPLOAD_BYTES}

    @app.post(guard.UPLOAD_PATH, openapi_extra={"requestBody": SCHEMA})
    async def perceive(request: Request) -> Any:
        """Perceive a photo, and answer any questions that come with it."""
        async with uploads.receive(request) as upload:
            return await service.run(service.perceive, upload)

    @app.post("/api/scenes/{scene}/ask")
    async def ask(scene: str, body: Asking) -> Any:
        """Answer an open question about a scene, from `answers` if there are any."""
        return await service.run(service.ask, scene, body)

    @app.post("/api/scenes/{scene}/choose")
    async def choose(scene: str, body: Choosing) -> Any:
        """Pick an answer, and its rationale."""
        return await service.run(service.choose, scene, body)

    @app.delete("/api/scenes/{scene}", status_code=204)
    async def forget(scene: str) -> None:
        """Forget a scene."""
        await service.run(service.forget, scene)

    app.mount("/", PageFiles(directory=Path(__file__).parent / "static", html=True))
    app.add_middleware(guard.Guard, token=token)
    return app
