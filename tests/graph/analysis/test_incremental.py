import random
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import pytest

from teamlore.services.graph.analysis import Previous, extract, link

# Few names, so that files often hide, replace and circle back to one another's.
NAMES = {"C": ["A", "B", "C"], "f": ["f", "g"], "m": ["run_it", "next_one"], "p": ["a", "b", "c", "sub"]}
PYTHON = [
    "from .{p} import {C}",
    "from pkg.{p} import {f} as {f}",
    "from .{p} import *",
    "from . import {p}",
    "import pkg.{p}",
    "{C} = {C}",
    "class {C}({C}):\n    def {m}(self): return self.{m}().{m}()",
    "class {C}:\n    def {m}(self) -> '{C}':\n        self.x = {f}()\n        self.x.{m}()",
    "class {C}({p}.{C}, {C}):\n    def {m}(self): super().{m}()",
    "class {C}:\n    def __init__(self, x): self.x = x\n    def {m}(self): {C}(self), self.x.{m}()",
    "def {f}(): return {C}({f}())",
    "def {f}(x: list[{C}]): return x[0].{m}() or {f}()",
    "def {f}(x): x.{m}(), pkg.{p}.{f}().{m}()",
    "def {f}():\n    class {C}({C}):\n        def {m}(self): {f}().{m}()\n    return {C}()",
    "def {f}():\n    def {f}(): return {C}()\n    return {f}()",
]
PYTEST = [
    "from pkg.a import {C}, {f}",
    "from pkg.conftest import *",
    "class {C}:\n    def {m}(self): return {C}()",
    "@fixture\ndef {f}(): return {C}()",
    "@fixture\ndef {f}({f}): yield {f}.{m}()",
    "@fixture(name='{f}')\ndef other({f}): return {f}",
    "def test_it({f}): {f}.{m}()",
    "class {C}({C}):\n    @fixture\n    def {f}(self, {f}): return {f}\n    def test(self, {f}): {f}.{m}()",
]
TYPESCRIPT = [
    "import {{ {C}, {f} }} from './{p}';",
    "import {C} from '@/{p}';",
    "export * from './{p}';",
    "export {{ {C} as {C} }} from '../{p}';",
    "export default {C};",
    "export type {C} = {C} | {C}[];",
    "export class {C} extends {C} {{ {m}() {{ return this.{m}().{m}() }} }}",
    "export interface {C} {{ {m}(visit: (x: {C}) => void): {C} }}",
    "export const {f} = () => new {C}();",
    "export function {f}() {{ const {f} = () => new {C}(); return {f}().{m}() }}",
    "export function {f}(x: {C}, y) {{ y.{m}(); return x.{m}(z => z.{m}()) ?? {f}().{m}() }}",
]
GO = [
    'import "x.io/m/{p}"',
    'import . "x.io/m/{p}"',
    'import {p} "x.io/m/a/{p}"',
    "package {p}",
    "type {C} struct {{ {C}; x *{p}.{C} }}",
    "type {C} interface {{ {m}() {C} }}",
    "type {C} interface {{ {C}; {C}() }}",
    "type {C} = {p}.{C}",
    "func (r *{C}) {m}() {C} {{ return r.x.{m}().{m}() }}",
    "func (r {C}) {C}() {{ {p}.{C}().{m}() }}",
    "func {f}(x []{C}) ({C}, error) {{ y, _ := {f}(); y.{m}(); x[0].{m}() }}",
]
JAVA = [
    "package {p};",
    "import {p}.{C};",
    "import {p}.*;",
    "import static {p}.{C}.*;",
    "import static {p}.{C}.{f};",
    "class {C} extends {C} {{ {C} {m}({C} x) {{ return {m}(x.{m}(this)).{m}({f}()); }} }}",
    "class {C} implements {C}.{C} {{ static {C} {f}() {{ return new {C}(); }} class {C} extends {C} {{}} }}",
    "interface {C} {{ {C} {m}({C} x); }}",
    "class {C} {{ {C} x; void {m}() {{ x.{m}(y -> y.{m}()); {f}().{m}(x); }} }}",
]
RUST = [
    "mod a; mod b; mod c; mod sub;",
    "pub use crate::{p}::{{{C}, {f}}};",
    "pub use super::*;",
    "pub use {p}::*;",
    "use pkg::{p}::{C}::*;",
    "pub mod {p} {{ pub use super::*; pub fn {f}() -> {C} {{ {f}!() }} }}",
    "pub type {C} = Box<{C}>;",
    "pub struct {C} {{ x: {C} }}",
    "pub enum {C} {{ {C}({C}) }}",
    "pub trait {C}: {C} {{ fn {m}(&self) -> Self; }}",
    "impl {C} {{ fn {m}(&self) -> {C} {{ self.x.{m}().{m}() }} }}",
    "impl {C} for crate::{C} {{ fn deref(&self) -> {C} {{ Self::{m}() }} }}",
    "macro_rules! {f} {{ () => {{ $crate::{f}() }} }}",
    "pub fn {f}(x: {C}) -> {C} {{ assert!(x.{m}(), {f}().{m}(), {C}({p}::{f}!().{m}())) }}",
]
CPP = [
    '#include "{p}.h"',
    "#ifdef X\n#include <sub/{p}.h>\n#endif",
    "using namespace {p};",
    "namespace {p} {{ using namespace {p}; using {p}::{C}; {C}* {f}(); }}",
    "namespace {p} {{ struct {C} : {C} {{ virtual {C}* {m}(); }}; }}",
    "struct {C} : {p}::{C} {{ {C}* {m}() {{ return {m}()->{m}(); }} }};",
    "struct {C}; typedef {C} {C};",
    "struct {C} {{ virtual {C}* {m}(); }};",
    "{C}* {C}::{m}() {{ {f}()->{m}(); {m}(); }}",
    "{C}* {f}();",
    "static {C}* {f}() {{ return new {C}; }}",
    "{C}* {f}() {{ {p}::{f}()->{m}(); {f}(1); }}",
    "#define {f}(x) {f}(x)",
]
STEMS = ["pkg/a", "pkg/b", "pkg/c", "pkg/sub/a", "a"]
LANGUAGES = {
    "python": (PYTHON, [f"{stem}.py" for stem in (*STEMS, "pkg/__init__", "pkg/sub/__init__", "__init__")]),
    "pytest": (
        PYTEST,
        [f"{stem}.py" for stem in ("conftest", "pkg/conftest", "pkg/a", "pkg/test_a", "test_b")],
    ),
    "typescript": (TYPESCRIPT, [*(f"{stem}.ts" for stem in (*STEMS, "pkg/sub/index")), "pkg/a.tsx"]),
    "go": (GO, ["a/a.go", "a/b.go", "a/a_test.go", "a/sub/x.go", "b/x.go", "b/y.go"]),
    "java": (JAVA, ["a/A.java", "a/B.java", "a/C.java", "test/a/C.java", "b/A.java", "b/B.java"]),
    "rust": (RUST, [f"{stem}.rs" for stem in (*STEMS, "pkg/lib", "pkg/sub/mod")]),
    "cpp": (CPP, [*(f"{stem}.h" for stem in STEMS), "pkg/a.cc", "pkg/sub/b.cc", "b.c"]),
}


