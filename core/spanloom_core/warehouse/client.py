"""The one way to talk to ClickHouse."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

import clickhouse_connect
from clickhouse_connect.driver import Client
from clickhouse_connect.driver.exceptions import OperationalError
from clickhouse_connect.driver.httputil import get_pool_manager

from spanloom_core.errors import StoreUnavailableError
from spanloom_core.warehouse.cluster import SESSION_SETTINGS, on_cluster

if TYPE_CHECKING:
    import pyarrow as pa

Values = Mapping[str, Any] | None
# Otherwise a read opens every part before an index rules it out, which triples the time of looking up one trace.
READ_SETTINGS = {"use_skip_indexes_on_data_read": 0}


class Warehouse:
    """Safe to share between threads. Values are bound by the server: write `{name:Type}` in the SQL."""

    def __init__(self, url: str, timeout_seconds: int = 600, *, cluster: str | None = None) -> None:
        self._url = url
        self._cluster = cluster
        self._timeout_seconds = timeout_seconds

    @cached_property
    def client(self) -> Client:
        """Connects on first use, so that a process can start while the warehouse is down."""
        return clickhouse_connect.get_client(
            dsn=self._url,
            interface=urlsplit(self._url).scheme,
            pool_mgr=get_pool_manager(maxsize=32),  # our own pool also keeps proxy variables out of the way
            autogenerate_session_id=False,  # a session runs one query at a time
            compress=False,
            tz_mode="aware",
            connect_timeout=5,
            send_receive_timeout=self._timeout_seconds,
            show_clickhouse_errors="scrub",
            settings=READ_SETTINGS | (SESSION_SETTINGS if self._cluster else {}),
        )

    def rows(self, sql: str, params: Values = None, settings: Values = None) -> list[dict[str, Any]]:
        with _reachable():
            result = self.client.query(sql, dict(params or {}), dict(settings or {}))
            return list(result.named_results())

    def table(self, sql: str, params: Values = None) -> pa.Table:
        """For many rows, which Arrow carries far more cheaply than `rows` does."""
        with _reachable():
            return self.client.query_arrow(sql, dict(params or {}), {"output_format_arrow_compression_method": "none"})

    def command(self, sql: str, params: Values = None, settings: Values = None) -> None:
        """Write it for one server: on a cluster, it is sent to the tables that hold the rows."""
        with _reachable():
            for statement in on_cluster(sql, self._cluster) if self._cluster else [sql]:
                self.client.command(statement, dict(params or {}), settings=dict(settings or {}))

    def insert(self, table: str, rows: pa.Table) -> None:
        """Returns once the rows are on disk and can be read."""
        settings = {"async_insert": 0, "max_partitions_per_insert_block": 0}  # a backfill may span years
        with _reachable():
            self.client.insert_arrow(table, rows, settings=settings)


@contextmanager
def _reachable() -> Iterator[None]:
    try:
        yield
    except OperationalError as error:
        raise StoreUnavailableError("The warehouse does not answer. Is the platform running?") from error
