"""Structured logs on standard error, with credentials redacted."""

import logging
import sys
from typing import Any

import msgspec
import structlog

from bot.errors import without_credentials


def _as_json(_logger: object, _level: str, entry: Any) -> str:
    return without_credentials(msgspec.json.encode(entry, enc_hook=str).decode())


def start_logging(level: int = logging.INFO) -> None:
    processors: list[Any] = [
        structlog.processors.add_log_level,
        structlog.processors.TimeStamper(fmt="iso"),
        structlog.processors.format_exc_info,
    ]
    structlog.configure(
        processors=[*processors, _as_json],
        wrapper_class=structlog.make_filtering_bound_logger(level),
        logger_factory=structlog.WriteLoggerFactory(sys.stderr),
    )
    libraries = logging.StreamHandler(sys.stderr)
    with_extras = [*processors, structlog.stdlib.ExtraAdder()]
    libraries.setFormatter(structlog.stdlib.ProcessorFormatter(processor=_as_json, foreign_pre_chain=with_extras))
    logging.basicConfig(handlers=[libraries], level=logging.WARNING, force=True)
    logging.getLogger("bot").setLevel(level)
