"""Retrieved documents, in whatever shape a retriever returned them."""

from __future__ import annotations

from typing import Any

from spanloom_ingestion.dialects.values import Attributes, as_dict, as_text, check_count, parse_json

_LIST_KEYS = ("documents", "output", "results", "nodes", "docs")
_CONTENT_KEYS = ("content", "page_content", "pageContent", "text", "document", "chunk")
_ID_KEYS = ("id", "id_", "doc_id", "document_id")


def to_documents(value: Any) -> list[Attributes] | None:
    """None when the value is no list of documents."""
    if type(value) is dict:
        value = next((value[key] for key in _LIST_KEYS if type(value.get(key)) is list), None)
    if type(value) is not list or not value:
        return None
    check_count(value, "documents")
    return [_document(item) for item in value]


def _document(item: Any) -> Attributes:
    if type(item) is list and len(item) == 2 and type(item[0]) is dict and type(item[1]) is float:
        item = item[0] | {"score": item[1]}  # a (document, score) pair
    if type(item) is not dict:
        return {"content": as_text(item)}
    if _is_plain(item):
        return item
    rest = dict(item["kwargs"]) if "lc" in item and type(item.get("kwargs")) is dict else dict(item)
    if type(rest.get("node")) is dict:  # LlamaIndex keeps the score beside the node
        rest |= rest.pop("node")
    if rest.get("type") == "Document":
        del rest["type"]
    document: Attributes = {"content": as_text(_pop_first(rest, _CONTENT_KEYS))}
    if (identity := _pop_first(rest, _ID_KEYS)) is not None:
        document["id"] = as_text(identity)
    if type(rest.get("score")) in (int, float):
        document["score"] = rest.pop("score")
    metadata = parse_json(rest.get("metadata"))
    if type(metadata) is dict:
        del rest["metadata"]
    if metadata := {key: value for key, value in rest.items() if value is not None} | as_dict(metadata):
        document["metadata"] = metadata
    return document


def _is_plain(item: Attributes) -> bool:
    """The usual document, which needs no more work."""
    return (
        len(item) == 3
        and type(item.get("content")) is str
        and type(item.get("id")) is str
        and type(item.get("score")) is float
    )


def _pop_first(mapping: Attributes, keys: tuple[str, ...]) -> Any:
    return next((mapping.pop(key) for key in keys if mapping.get(key) is not None), None)
