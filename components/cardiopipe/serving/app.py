"""The routes of the service, and who may use them."""

import asyncio
import logging
import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing
from hmac import compare_digest

from fastapi import FastAPI, Request, Response
from fastapi.responses import HTMLResponse
from pydantic_core import to_json

from cardiopipe.core.errors import UserError
from cardiopipe.core.workspace import Workspace
from cardiopipe.registry.issued import IssuedLog
from cardiopipe.serving.description import openapi, page
from cardiopipe.serving.live import LiveChampion
from cardiopipe.serving.scorer import MOST_BYTES, Json, RefusalError, Scorer, parse_patients

LOOPBACK = re.compile(r"(localhost|127(\.\d+){3}|\[::1])(:\d+)?", re.IGNORECASE)
SWITCH = {"true": True, "1": True, "false": False, "0": False}
PAGE_POLICY = {"content-security-policy": "default-src 'none'; style-src 'unsafe-inline'; img-src data:"}
# A request this small is scored in less time than a thread takes to be handed it.
INLINE_BYTES = 2_000
# Larger ones take turns, which bounds their memory.
BATCHES_AT_ONCE = 2

log = logging.getLogger(__name__)


class Service:
    def __init__(self, workspace: Workspace, study: str, token: str | None) -> None:
        self.study, self.token = study, token
        self.champion, self.issued = LiveChampion(workspace, study), IssuedLog(workspace, study)
        self.turns = asyncio.Semaphore(BATCHES_AT_ONCE)

    async def health(self, request: Request) -> Response:
        """Open to all, so it names no path. `stale` means that the champion could not be opened."""
        scorer = await self.champion.current()
        status = "no champion" if scorer is None else "stale" if self.champion.problem else "ok"
        body = {"status": status, "study": self.study, "version": scorer.model.version if scorer else None}
        return _reply(body, 200 if scorer else 503)

    async def predict(self, request: Request) -> Response:
        self._admit(request)
        asked = request.query_params.get("explain", "0") if request.scope["query_string"] else "0"
        explain = SWITCH.get(asked.lower())
        if explain is None:
            raise RefusalError(422, "'explain' must be true or false.", "explain")
        body = await _json_body(request)
        if len(body) <= INLINE_BYTES and not explain:
            return self._answer(await self._scorer(), body, explain)
        async with self.turns:
            return await asyncio.to_thread(self._answer, await self._scorer(), body, explain)

    async def openapi(self, request: Request) -> Response:
        self._admit(request)
        return _reply(openapi((await self._scorer()).model, self.study, bool(self.token)))

    async def docs(self, request: Request) -> Response:
        self._admit(request)
        return HTMLResponse(page((await self._scorer()).model, self.study), headers=PAGE_POLICY)

    def _admit(self, request: Request) -> None:
        if self.token:
            scheme, _, given = request.headers.get("authorization", "").partition(" ")
            if scheme.lower() != "bearer" or not compare_digest(given.encode("latin-1"), self.token.encode()):
                raise RefusalError(401, "Send the header 'Authorization: Bearer TOKEN'.", "authorization")
        # A web page can point its own name at this machine, and would then be let in as a local caller.
        elif not LOOPBACK.fullmatch(request.headers.get("host", "")):
            raise RefusalError(403, "With no token, the service answers only to localhost.", "host")

    async def _scorer(self) -> Scorer:
        if scorer := await self.champion.current():
            return scorer
        raise RefusalError(503, str(self.champion.problem))

    def _answer(self, scorer: Scorer, body: bytes, explain: bool) -> Response:
        predictions, model = scorer.predictions(parse_patients(body, explain), explain), scorer.model
        if model.schema.id and model.version:
            ids = [each["identifiers"].get(model.schema.id) for each in predictions]
            try:
                self.issued.record(ids, model.version, [each["risk"] for each in predictions])
            except (UserError, OSError) as error:
                log.error("%s", error)
                raise RefusalError(503, "The risks could not be logged, so none is issued.") from None
        return _reply({"study": self.study, "version": model.version, "predictions": predictions})


def make_app(workspace: Workspace, study: str, token: str | None = None) -> FastAPI:
    service = Service(workspace, study, token)

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        with closing(service.issued):
            yield

    # FastAPI's own docs load scripts from a public host, and its document could not follow the champion.
    app = FastAPI(openapi_url=None, lifespan=lifespan, exception_handlers={RefusalError: _refuse})
    app.add_route("/predict", service.predict, methods=["POST"])
    app.add_route("/health", service.health)
    app.add_route("/openapi.json", service.openapi)
    for path in ("/docs", "/"):
        app.add_route(path, service.docs)
    return app


async def _json_body(request: Request) -> bytes:
    # A web page may post any other type to this machine without the browser asking first.
    if request.headers.get("content-type", "").partition(";")[0].strip().lower() != "application/json":
        raise RefusalError(415, "Send the header 'Content-Type: application/json'.", "content-type")
    body, more = bytearray(), True
    while more:
        message = await request.receive()
        if message["type"] != "http.request":
            raise RefusalError(400, "The body was cut short.", "body")
        body += message.get("body", b"")
        more = message.get("more_body", False)
        if len(body) > MOST_BYTES:
            detail = f"The body is over {MOST_BYTES // 10**6} MB. Send fewer patients at a time."
            raise RefusalError(413, detail, "body")
    return bytes(body)


async def _refuse(request: Request, refusal: RefusalError) -> Response:
    response = _reply(refusal.body, refusal.status)
    if refusal.status == 401:
        response.headers["www-authenticate"] = "Bearer"
    return response


def _reply(body: Json, status: int = 200) -> Response:
    return Response(to_json(body, inf_nan_mode="null"), status, media_type="application/json")
