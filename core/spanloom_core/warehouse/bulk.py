"""Reading the rows of thousands of traces at once."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from spanloom_core.warehouse.client import Values, Warehouse

IDS_IN_A_PARAMETER = 4_000  # a server takes 128 KB in one


@dataclass(frozen=True)
class TraceSet:
    """Some traces of one project, of which there must be at least one."""

    project: str
    trace_ids: Sequence[bytes]

    @cached_property
    def params(self) -> dict[str, str]:
        return {"project": self.project, **self._packed_ids}

    def condition(self, time: str = "start_time", start_of: str = "toStartOfMinute") -> str:
        """Finds their rows by the sort key of a table that is sorted by `start_of(time)` and trace."""
        packed = " || ".join(f"{{{name}:String}}" for name in self._packed_ids)
        return f"""project = {{project:String}} AND ({start_of}({time}), trace_id) IN (
            SELECT {start_of}(minute), trace_id FROM silver.trace_arrivals
            WHERE project = {{project:String}}
                AND trace_id IN (SELECT toFixedString(unhex(arrayJoin(extractAll({packed}, '.{{32}}'))), 16))
        )"""

    @cached_property
    def _packed_ids(self) -> dict[str, str]:
        """As plain runs of hex, which cost far less to send and parse than arrays."""
        starts = range(0, len(self.trace_ids), IDS_IN_A_PARAMETER)
        return {f"ids_{at}": b"".join(self.trace_ids[at : at + IDS_IN_A_PARAMETER]).hex() for at in starts}


def columns(warehouse: Warehouse, sql: str, params: Values = None) -> list[list[Any]]:
    """A list of values for each column."""
    return [column.to_pylist() for column in warehouse.table(sql, params).columns]
