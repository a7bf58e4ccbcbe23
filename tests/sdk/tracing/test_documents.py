import pytest
from graphql import build_schema, parse, validate

from spanloom import _documents
from spanloom.results import Dimension, TraceFilter
from spanloom_api.graphql import schema as assembled


@pytest.fixture(scope="module")
def schema():
    return build_schema(str(assembled.build_schema()))


@pytest.mark.parametrize("name", [name for name in vars(_documents) if name.isupper() and name[0] != "_"])
def test_each_document_fits_the_schema(schema, name):
    assert validate(schema, parse(getattr(_documents, name))) == []


def test_the_typed_arguments_exist_in_the_schema(schema):
    assert set(Dimension.__args__) <= set(schema.type_map["Dimension"].values)
    conditions = {name.lower() for name in schema.type_map["TraceFilter"].fields}
    assert {name.replace("_", "") for name in TraceFilter.__annotations__} <= conditions
