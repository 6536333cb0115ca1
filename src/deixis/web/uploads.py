"""Receiving photos into memory, so that neither many uploads nor stalled ones harm the others."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from typing import Any

from starlette.datastructures import FormData, UploadFile
from starlette.exceptions import HTTPException
from starlette.formparsers import MultiPartException, MultiPartParser
from starlette.requests import ClientDisconnect, Request

from deixis.data.limits import check_text
from deixis.data.records import parse_json
from deixis.types import DeixisError
from deixis.web.guard import MAX_UPLOAD_BYTES

MAX_QUESTIONS = 32
MAX_FIELDS = 10_000  # room for a list of answers as long as any model's own
MEMORY_FOR_UPLOADS = 10 * MAX_UPLOAD_BYTES
STALL_SECONDS = 20  # a slow line still sends something this often
FIELDS = {
    "image": {"type": "string", "format": "binary"},
    "question": {"type": "array", "items": {"type": "string"}},
    "answer": {"type": "array", "items": {"type": "string"}, "description": "Answer each question from this list"},
    "boxes": {"type": "string", "description": "A JSON list of label and box"},
}
SCHEMA = {"content": {"multipart/form-data": {"schema": {"required": ["image"], "properties": FIELDS}}}}


@dataclass(frozen=True)
class Upload:
    photo: bytes
    name: str
    boxes: Any
    questions: list[str]
    answers: list[str] | None


class InMemoryParser(MultiPartParser):
    spool_max_size = MAX_UPLOAD_BYTES + 1  # by default, uploads past 1 MB go to a temporary file


class Uploads:
    """Each upload counts only for the bytes that it has sent, so a stalled one holds no place in a queue.

    Once the memory for uploads is full, they go on one at a time: that one can always finish, and free its share.
    """

    def __init__(self) -> None:
        self.bytes_held = 0
        self.overflow = asyncio.Lock()

    @asynccontextmanager
    async def receive(self, request: Request) -> AsyncIterator[Upload]:
        """The upload's bytes count as held until the block ends."""
        if not request.headers.get("content-type", "").startswith("multipart/form-data"):
            raise DeixisError("send the photo as multipart/form-data")
        async with AsyncExitStack() as held:
            parser = InMemoryParser(request.headers, self._chunks(request, held), max_files=1, max_fields=MAX_FIELDS)
            try:
                form = await parser.parse()
            except (MultiPartException, ValueError) as error:
                raise DeixisError(f"the upload is malformed: {error}") from error
            except ClientDisconnect as error:
                raise DeixisError("the upload was abandoned") from error
            except TimeoutError as error:
                raise HTTPException(408, "the upload stalled", {"Connection": "close"}) from error
            try:
                upload = await _checked(form)
            finally:
                await form.close()
            yield upload

    async def _chunks(self, request: Request, held: AsyncExitStack) -> AsyncGenerator[bytes, None]:
        received, is_overflowing = 0, False

        def release() -> None:
            self.bytes_held -= received

        held.callback(release)
        stream = request.stream()
        while True:
            async with asyncio.timeout(STALL_SECONDS):
                chunk = await anext(stream, None)
            if chunk is None:
                return
            received += len(chunk)
            self.bytes_held += len(chunk)
            if self.bytes_held > MEMORY_FOR_UPLOADS and not is_overflowing:
                await held.enter_async_context(self.overflow)
                is_overflowing = True
            yield chunk


async def _checked(form: FormData) -> Upload:
    image = form.get("image")
    if not isinstance(image, UploadFile):
        raise DeixisError("send the photo as the file field 'image'")
    # The photo is the only file that the parser lets through, so the other fields are text.
    questions, answers = ([str(text) for text in form.getlist(field)] for field in ("question", "answer"))
    if len(questions) > MAX_QUESTIONS:
        raise DeixisError(f"{len(questions)} questions; the limit for one request is {MAX_QUESTIONS}")
    for question in questions:
        check_text(question, "question")
    boxes = parse_json(str(form["boxes"]), "boxes") if form.get("boxes") else None
    return Upload(await image.read(), image.filename or "the upload", boxes, questions, answers or None)