class Choices(dict):
    def __init__(self, chance):
        self.chance = chance

    def __missing__(self, key):
        return self.chance.choice(NAMES[key])


def change(chance, files, manifests, templates, paths):
    path = chance.choice(paths)
    lines = files.setdefault(path, [])
    roll = chance.random()
    if roll < 0.05:
        del files[path]
    elif roll < 0.1:
        files[chance.choice(paths)] = files.pop(path)
    elif roll < 0.13:
        folder = chance.choice(["pkg", "pkg/sub"])
        manifests["tsconfig.json"] = f'{{"compilerOptions": {{"paths": {{"@/*": ["{folder}/*"]}}}}}}'
        manifests["go.mod"] = f"module x.io/{chance.choice('mmn')}"
        manifests["Cargo.toml"] = f'package.name = "pkg"\nlib.path = "{folder}/lib.rs"'
    elif roll < 0.3 and lines:
        lines.pop(chance.randrange(len(lines)))
    else:
        lines.insert(chance.randint(0, len(lines)), chance.choice(templates).format_map(Choices(chance)))


@pytest.mark.parametrize("language", LANGUAGES)
@pytest.mark.parametrize("seed", range(5))
def test_a_sync_gives_what_a_rebuild_gives(language, seed):
    chance, files, manifests, previous = random.Random(seed), {}, {"go.mod": "module x.io/m"}, None
    for _ in range(60):
        for _ in range(chance.randint(1, 3)):
            change(chance, files, manifests, *LANGUAGES[language])
        facts = {
            path: extract(path, "\n".join(files[path]))[1]
            for path in chance.sample(sorted(files), len(files))
        }
        links = link(facts, manifests, previous)
        assert links == link(dict(sorted(facts.items())), manifests)
        previous = Previous(facts, dict(manifests), links)
    assert any(each.edges for each in links.values())


def test_only_what_a_change_reaches_is_resolved_again():
    def facts_of(library):
        files = {
            "lib.py": library,
            "one.py": "from lib import f\nf().x()",
            "two.py": "from lib import g\ng().x()",
        }
        return {path: extract(path, text)[1] for path, text in files.items()}

    before = facts_of("def f(): ...\ndef g(): ...")
    links = link(before, {})
    after = link(
        facts_of("class New: ...\ndef f(): return New()\ndef g(): print(1)"), {}, Previous(before, {}, links)
    )
    assert {path for path in links if after[path] is links[path]} == {"two.py"}


@pytest.mark.parametrize("language", LANGUAGES)
def test_a_process_that_has_read_no_file_links_alike(language):
    """It reads the built-in types with only a part of the language's query."""
    chance, files, manifests = random.Random(0), {}, {"go.mod": "module x.io/m"}
    for _ in range(300):
        change(chance, files, manifests, *LANGUAGES[language])
    facts = {path: extract(path, "\n".join(lines))[1] for path, lines in files.items()}
    with ProcessPoolExecutor(1, get_context("spawn")) as fresh:
        assert fresh.submit(link, facts, manifests).result() == link(facts, manifests)
