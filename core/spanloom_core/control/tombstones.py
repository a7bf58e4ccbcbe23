"""What has been erased, so that a replay or a late span cannot bring its text back."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import Engine, select

from spanloom_core.control.tables import tombstones

LOOKUP_SIZE = 5_000  # below both databases' limits on bound values


@dataclass(frozen=True)
class Tombstones:
    traces: set[bytes]
    users: dict[str, datetime]  # by hash: what the user did until then is erased


def find_tombstones(
    control: Engine, project: str, trace_ids: Collection[bytes], user_hashes: Collection[str] = ()
) -> Tombstones:
    found = Tombstones(set(), {})
    subjects = {"trace": [trace_id.hex() for trace_id in trace_ids], "user": list(user_hashes)}
    with control.connect() as connection:
        for kind, wanted in subjects.items():
            for start in range(0, len(wanted), LOOKUP_SIZE):
                among = tombstones.c.subject.in_(wanted[start : start + LOOKUP_SIZE])
                for row in connection.execute(select(tombstones).filter_by(project=project, kind=kind).where(among)):
                    if kind == "trace":
                        found.traces.add(bytes.fromhex(row.subject))
                    else:
                        found.users[row.subject] = row.erased_at
    return found
