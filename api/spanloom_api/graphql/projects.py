"""Projects."""

from __future__ import annotations

import strawberry

from spanloom_api.graphql.guard import Call, query
from spanloom_core.access import Permission


@strawberry.type(description="The boundary for keys, roles, quotas and privacy settings.")
class Project:
    name: str = strawberry.field(description="Its name, which never changes.")


@strawberry.type
class ProjectQueries:
    @query(Permission.READ_FIGURES, "The projects that the caller can read.")
    def projects(self, call: Call) -> list[Project]:
        return [Project(name=name) for name in call.scope.projects]
