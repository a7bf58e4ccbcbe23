"""Anthropic's client traces itself, with exact usage. Two things are added to its streams.

It records no output for `create(stream=True)`, and ends a stream that was left open only after the last flush. Both
additions reach into its inner modules, so the extra bounds its version, and a fault in either is swallowed.
"""

from __future__ import annotations

import functools
from typing import Any

import wrapt

from spanloom._quiet import note_fault, silently
from spanloom._streams import end_at_exit
from spanloom._values import snapshot, to_json

# For each type of delta, its field and the field of the block that it adds to.
_DELTAS = {
    "text_delta": ("text", "text"),
    "thinking_delta": ("thinking", "thinking"),
    "input_json_delta": ("partial_json", "input"),
}


@functools.cache
def complete_streams() -> None:
    """The client takes a second to import, so this waits until the application does."""
    wrapt.register_post_import_hook(_patch, "anthropic.lib._tracing._streaming")


def _patch(module: Any) -> None:
    with silently():
        wrapt.wrap_function_wrapper(module.FirstEnd, "__init__", _watch)
        wrapt.wrap_function_wrapper(module.StreamedMessage, "item", _gather)
        wrapt.wrap_function_wrapper(module.StreamedMessage, "end", _write_output)


def _watch(wrapped: Any, observer: Any, args: Any, kwargs: Any) -> None:
    wrapped(*args, **kwargs)
    with silently():
        end_at_exit(observer, lambda still_open: still_open.end("closed"))


def _gather(wrapped: Any, message: Any, args: Any, kwargs: Any) -> Any:
    try:
        if message._content and message._shared_snapshot is None:
            event, blocks = args[0], vars(message).setdefault("spanloom_blocks", {})
            if event.type == "content_block_start":
                blocks[event.index] = snapshot(event.content_block), {}
            elif event.type == "content_block_delta" and event.delta.type in _DELTAS:
                source, target = _DELTAS[event.delta.type]
                blocks[event.index][1].setdefault(target, []).append(getattr(event.delta, source))
    except Exception as error:
        note_fault(error)
    return wrapped(*args, **kwargs)


def _write_output(wrapped: Any, message: Any, args: Any, kwargs: Any) -> Any:
    with silently():
        if blocks := vars(message).pop("spanloom_blocks", None):
            parts = [
                block | {field: "".join(pieces) for field, pieces in added.items()} for block, added in blocks.values()
            ]
            output = snapshot([{"role": "assistant", "parts": parts}])
            message._span.set_attribute("gen_ai.output.messages", to_json(output))
    return wrapped(*args, **kwargs)
