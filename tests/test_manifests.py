"""Which libraries and versions manifests give."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from teamlore.code_files import is_manifest
from teamlore.services.graph.libraries.library import Library, admits, technology_version
from teamlore.services.graph.libraries.manifests import read_manifests

POM = """<?xml version="1.0" encoding="UTF-8"?><project xmlns="http://maven.apache.org/POM/4.0.0">{}</project>"""
DEPENDENCY = "<dependency><groupId>org.acme</groupId><artifactId>{}</artifactId>{}</dependency>"
# Each project's files, and the version of each library. A star marks one that is only in a lock.
PROJECTS = {
    "uv": (
        {
            "pyproject.toml": """[project]
                requires-python = ">=3.11"
                dependencies = ["Django[argon2]>=4.2 ; os_name == 'posix'", "stale>=2", "typing_extensions"]
                [dependency-groups]
                dev = ["pytest==8.*", {include-group = "lint"}]""",
            "uv.lock": """package = [{name = "django", version = "4.2.11"}, {name = "stale", version = "1.0"},
                {name = "shop", version = "0.1", source = {editable = "."}},
                {name = "asgiref", version = "3.8.1"}]""",
            ".python-version": "3.12.4\n",
        },
        {
            "python": "3.12.4",
            "django": "4.2.11",
            "stale": "",
            "typing-extensions": "",
            "pytest": "",
            "*asgiref": "3.8.1",
            "*stale": "1.0",
        },
    ),
    "poetry": (
        {
            "pyproject.toml": """[tool.poetry.dependencies]
                python = "^3.10"
                flask = {version = "^3.0"}
                [tool.poetry.group.test.dependencies]
                pytest = '8.1'""",
            "poetry.lock": '[[package]]\nname = "Flask"\nversion = "3.1.0"',
        },
        {"python": "", "flask": "3.1.0", "pytest": "8.1"},
    ),
    "pip": (
        {
            "setup.cfg": "[options]\ninstall_requires =\n  celery>=5\n"
            "[options.extras_require]\nfast = uvloop",
            "requirements/base.txt": "-r a.txt\n-e .\n./lib\ngit+https://example.com/a\n\n"
            "celery==5.3.6 \\\n  --hash=sha256:ab  # why",
        },
        {"celery": "5.3.6", "uvloop": ""},
    ),
    "npm": (
        {
            "web/package.json": json.dumps(
                {
                    "dependencies": {
                        "react": "^18.2.0",
                        "@acme/ui": "1.0.0",
                        "vue": "3",
                        "own": "workspace:*",
                    },
                    "engines": {"node": ">=18"},
                }
            ),
            "package-lock.json": json.dumps(
                {
                    "packages": {
                        "": {"version": "1.0.0"},
                        "node_modules/react": {"version": "17.0.2"},
                        "web/node_modules/react": {"version": "18.3.1"},
                    }
                }
            ),
            ".nvmrc": "20\n",
        },
        {"react": "18.3.1", "@acme/ui": "1.0.0", "vue": "", "own": "", "node": "", "*react": "17.0.2"},
    ),
    "yarn and pnpm": (
        {
            "a/yarn.lock": '"@acme/ui@^1.0.0", "@acme/ui@^1.1.0":\n  version "1.2.0"\n\n'
            '"ms@npm:^2":\n  version: 2.1.3\n',
            "b/pnpm-lock.yaml": "packages:\n  '@acme/db@3.0.0':\n    a: b\n  /vite@5.1.0(less@4.0.0):\n",
        },
        {"*@acme/ui": "1.2.0", "*ms": "2.1.3", "*@acme/db": "3.0.0", "*vite": "5.1.0"},
    ),
    "go": (
        {
            "go.mod": """module example.com/shop
                go 1.21
                toolchain go1.22.3
                require example.com/forked v1.0.0
                require (
                    example.com/web/v2 v2.4.0
                    example.com/text v0.14.0 // indirect
                )
                replace example.com/forked => ../forked"""
        },
        {
            "go": "1.22.3",
            "example.com/forked": "",
            "example.com/web/v2": "v2.4.0",
            "*example.com/text": "v0.14.0",
        },
    ),
    "cargo": (
        {
            "app/Cargo.toml": """package = {rust-version = "1.70"}
                [dependencies]
                rand = "0.8.1"
                log = "0.4.20"
                json = {package = "serde_json", version = "=1.0.100"}
                [target.'cfg(unix)'.dependencies]
                libc.workspace = true""",
            "Cargo.lock": """package = [{name = "rand", version = "0.8.5", source = "r"},
                {name = "app", version = "1.0.0"},
                {name = "rand", version = "0.9.0", source = "r"},
                {name = "libc", version = "0.2.150", source = "r"}]""",
            "rust-toolchain.toml": 'toolchain = {channel = "1.79.0"}',
        },
        {
            "rust": "1.79.0",
            "rand": "0.8.5",
            "log": "",
            "serde_json": "1.0.100",
            "libc": "0.2.150",
            "*rand": "0.9.0",
        },
    ),
    "maven": (
        {
            "pom.xml": POM.format(
                "<properties><java.version>1.8</java.version><db>2.1</db>"
                "<loop>${loop}${loop}</loop></properties>"
                "<dependencyManagement>"
                + DEPENDENCY.format("db", "<version>${db}</version>")
                + "</dependencyManagement>"
            ),
            "app/pom.xml": POM.format(
                DEPENDENCY.format("db", "") + DEPENDENCY.format("ui", "<version>[1,2)</version>")
            ),
        },
        {"java": "8", "org.acme:db": "2.1", "org.acme:ui": ""},
    ),
    "gradle": (
        {
            "build.gradle.kts": """val dbVersion = "2.1"
                java { toolchain { languageVersion = JavaLanguageVersion.of(21) } }
                implementation("org.acme:db:$dbVersion") // implementation("org.acme:old:1.0")
                /* api("org.acme:older:1.0") */ testImplementation 'org.acme:ui:1.+'
                runtimeOnly group: 'org.acme', name: 'log', version: '3.0'""",
            "gradle/libs.versions.toml": """versions = {web = "6.1.0"}
                libraries = {web = {module = "org.acme:web", version.ref = "web"}, io = "org.acme:io:1.5"}""",
        },
        {
            "java": "21",
            "org.acme:db": "2.1",
            "org.acme:ui": "",
            "org.acme:log": "3.0",
            "org.acme:web": "6.1.0",
            "org.acme:io": "1.5",
        },
    ),
    "c++": (
        {
            "vcpkg.json": json.dumps(
                {
                    "dependencies": ["fmt", {"name": "zlib", "version>=": "1.2"}],
                    "overrides": [{"name": "fmt", "version": "10.1.1#2"}],
                }
            ),
            "conanfile.txt": "[requires]\nboost/1.83.0@acme/stable\npoco/[>1.0 <2]\n"
            "[options]\nboost/*:shared=True",
        },
        {"fmt": "10.1.1", "zlib": "", "boost": "1.83.0", "poco": ""},
    ),
}
FILES = [each for files, _ in PROJECTS.values() for each in files.items()]


@pytest.mark.parametrize(("files", "versions"), PROJECTS.values(), ids=PROJECTS)
def test_a_version_is_given_only_by_a_lock_or_a_pin(files, versions):
    found, problems = read_manifests(files)
    assert all(map(is_manifest, files)) and not problems
    assert {("*" * (not each.direct) + each.name, each.version) for _, each in found} == set(versions.items())


@pytest.mark.parametrize(
    ("wanted", "inside", "outside"),
    [
        ("^1.2.3", "1.9.0", "2.0.0"),
        ("^0.2.3", "0.2.9", "0.3.0"),
        ("~1.2.3", "1.2.9", "1.3.0"),
        ("1.x", "1.5.0", "2.0.0"),
        (">= 1.2 <2", "1.2.0", "1.1.9"),
        ("^16 || ^18", "18.1.0", "17.0.0"),
        ("1.0.0 - 1.5.0", "1.5.0", "1.6.0"),
        ("^2.0.0-beta.1", "2.0.0-beta.3", "1.0.0"),
    ],
)
def test_ranges_mean_what_they_do_to_npm(wanted, inside, outside):
    library = Library("npm", "a", wanted)
    assert admits(library, inside) and not admits(library, outside)


def test_scopes_get_only_versions_that_they_read_as_meant():
    given = [
        "v1.9.1",
        "33.0.0-jre",
        "6.4.4.Final",
        "1.0.0-1",
        "v0.0.0-20240101000000-abc",
        "1.0-SNAPSHOT",
        "9" * 200 + "x",
    ]
    assert [technology_version(Library("maven", "a", "", each)) for each in given] == [
        "1.9.1",
        "33.0.0",
        "6.4.4",
        "",
        "",
        "",
        "",
    ]
    assert technology_version(Library("pypi", "redis", "", "5.0.1")) == ""


def test_a_broken_manifest_is_named_and_hides_no_other():
    broken = {
        "a/package.json": '{"dependencies": {',
        "b/package.json": '{"dependencies": {"a": 1}}',
        "c/package.json": "[" * 100_000,
        "d/package.json": '{"dependencies": {"a\\u0000": "1"}}',
        "pom.xml": '<!DOCTYPE a [<!ENTITY b "c">]><project>&b;</project>',
        "pyproject.toml": "[project",
        "setup.cfg": "no section",
        "Cargo.toml": "a." * 400_000 + "a = 1",
        "requirements.txt": "not a requirement\nflask==3.0.0",
    }
    found, problems = read_manifests(broken)
    assert problems.keys() == broken.keys() and "line 1" in problems["a/package.json"]
    assert [(each.name, each.version) for _, each in found] == [("flask", "3.0.0")]


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.sampled_from(FILES), st.integers(0, 400), st.integers(0, 20), st.text('"[]{}=:1a$ \n', max_size=4))
def test_no_edit_of_a_manifest_raises(file, place, cut, added):
    path, text = file
    found, _ = read_manifests({path: text[:place] + added + text[place + cut :]})
    assert all(isinstance(technology_version(each), str) for _, each in found)


@pytest.mark.parametrize(
    ("path", "version"),
    [("requirements/tests-min.txt", ""), ("requirements-docs.txt", ""), ("requirements.txt", "3.1.0")],
)
def test_a_pin_for_one_job_does_not_settle_the_projects_range(path, version):
    project = '[project]\ndependencies = ["Werkzeug>=3.1"]'
    found, _ = read_manifests({"pyproject.toml": project, path: "werkzeug==3.1.0"})
    assert {path: each.version for path, each in found} == {"pyproject.toml": version, path: "3.1.0"}
