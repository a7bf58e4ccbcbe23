"""The audit log."""

from __future__ import annotations

import re
from datetime import datetime
from typing import Annotated

import strawberry

from spanloom_api.graphql.guard import Call, query
from spanloom_api.graphql.paging import PageInfo
from spanloom_core.access import Permission
from spanloom_core.control.audit import read_audit_log
from spanloom_core.errors import InvalidInputError

CURSOR = re.compile(r"[0-9]{1,18}")


@strawberry.type(description="One read of text, export or change. It holds no text and no secret.")
class AuditRecord:
    at: datetime = strawberry.field(description="When.")
    actor: str = strawberry.field(description="Who: a key's name and id, an email address or a command line's user.")
    action: str = strawberry.field(description="What, named like the field that does it.")
    project: str | None = strawberry.field(description="In which project; null for the platform as a whole.")
    target: str | None = strawberry.field(description="To what: an id, an address or the names of settings.")


@strawberry.type(description="A page of the audit log.")
class AuditRecordConnection:
    nodes: list[AuditRecord] = strawberry.field(description="The records, newest first.")
    page_info: PageInfo = strawberry.field(description="How to get the next page.")


@strawberry.type
class AuditQueries:
    @query(Permission.MANAGE, "Who read text, exported or changed something.")
    def audit_log(
        self,
        call: Call,
        first: Annotated[int, strawberry.argument(description="How many records, up to 1,000.")] = 100,
        after: Annotated[str | None, strawberry.argument(description="The last page's `endCursor`.")] = None,
    ) -> AuditRecordConnection:
        if after is not None and not CURSOR.fullmatch(after):
            raise InvalidInputError("`after` must be the `endCursor` of an earlier page.")
        page = read_audit_log(call.stores.control, call.reach, first, None if after is None else int(after))
        nodes = [
            AuditRecord(at=each.at, actor=each.actor, action=each.action, project=each.project, target=each.target)
            for each in page.records
        ]
        cursor = str(page.records[-1].id) if page.records else None
        return AuditRecordConnection(nodes=nodes, page_info=PageInfo(has_next_page=page.has_more, end_cursor=cursor))
