"""Keeps redacted JSON valid, at every depth of JSON inside strings.

No finding takes in a string's own quotes or part of an escape. That leaves two things to put right: a placeholder that
stands for a number needs quotes, and two keys of one object may have become the same.
"""

from __future__ import annotations

import json
import re

import msgspec

from spanloom_ingestion.redaction.view import looks_like_json

_NUMBER_OR_KEY = re.compile(rb'>(?:[\d.eE+-]*+(?:\s|\\+[nrt])*+[,\]}]|[^">]*+"\s*+:|[^">]*?u0022)')
_TOKEN = re.compile(rb'("(?:[^"\\]++|\\.)*+")(\s*+:)?|([{}])|[^\s"{}\[\],:]++', re.DOTALL)
_PLACEHOLDER_IN_NUMBER = re.compile(rb"<[A-Z][A-Z0-9_]*+>(?:[\d.eE+-]|<[A-Z][A-Z0-9_]*+>)*+")
_MAX_DEPTH = 12  # each level doubles the backslashes


def _is_valid(text: bytes) -> bool:
    try:
        msgspec.json.decode(text, type=msgspec.Raw)
    except msgspec.DecodeError:
        try:  # Python writes NaN and halves of surrogate pairs, which msgspec refuses
            json.loads(text)
        except (ValueError, RecursionError):
            return False
    except RecursionError:
        return False
    return True


def _repair_string(token: bytes, depth: int) -> bytes:
    if depth == _MAX_DEPTH or not _NUMBER_OR_KEY.search(token, 0, len(token) - 1):
        return token
    inner = json.loads(token).encode(errors="surrogatepass")
    if not inner.lstrip().startswith((b"{", b"[", b'"')):
        return token
    repaired = _repair(inner, depth + 1)
    if repaired is None or repaired == inner:
        return token
    return json.dumps(repaired.decode(errors="surrogatepass"), ensure_ascii=False).encode(errors="backslashreplace")


def _repair(text: bytes, depth: int) -> bytes | None:
    """None if the text is not JSON even so."""
    objects: list[dict[bytes, int]] = [{}]  # for each open object, how often each redacted key has been seen

    def mend(found: re.Match[bytes]) -> bytes:
        string, colon, brace = found.groups()
        if brace == b"{":
            objects.append({})
        elif brace and len(objects) > 1:
            objects.pop()
        if b"<" not in found[0]:
            return found[0]
        if not string:
            return b'"%s"' % found[0]
        if not colon:
            return _repair_string(string, depth)
        seen, key = objects[-1], string
        while key in seen:
            seen[string] += 1
            key = b'%s#%d"' % (string[:-1], seen[string])
        seen[key] = 1
        return key + colon

    # A number in each placeholder's stead shows whether this is JSON at all, before any work is spent on it.
    return _TOKEN.sub(mend, text) if _is_valid(_PLACEHOLDER_IN_NUMBER.sub(b"0", text)) else None


def keep_valid(original: bytes, redacted: bytes) -> bytes:
    """Raises rather than turn JSON into something else."""
    if not looks_like_json(original):
        return redacted
    if _NUMBER_OR_KEY.search(redacted):
        redacted = _repair(redacted, 0) or redacted
    if not _is_valid(redacted) and _is_valid(original):
        raise ValueError("redaction would break the JSON")
    return redacted
