"""What other machines call without the token: webhooks, which have secrets of their own, and the health check."""

from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.concurrency import run_in_threadpool

from ...errors import StorageError
from ...jobs.triggers.firing import FloodError, UnknownSenderError
from ...jobs.triggers.webhook import MAX_BODY_BYTES, Message
from ..context import TheService

router = APIRouter(include_in_schema=False)

_LATER = {"Retry-After": "30"}


@router.post("/hooks/{name}", status_code=202)
async def receive_message(name: str, request: Request, service: TheService) -> dict[str, str]:
    body = bytearray()
    async for part in request.stream():
        body += part
        if len(body) > MAX_BODY_BYTES:
            raise HTTPException(413, f"The body is over the limit of {MAX_BODY_BYTES:,} bytes.")
    try:
        return {
            "run_id": await run_in_threadpool(service.triggers.receive, name, Message(request.headers, bytes(body)))
        }
    except UnknownSenderError as error:
        raise HTTPException(401, str(error), {"WWW-Authenticate": "Bearer"}) from None
    except FloodError as error:
        raise HTTPException(429, str(error), _LATER) from None
    except StorageError:  # its message names the database, and /healthz reports it
        raise HTTPException(503, "The message could not be stored. Send it again later.", _LATER) from None


@router.get("/healthz")
def check_health(service: TheService, response: Response) -> dict[str, str]:
    """The causes are in the log, since anybody may ask."""
    problems = service.problems()
    is_well = not any(problems.values())
    response.status_code = 200 if is_well else 503
    parts = {part: "failing" if problem else "ok" for part, problem in problems.items()}
    return {"status": "ok" if is_well else "failing", **parts}
