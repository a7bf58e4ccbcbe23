"""What every paged list shares."""

from __future__ import annotations

import strawberry


@strawberry.type(description="Where a page ends.")
class PageInfo:
    has_next_page: bool = strawberry.field(description="Whether there is more.")
    end_cursor: str | None = strawberry.field(description="Pass it as `after` for the next page.")
