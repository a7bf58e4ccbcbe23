"""The items of a version, in the order in which they were first added."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from contextlib import closing
from typing import Any

import msgspec
from sqlalchemy import BigInteger, Engine, Row, literal, select

from spanloom_core.datasets.items import Source, StoredItem, normal_tag
from spanloom_core.datasets.tables import dataset_items, dataset_tags
from spanloom_core.datasets.versions import Version, items_of
from spanloom_core.paging import MAX_PAGE, MAX_PAGE_BYTES, check_page_size
from spanloom_core.storable import storable


def page_items(
    control: Engine,
    version: Version,
    first: int,
    after: int | None = None,
    tag: str | None = None,
    ids: Collection[str] | None = None,
) -> tuple[list[StoredItem], bool]:
    """And whether there are more. `after` is an item's position. A page of large items ends early."""
    check_page_size(first)
    position = dataset_items.c.position
    wanted = select(dataset_items).where(items_of(version), position > literal(after or 0, BigInteger))
    if tag is not None:
        wanted = wanted.where(select(dataset_tags).filter_by(item_row=dataset_items.c.id, tag=normal_tag(tag)).exists())
    if ids is not None:
        wanted = wanted.where(dataset_items.c.item_id.in_([storable(item_id) for item_id in ids]))
    items: list[StoredItem] = []
    size = 0
    with (
        control.connect() as connection,
        closing(connection.execute(wanted.order_by(position).limit(first + 1))) as rows,
    ):
        for row in rows:
            if len(items) == first or size > MAX_PAGE_BYTES:
                return items, True
            items.append(stored_item(row))
            size += len(row.content)
    return items, False


def all_items(control: Engine, version: Version, tag: str | None = None) -> Iterator[StoredItem]:
    after, has_more = 0, True
    while has_more:
        items, has_more = page_items(control, version, MAX_PAGE, after, tag)
        yield from items
        after = items[-1].position if items else after


def stored_item(row: Row[Any]) -> StoredItem:
    """From a whole row of `dataset_items`."""
    return StoredItem(
        row=row.id,
        id=row.item_id,
        position=row.position,
        source=Source(row.source),
        trace_id=row.trace_id,
        added_in=row.added_in,
        created_at=row.created_at,
        **msgspec.json.decode(row.content),
    )
