import os
import subprocess
import sys

from spanloom_core.access import Role
from spanloom_dashboard.views import datasets, experiments, labelling, prompts

MADE = """{ annotationQueues { nodes { name } } datasets { nodes { name } } prompts { nodes { name } }
    experiments { nodes { summary { mean } } } }"""


def test_the_snippets_of_the_empty_pages_fill_them(platform, tenant, tmp_path):
    developer = platform.caller(tenant.project, Role.DEVELOPER)
    code = "".join(view.SNIPPET for view in (labelling, datasets, experiments, prompts))
    own = {
        "SPANLOOM_URL": platform.connection["url"],
        "SPANLOOM_KEY": developer.key,
        "SPANLOOM_CACHE_DIR": str(tmp_path),
    }
    subprocess.run([sys.executable, "-c", code], env=os.environ | own, check=True)
    made = {name: found["nodes"] for name, found in developer.query(MADE).items()}
    assert [len(found) for found in made.values()] == [1, 2, 1, 1]
    assert made["experiments"][0]["summary"][0] == {"mean": 1}
