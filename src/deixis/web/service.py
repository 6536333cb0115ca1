"""The served models, and the scenes that they have perceived lately."""

import asyncio
import secrets
from collections import OrderedDict
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException

from deixis.data.images import read_picture
from deixis.types import DeixisError, Scene
from deixis.web.uploads import Upload
from deixis.web.views import answer_view, choice_view, reasons_view, scene_view

if TYPE_CHECKING:
    from deixis.workflows.model import Model

MAX_SCENES = 256
TASK_NAMES = {"open": "open questions", "choice": "multiple choice"}


class Query(BaseModel):
    question: str
    reasons: bool = Field(False, description="Add the reason in plain words. It runs the network for each word.")


class Asking(Query):
    answers: list[str] | None = None


class Choosing(Query):
    answers: list[str]
    rationales: list[str] = []


class Service:
    """One thread does all the work, through `run`: torch already uses every core."""

    def __init__(self, models: Sequence["Model"]) -> None:
        self.models: dict[str, Any] = {model.description.family.task: model for model in models}
        if len(self.models) < len(models) or len({model.description.extractors.vision for model in models}) > 1:
            raise DeixisError(
                "serve takes one model, or one for open questions and one for multiple choice with the same perception"
            )
        self.scenes: OrderedDict[str, Scene] = OrderedDict()
        self.worker = ThreadPoolExecutor(1)

    async def run(self, work: Callable[..., Any], *arguments: Any) -> Any:
        return await asyncio.get_running_loop().run_in_executor(self.worker, work, *arguments)

    def perceive(self, upload: Upload) -> dict[str, Any]:
        any_model = next(iter(self.models.values()))
        scene = any_model.perceive(read_picture(upload.photo, upload.name), upload.boxes)
        answers = [self._model("open").ask(scene, question, upload.answers) for question in upload.questions]
        view = scene_view(scene) | {"answers": [answer_view(answer) for answer in answers]}
        key = secrets.token_urlsafe(24)
        self.scenes[key] = replace(scene, picture=None)
        if len(self.scenes) > MAX_SCENES:
            self.scenes.popitem(last=False)
        return {"scene": key, **view}

    def ask(self, key: str, query: Asking) -> dict[str, Any]:
        answer = self._model("open").ask(self._scene(key), query.question, query.answers or None)
        return answer_view(answer) | (reasons_view(answer) if query.reasons else {})

    def choose(self, key: str, query: Choosing) -> dict[str, Any]:
        choice = self._model("choice").choose(self._scene(key), query.question, query.answers, query.rationales)
        return choice_view(choice) | (reasons_view(choice) if query.reasons else {})

    def forget(self, key: str) -> None:
        self.scenes.pop(key, None)

    def _model(self, task: str) -> Any:
        if task not in self.models:
            raise DeixisError(f"this server has no model for {TASK_NAMES[task]}")
        return self.models[task]

    def _scene(self, key: str) -> Scene:
        if key not in self.scenes:
            raise HTTPException(404, "no such scene, or it has been forgotten; send the photo again")
        self.scenes.move_to_end(key)
        return self.scenes[key]
