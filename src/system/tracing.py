"""OpenTelemetry spans, by its conventions for generative AI. It is imported only if somebody collects them."""

import logging
import os
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from typing import TYPE_CHECKING, Any

from ..errors import InputError, needs_extra

if TYPE_CHECKING:
    from opentelemetry import trace

logger = logging.getLogger(__name__)

_SWITCHES = ("OTEL_EXPORTER_OTLP_ENDPOINT", "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", "OTEL_TRACES_EXPORTER")
_CONTENTS = "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"
_NAME = "pengenuity"


class Span:
    """Does nothing unless it is being recorded."""

    def __init__(self, recorded: "trace.Span | None" = None) -> None:
        self._recorded = recorded

    def set(self, attributes: Mapping[str, Any]) -> None:
        if self._recorded:
            self._recorded.set_attributes({name: value for name, value in attributes.items() if value is not None})

    def set_content(self, name: str, text: Callable[[], str]) -> None:
        """What users, models and tools wrote is left out, unless it is asked for."""
        if self._recorded and os.environ.get(_CONTENTS, "").lower() in ("true", "span_only", "span_and_event"):
            self._recorded.set_attribute(name, text())

    def fail(self, kind: str) -> None:
        """Only the kind, since an error's message may quote contents."""
        if self._recorded:
            from opentelemetry.trace import StatusCode

            self._recorded.set_attribute("error.type", kind)
            self._recorded.set_status(StatusCode.ERROR)


@contextmanager
def span(operation: str, subject: str, attributes: Mapping[str, Any], *, is_remote: bool = False) -> Iterator[Span]:
    if (provider := _provider()) is None:
        yield Span()
        return
    from opentelemetry.trace import SpanKind

    with provider.get_tracer(_NAME).start_as_current_span(
        f"{operation} {subject}",
        kind=SpanKind.CLIENT if is_remote else SpanKind.INTERNAL,
        record_exception=False,
        set_status_on_exception=False,
    ) as recorded:
        current = Span(recorded if recorded.is_recording() else None)
        current.set({"gen_ai.operation.name": operation, **attributes})
        try:
            yield current
        except BaseException as error:
            current.fail(getattr(error, "kind", type(error).__name__))
            raise


def _provider() -> "trace.TracerProvider | None":
    """That of the program around us, if it has set one up. Otherwise one of our own, if the variables ask for it."""
    if "opentelemetry.trace" in sys.modules:
        from opentelemetry import trace

        if not isinstance(theirs := trace.get_tracer_provider(), trace.ProxyTracerProvider):
            return theirs
    return _own_provider() if any(map(os.environ.get, _SWITCHES)) else None


@cache
def _own_provider() -> "trace.TracerProvider | None":
    from importlib.metadata import entry_points

    protocol = os.environ.get("OTEL_EXPORTER_OTLP_TRACES_PROTOCOL") or os.environ.get("OTEL_EXPORTER_OTLP_PROTOCOL")
    otlp = "otlp_proto_grpc" if protocol == "grpc" else "otlp_proto_http"
    names = {name.strip() for name in (os.environ.get("OTEL_TRACES_EXPORTER") or "otlp").split(",")} - {"none"}
    try:
        with needs_extra("otel"):
            from opentelemetry.sdk.resources import Resource
            from opentelemetry.sdk.trace import TracerProvider
            from opentelemetry.sdk.trace.export import BatchSpanProcessor

            resource = Resource.create()
            if str(resource.attributes["service.name"]).startswith("unknown_service"):
                resource = resource.merge(Resource({"service.name": _NAME}))
            provider, exporters = TracerProvider(resource=resource), entry_points(group="opentelemetry_traces_exporter")
            for name in (otlp if name == "otlp" else name for name in names):
                if name not in exporters.names:
                    raise ImportError(f"there is no exporter {name!r}")
                provider.add_span_processor(BatchSpanProcessor(exporters[name].load()()))
    except InputError as error:  # the variables may be meant for another program, so work goes on
        logger.warning("No traces are sent. %s", error)
        return None
    return provider
