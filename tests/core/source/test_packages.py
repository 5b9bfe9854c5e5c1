import pytest

from faultlens.core.git.repository import Repository
from faultlens.core.source.packages import Packages
from support.repos import Repo

FILES = {
    "py/core/pyproject.toml": '[project]\nname = "acme-core"\n',
    "py/core/src/core/__init__.py": "RATES = 'rates.json'\n",
    "py/api/pyproject.toml": '[project]\nname = "acme-api"\n',
    "py/api/api.py": "from core import RATES\n",
    "py/cli/pyproject.toml": '[project]\nname = "cli"\ndependencies = ["acme_api"]\n',
    "js/core/package.json": '{"name": "@acme/core"}',
    "js/app/package.json": '{"name": "app", "dependencies": {"@acme/core": "*"}}',
    "js/tool/package.json": '{"name": "tool"}',
    "js/tool/main.js": 'require("../core/index");\n',
    "go/a/go.mod": "module example.com/a\n",
    "go/b/go.mod": "module example.com/b\n",
    "go/b/b.go": 'package b\nimport "example.com/a/money"\n',
    "jvm/pom.xml": "<project><artifactId>all</artifactId></project>",
    "jvm/a/pom.xml": "<project><parent><artifactId>all</artifactId></parent>"
    "<artifactId>money</artifactId></project>",
    "jvm/b/pom.xml": "<artifactId>web</artifactId><artifactId>money</artifactId>",
    "gradle/lib/build.gradle": "",
    "gradle/app/build.gradle": "dependencies { implementation project(':lib') }",
}


@pytest.fixture(scope="module")
def packages(tmp_path_factory):
    repo = Repo(tmp_path_factory.mktemp("packages"))
    commit = repo.commit("Start", FILES)
    return Packages(Repository(repo.path, "packages").tree(commit))


@pytest.mark.parametrize(
    ("path", "folders"),
    [
        ("py/core/src/core/__init__.py", "py/core py/api py/cli"),
        ("py/core/tests/test_core.py", "py/core"),
        ("py/cli/main.py", "py/cli"),
        ("shared/rates.json", "py/core py/api py/cli"),
        ("js/core/index.js", "js/core js/app js/tool"),
        ("go/a/money/money.go", "go/a go/b"),
        ("jvm/a/src/main/java/A.java", "jvm/a jvm/b"),
        ("jvm/pom.xml", "jvm jvm/a jvm/b"),
        ("gradle/lib/src/main/java/A.java", "gradle/lib gradle/app"),
        ("py/core/README.md", ""),
    ],
)
def test_a_change_affects_its_package_and_those_that_use_it(packages, path, folders):
    assert [package.folder for package in packages.affected([path])] == folders.split()
