"""The JSON API. Photos live in memory only."""

import asyncio
import secrets
from collections import OrderedDict
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import Any

from fastapi import FastAPI, HTTPException, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles
from pydantic import BaseModel
from starlette.datastructures import FormData, UploadFile
from starlette.formparsers import MultiPartException, MultiPartParser

from deixis.data.images import read_picture
from deixis.data.limits import check_text
from deixis.data.records import parse_json
from deixis.types import DeixisError, Scene, printable
from deixis.web.guard import MAX_UPLOAD_BYTES, UPLOAD_PATH, Guard
from deixis.web.views import answer_view, choice_view, scene_view
from deixis.workflows.model import Model

MAX_SCENES = 256
MAX_QUESTIONS = 32
UPLOADS_AT_ONCE = 8
UPLOAD_SECONDS = 120
UPLOAD_FIELDS = {
    "image": {"type": "string", "format": "binary"},
    "question": {"type": "array", "items": {"type": "string"}},
    "boxes": {"type": "string", "description": "A JSON list of label and box"},
}
UPLOAD_SCHEMA = {"content": {"multipart/form-data": {"schema": {"required": ["image"], "properties": UPLOAD_FIELDS}}}}


class Asking(BaseModel):
    question: str


class Choosing(BaseModel):
    question: str
    answers: list[str]
    rationales: list[str] = []


class InMemoryParser(MultiPartParser):
    spool_max_size = MAX_UPLOAD_BYTES + 1  # by default, uploads past 1 MB go to a temporary file


class Service:
    """The models and the recent scenes. One thread does all the work: torch already uses every core."""

    def __init__(self, models: Sequence[Model]) -> None:
        self.models: dict[str, Any] = {model.description.kind: model for model in models}
        if len(self.models) < len(models) or len({model.description.extractors.vision for model in models}) > 1:
            raise DeixisError("serve takes one model, or one of each kind with the same perception")
        self.scenes: OrderedDict[str, Scene] = OrderedDict()
        self.worker = ThreadPoolExecutor(1)

    async def run(self, work: Callable[..., Any], *arguments: Any) -> Any:
        return await asyncio.get_running_loop().run_in_executor(self.worker, work, *arguments)

    def perceive(self, data: bytes, name: str, boxes: Any, questions: list[str]) -> dict[str, Any]:
        scene = next(iter(self.models.values())).perceive(read_picture(data, name), boxes)
        answers = [answer_view(self._model("stcgn").ask(scene, question)) for question in questions]
        self.scenes[key := secrets.token_urlsafe(24)] = replace(scene, picture=None)
        if len(self.scenes) > MAX_SCENES:
            self.scenes.popitem(last=False)
        return {"scene": key, **scene_view(scene), "answers": answers}

    def ask(self, key: str, body: Asking) -> dict[str, Any]:
        return answer_view(self._model("stcgn").ask(self._scene(key), body.question))

    def choose(self, key: str, body: Choosing) -> dict[str, Any]:
        return choice_view(self._model("pptmco").choose(self._scene(key), body.question, body.answers, body.rationales))

    def _model(self, kind: str) -> Any:
        if kind not in self.models:
            raise DeixisError(f"this server has no {kind} model")
        return self.models[kind]

    def _scene(self, key: str) -> Scene:
        if key not in self.scenes:
            raise HTTPException(404, "no such scene, or it has been forgotten; send the photo again")
        self.scenes.move_to_end(key)
        return self.scenes[key]


def create_app(models: Sequence[Model], token: str | None = None) -> FastAPI:
    app = FastAPI(title="Deixis", docs_url=None, redoc_url=None)  # those pages load scripts from other hosts
    service = app.state.service = Service(models)
    uploading = asyncio.Semaphore(UPLOADS_AT_ONCE)

    @app.exception_handler(DeixisError)
    async def users_mistake(_: Request, error: DeixisError) -> JSONResponse:
        return JSONResponse({"detail": printable(str(error))}, 400)

    @app.exception_handler(RequestValidationError)
    async def malformed(_: Request, error: RequestValidationError) -> JSONResponse:
        faults = (f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}" for fault in error.errors()[:3])
        return JSONResponse({"detail": "; ".join(faults)}, 400)

    @app.get("/api/models")
    async def kinds() -> list[str]:
        """The kinds of model that are served."""
        return list(service.models)

    @app.post(UPLOAD_PATH, openapi_extra={"requestBody": UPLOAD_SCHEMA})
    async def perceive(request: Request) -> Any:
        """Perceive a photo, and answer any questions that come with it."""
        async with uploading:
            form = await _read_form(request)
            image, questions, boxes = form.get("image"), list(map(str, form.getlist("question"))), form.get("boxes")
            if not isinstance(image, UploadFile):
                raise DeixisError("send the photo as the file field 'image'")
            if len(questions) > MAX_QUESTIONS:
                raise DeixisError(f"{len(questions)} questions; the limit for one request is {MAX_QUESTIONS}")
            for question in questions:
                check_text(question, "question")
            given = parse_json(str(boxes), "boxes") if boxes else None
            data = await image.read()
            await form.close()
            return await service.run(service.perceive, data, image.filename or "the upload", given, questions)

    @app.post("/api/scenes/{scene}/ask")
    async def ask(scene: str, body: Asking) -> Any:
        """Answer an open question about a scene."""
        return await service.run(service.ask, scene, body)

    @app.post("/api/scenes/{scene}/choose")
    async def choose(scene: str, body: Choosing) -> Any:
        """Pick an answer, and its rationale."""
        return await service.run(service.choose, scene, body)

    @app.delete("/api/scenes/{scene}", status_code=204)
    async def forget(scene: str) -> None:
        """Forget a scene."""
        await service.run(service.scenes.pop, scene, None)

    app.mount("/", StaticFiles(directory=Path(__file__).parent / "static", html=True))
    app.add_middleware(Guard, token=token)
    return app


async def _read_form(request: Request) -> FormData:
    if not request.headers.get("content-type", "").startswith("multipart/form-data"):
        raise DeixisError("send the photo as multipart/form-data")
    try:
        async with asyncio.timeout(UPLOAD_SECONDS):
            return await InMemoryParser(request.headers, request.stream(), max_files=1, max_fields=200).parse()
    except (MultiPartException, ValueError) as error:
        raise DeixisError(f"the upload is malformed: {error}") from error
    except TimeoutError as error:
        raise HTTPException(408, "the upload took too long") from error
