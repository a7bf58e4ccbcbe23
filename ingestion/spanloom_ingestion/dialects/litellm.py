"""LiteLLM, which adds Python reprs to the GenAI conventions, and records the provider's side in a child span."""

from __future__ import annotations

import json
import re
from typing import Any

from spanloom_ingestion.dialects.context import read_metadata_attribute
from spanloom_ingestion.dialects.draft import Dialect, Draft
from spanloom_ingestion.dialects.payloads import read_request, read_response
from spanloom_ingestion.dialects.usage import counts_of
from spanloom_ingestion.dialects.values import as_dict, parse_json

_USAGE = "metadata.usage_object"
_METADATA = ("metadata.requester_metadata", "metadata.spend_logs_metadata")
_RAW_KEY = re.compile(r"llm\.(\w+)\.(\w+)")
_RAW_MESSAGE_FIELDS = ("messages", "contents", "input", "prompt", "system")
# A quoted string (to the end of the text, if never closed), or one of Python's three constants.
_REPR_TOKEN = re.compile(r"""'(?:[^'\\]++|\\.)*+'?|"(?:[^"\\]++|\\.)*+"?|\b(?:True|False|None)\b""", re.DOTALL)
_CONSTANTS = {"True": "true", "False": "false", "None": "null"}


def _token_as_json(match: re.Match[str]) -> str:
    token = match[0]
    if token in _CONSTANTS:
        return _CONSTANTS[token]
    text = token[1:-1]
    return json.dumps(text.encode("ascii", "backslashreplace").decode("unicode_escape") if "\\" in text else text)


def parse_repr(value: Any) -> Any:
    """The dict or list that a repr shows. It goes by way of JSON: Python's parser takes 100 bytes for each one read."""
    if type(value) is not str or not value.startswith(("{", "[")):
        return value
    try:
        as_json = _REPR_TOKEN.sub(_token_as_json, value)
    except UnicodeDecodeError:
        return value
    parsed = parse_json(as_json)
    return value if parsed is as_json else parsed


def _read(draft: Draft) -> None:
    attributes = draft.attributes
    for key in [key for key, value in attributes.items() if value == "" and key.startswith("metadata.")]:
        del attributes[key]
    for key in _METADATA:
        if key in attributes:
            read_metadata_attribute(draft, key, parse_repr(attributes[key]))
    usage = as_dict(parse_repr(attributes.get(_USAGE)))
    if attributes.get("litellm.cache_hit") in (True, "True"):  # LiteLLM answered by itself, and nothing was billed
        draft.kind, draft.counts = "other", {}
    elif counts := counts_of(usage):
        draft.payload_counts.append(counts)
        draft.offer("service_tier", usage.get("service_tier"))
        del attributes[_USAGE]
    elif "request_model" not in draft.fields:
        _read_raw_call(draft)


def _read_raw_call(draft: Draft) -> None:
    """A `raw_gen_ai_request` span has the request's fields, then the response's, as `llm.<provider>.<field>`.

    It is a model call in its own right: inside an application's span, it is all that is left of each call but the last.
    """
    matches = [match for match in map(_RAW_KEY.fullmatch, draft.attributes) if match]
    if not any(match[2] in (*_RAW_MESSAGE_FIELDS, "usage", "usageMetadata") for match in matches):
        return
    payload = {match[2]: parse_repr(draft.attributes.pop(match[0])) for match in matches}
    provider = matches[0][1]
    draft.offer("provider", provider)
    draft.fields["from_provider_sdk"] = True  # the provider's own words; its parent may have an id that LiteLLM made up
    draft.kind = "embedding" if "input" in payload and "data" in payload else "llm"
    answered = read_response(draft, payload)
    read_request(draft, payload)
    if answered:  # the response's model has overwritten the request's
        draft.fields.pop("request_model", None)
    draft.attributes |= {
        f"llm.{provider}.{field}": value for field, value in payload.items() if field not in _RAW_MESSAGE_FIELDS
    }


DIALECT = Dialect(
    fields={
        "user": (
            "litellm.end_user.id",
            *(
                f"{prefix}metadata.user_api_key_{name}"
                for name in ("end_user_id", "user_id")
                for prefix in ("", "litellm.")
            ),
        ),
        "team": (
            *("litellm.team.alias", "metadata.user_api_key_team_alias"),
            *("litellm.team.id", "metadata.user_api_key_team_id"),
        ),
    },
    markers=(_USAGE, "litellm.call_id", "litellm.cache_hit"),
    scopes=("litellm",),
    read=_read,
)
