"""Datasets from and to files."""

from __future__ import annotations

import io
from enum import Enum
from typing import Annotated, Any

import strawberry
from strawberry.scalars import Base64

from spanloom_api.graphql.copied import copy_of
from spanloom_api.graphql.dataset_types import DatasetChange, DatasetName, OnlyTag, VersionNumber
from spanloom_api.graphql.guard import Call, mutation, query
from spanloom_core.access import Permission
from spanloom_core.datasets.editing import put_items
from spanloom_core.datasets.exporting import export_rows
from spanloom_core.datasets.importing import read_items
from spanloom_core.datasets.versions import get_version
from spanloom_core.errors import InvalidInputError
from spanloom_core.exports.formats import write_rows
from spanloom_core.exports.kinds import Format

MAX_ANSWER_BYTES = 100_000_000


@strawberry.enum(description="The formats in which a dataset is written.")
class DatasetFormat(Enum):
    CSV = strawberry.enum_value("csv", description="For spreadsheets, in which no cell runs as a formula.")
    JSONL = strawberry.enum_value("jsonl", description="JSON Lines.")


class _Answer(io.BytesIO):
    def write(self, data: Any, /) -> int:
        if self.tell() > MAX_ANSWER_BYTES:
            raise InvalidInputError(f"The file passes {MAX_ANSWER_BYTES // 10**6} MB. Use `spanloom datasets export`.")
        return super().write(data)


@strawberry.type
class DatasetFileQueries:
    @query(Permission.READ_TEXT, "A version as the text of a file, which `importDataset` reads back without loss.")
    def dataset_file(
        self,
        call: Call,
        dataset: DatasetName,
        format: Annotated[DatasetFormat, strawberry.argument(description="The format.")] = DatasetFormat.JSONL,
        version: VersionNumber = None,
        tag: OnlyTag = None,
    ) -> str:
        found = get_version(call.stores.control, call.project_or_default(), dataset, version)
        call.audit("datasetFile", f"{dataset} version {found.number}", found.project)
        file, file_format = _Answer(), Format[format.name]
        write_rows(export_rows(call.stores.control, found, file_format, tag), file_format, file)
        return file.getvalue().decode()


@strawberry.type
class DatasetFileMutations:
    @mutation(Permission.CONTRIBUTE, "Add or change items from a file, all or none. It makes the dataset if need be.")
    def import_dataset(
        self,
        call: Call,
        dataset: DatasetName,
        file: Annotated[Base64, strawberry.argument(description="A CSV, .xlsx or JSON Lines file's bytes.")],
        input_columns: Annotated[
            list[str] | None,
            strawberry.argument(description="Where the input is, if not under a usual name. Several make an object."),
        ] = None,
        expected_column: Annotated[
            str | None, strawberry.argument(description="Where the expected output is, if not under a usual name.")
        ] = None,
        replace: Annotated[bool, strawberry.argument(description="Take out the items that the file lacks.")] = False,
    ) -> DatasetChange:
        project = call.project_or_default()
        items = read_items(file, input_columns or (), expected_column)
        change = put_items(call.stores.control, project, dataset, items, remove_others=replace)
        call.audit("importDataset", dataset, project)
        return copy_of(DatasetChange, change)
