"""chDB behind the part of ClickHouse's HTTP interface that its Python client uses."""
