"""Serves the page on loopback, to the page alone."""

import gc
import json
import os
import socket
from collections.abc import Callable
from pathlib import Path

import uvicorn
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from .._errors import ArgumentError
from .._numbers import read_whole
from . import answers
from .choices import Choices

ADDRESS = "127.0.0.1"
USUAL_PORT = 8765
MAX_BODY_BYTES = 2 << 20
# A document can be far larger than its text.
MAX_FILE_BYTES = 64 << 20

# Not from `mimetypes`, which on Windows reads a registry that often calls JavaScript plain text.
_MEDIA_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


def listen(port: int | None) -> socket.socket:
    """With no port given, the usual one if it is free, and otherwise any."""
    try:
        return socket.create_server((ADDRESS, USUAL_PORT if port is None else port))
    except OSError as error:
        if port is None:
            return listen(0)
        reason = os.strerror(error.errno or 0)
        raise ArgumentError(f"Port {port} cannot be used: {reason}. Choose another --port, or leave it out.") from None


def serve(listener: socket.socket, choices: Choices) -> None:
    """Runs until Ctrl-C. There is no access log."""
    app = _only_for_own_page(_application(choices), listener.getsockname()[1])
    config = uvicorn.Config(
        app, log_level="error", access_log=False, ws="none", lifespan="off", timeout_graceful_shutdown=1
    )
    # Each token is a short-lived tuple. At the usual threshold, the collector takes over a third of an answer's time.
    gc.set_threshold(500_000)
    uvicorn.Server(config).run([listener])


def _only_for_own_page(app: ASGIApp, port: int) -> ASGIApp:
    """Any site can make a browser send requests here, or point its own name at loopback. The headers give it away."""
    hosts = {name if port == 80 else f"{name}:{port}" for name in (ADDRESS, "localhost")}

    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        headers = Headers(scope=scope)
        host = headers.get("host", "").lower()
        is_own = host in hosts and headers.get("origin") in (None, f"http://{host}")
        refusal = PlainTextResponse(f"The viewer answers only its own page, http://{ADDRESS}:{port}/", 403)
        await (app if is_own else refusal)(scope, receive, send_with_headers)

    return guarded


def _application(choices: Choices) -> Starlette:
    async def setup(request: Request) -> Response:
        return await _answer(
            lambda: {"tokenizers": choices.names, "max_bytes": MAX_BODY_BYTES, "max_file_bytes": MAX_FILE_BYTES}
        )

    async def tokens(request: Request) -> Response:
        name, text = _parameter(request, "tokenizer"), await _text(request)
        return await _answer(lambda: answers.tokens(choices.get(name), text))

    async def merges(request: Request) -> Response:
        name, text = _parameter(request, "tokenizer"), await _text(request)
        token_id = _number(request, "id", most=2**32 - 1)
        return await _answer(lambda: answers.merges(choices.get(name), text, token_id))

    async def file(request: Request) -> Response:
        name, data = _parameter(request, "name"), await _body(request, "file", MAX_FILE_BYTES)
        return await _answer(lambda: answers.file(name, data, MAX_BODY_BYTES))

    async def whole(request: Request) -> Response:
        name, typed = _parameter(request, "name"), _parameter(request, "typed")
        return await _answer(lambda: answers.whole(name, typed))

    async def cost(request: Request) -> Response:
        prices = _parameter(request, "input"), _parameter(request, "output")
        counts = _number(request, "input_tokens"), _number(request, "output_tokens")
        return await _answer(lambda: answers.cost(*prices, *counts))

    files = [file for file in Path(__file__).with_name("static").iterdir() if file.suffix in _MEDIA_TYPES]
    return Starlette(
        routes=[
            *map(_file_route, files),
            Route("/api/setup", setup),
            Route("/api/tokens", tokens, methods=["POST"]),
            Route("/api/merges", merges, methods=["POST"]),
            Route("/api/file", file, methods=["POST"]),
            Route("/api/whole", whole),
            Route("/api/cost", cost),
        ]
    )


def _file_route(file: Path) -> Route:
    content = file.read_bytes()

    async def send_file(request: Request) -> Response:
        return Response(content, media_type=_MEDIA_TYPES[file.suffix])

    return Route("/" + file.name.removesuffix("index.html"), send_file)


async def _answer(work: Callable[[], object]) -> Response:
    try:
        # ASCII, because labels hold lone surrogates.
        body = await run_in_threadpool(lambda: json.dumps(work(), separators=(",", ":")))
    except (ValueError, OSError, ImportError) as error:
        raise HTTPException(400, str(error)) from None
    return Response(body, media_type="application/json")


def _parameter(request: Request, name: str) -> str:
    if name not in request.query_params:
        raise HTTPException(400, f"The parameter {name} is missing.")
    return request.query_params[name]


def _number(request: Request, name: str, most: int = answers.MOST_TOKENS) -> int:
    try:
        return read_whole(f"The parameter {name}", _parameter(request, name), most=most)
    except ValueError as error:
        raise HTTPException(400, str(error)) from None


async def _text(request: Request) -> str:
    try:
        return (await _body(request, "text", MAX_BODY_BYTES)).decode()
    except UnicodeDecodeError:
        raise HTTPException(400, "The text must arrive whole, and as UTF-8.") from None


async def _body(request: Request, kind: str, most: int) -> bytes:
    too_large = HTTPException(413, f"The {kind} is over {most >> 20} MiB. Use: tokenwerk count -f FILE")
    if int(request.headers.get("content-length", 0)) > most:
        raise too_large
    body = bytearray()
    try:
        async for block in request.stream():
            body += block
            if len(body) > most:
                raise too_large
    except ClientDisconnect:
        raise HTTPException(400, f"The {kind} must arrive whole.") from None
    return bytes(body)
