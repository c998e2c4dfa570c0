"""Users' text, made safe to show."""

import re
import unicodedata
from functools import lru_cache

LABEL_LIMIT = 500

# Colour codes, control characters other than white space, and the marks that reorder the text around them.
_UNPRINTABLE = re.compile(r"\x1b\[[0-9;]*[A-Za-z]|[\x00-\x08\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ufeff]")
_SURROGATE = re.compile(r"[\ud800-\udfff]")
_ABSOLUTE_PATH = re.compile(r"[/\\~]|[A-Za-z]:[/\\]")


def prose(text: str) -> str:
    """Text that may span lines, such as Markdown."""
    return unicodedata.normalize("NFC", _UNPRINTABLE.sub("", _SURROGATE.sub("\ufffd", text)))


@lru_cache(maxsize=4096)
def label(text: str) -> str:
    """One printable line."""
    return clip(" ".join(prose(text).split()), LABEL_LIMIT)


def optional_label(text: str | None) -> str | None:
    return label(text) or None if text else None


def keyword(text: str | None) -> str | None:
    """A name in which case means nothing, such as a provider or a region."""
    return label(text).lower() or None if text else None


def is_absolute_path(text: str) -> bool:
    return _ABSOLUTE_PATH.match(text) is not None


@lru_cache(maxsize=1024)
def model_id(text: str | None) -> str | None:
    """A model id in lower case. Local servers name a model by its file, whose folders are private."""
    name = keyword(text)
    return re.split(r"[/\\]", name.rstrip("/\\"))[-1] or None if name and is_absolute_path(name) else name


def clip(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 1] + "…"
