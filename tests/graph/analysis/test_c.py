import pytest

from tests.graph.analysis.linked import Linked

LIST = """
#ifndef LIST_H
#define LIST_H
#ifdef __cplusplus
extern "C" {
#endif
#define LIMIT 8
#define PUSH(list, n) \\
  do { list_add((list), n); } while (0)
typedef struct list list_t;
typedef struct { int size; void (*done)(int code); } options;
typedef int (*visitor)(list_t *item);
enum colour { RED, GREEN };
extern int total;
/** Adds one. */
LIB_API int list_add(list_t *list, int n) LIB_NONNULL(1);
LIB_DECLARE(list_t *) list_new(void);
#ifdef __cplusplus
}
#endif
#endif
"""
LIBRARY = {
    "include/lib/list.h": LIST,
    "include/lib/all.h": '#include "list.h"\n',
    "src/list.c": """
        #include <lib/list.h>
        struct list { struct list *next; options *how; };
        int total = LIMIT;
        static int grow(int n) { return n + RED; }
        int list_add(list_t *list, int n) { list->next->how[0].done(total); return grow(n); }
        list_t *list_new(void) { return 0; }
    """,
    "app/main.c": """
        #include "lib/all.h"
        static int grow(list_t *item) { return total; }
        static visitor table[] = { grow };
        int main(void) { int (*again)(list_t *) = &grow; PUSH(list_new(), 1); again(0); }
    """,
}


def test_symbols():
    linked = Linked(LIBRARY)
    assert linked.kinds("include/lib/list.h") == {
        **dict.fromkeys(["LIMIT", "options.size", "options.done", "RED", "GREEN", "total"], "variable"),
        **dict.fromkeys(["PUSH", "list_add", "list_new"], "function"),
        **dict.fromkeys(["list_t", "visitor"], "type"),
        **dict.fromkeys(["options", "colour"], "class"),
    }
    header = linked.outlines["include/lib/list.h"]
    (add,) = [each for each in header.symbols if each.name == "list_add"]
    assert (add.doc, add.is_prototype, header.has_errors) == ("Adds one.", True, False)
    assert "int list_add(list_t *list, int n)" in add.signature


def test_calls_reach_definitions_through_includes_and_macros():
    linked = Linked(LIBRARY)
    assert linked.imports == {
        "include/lib/all.h -> include/lib/list.h",
        "src/list.c -> include/lib/list.h",
        "app/main.c -> include/lib/all.h",
    }
    assert linked.calls == {
        "main -> PUSH",
        "main -> src/list.c:list_new",
        "PUSH -> src/list.c:list_add",
        "src/list.c:list_add -> src/list.c:grow",
        "src/list.c:list_add -> options.done",
    }


def test_references():
    references = Linked(LIBRARY).references
    assert {
        each for each in references if each.startswith(("main", "table", "app/", "src/list.c:list_add"))
    } == {
        "main -> app/main.c:grow",
        "main -> list_t",
        "table -> app/main.c:grow",
        "table -> visitor",
        "app/main.c:grow -> list_t",
        "app/main.c:grow -> src/list.c:total",
        "src/list.c:list_add -> include/lib/list.h:list_add",
        "src/list.c:list_add -> list_t",
        "src/list.c:list_add -> list.next",
        "src/list.c:list_add -> list.how",
        "src/list.c:list_add -> src/list.c:total",
    }
    assert {"src/list.c:grow -> RED", "src/list.c:total -> LIMIT", "list_t -> list"} <= references


def test_programs_with_the_same_names_stay_apart():
    files = {"other/shim.c": "static void hidden_one(void) {}\nint read(void) { return 0; }"}
    for program in ("a", "b"):
        files[f"{program}/util.h"] = "void setup(void);"
        files[f"{program}/util.c"] = '#include "util.h"\nvoid setup(void) {}'
        files[f"{program}/main.c"] = '#include "util.h"\nint main() { setup(); hidden_one(); read(); }'
    assert Linked(files).calls == {"a/main.c:main -> a/util.c:setup", "b/main.c:main -> b/util.c:setup"}


def test_one_definition_for_each_platform_is_not_certain():
    linked = Linked(
        {
            "os.h": "void nap(void);",
            "unix/os.c": '#include "../os.h"\nvoid nap(void) {}',
            "win/os.c": '#include "os.h"\nvoid nap(void) {}',
            "tests/fake.c": '#include "os.h"\nvoid nap(void) {}',
            "main.c": '#include "os.h"\nint main() { nap(); }',
        }
    )
    assert linked.called_by("main") == {"unix/os.c:nap (likely)", "win/os.c:nap (likely)"}


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
@pytest.mark.parametrize("path", ["a.c", "a.cc"])
def test_conditionals(path, ending):
    source = """
        void one(void) {}
        void two(void) {}
        #ifdef FAST
        void twin(void) { one(); }
        #else
        void twin(void) { two(); }
        #endif
        #if 0
        void dead(void) { it's not code
        #endif
        #ifdef WIDE
        int split(long n) {
        #else
        int split(int n) {
        #endif
          if (n) one();
        #if MORE
          else if (n > 1) two();
        #endif
          else twin();
        }
    """
    linked = Linked({path: source.replace("\n", ending)})
    assert set(linked.kinds(path)) == {"one", "two", "twin", "split"}
    assert linked.calls == {"twin -> one", "twin -> two", "split -> one", "split -> two", "split -> twin"}


def test_a_function_that_only_some_builds_include_is_not_certain():
    main = '#ifdef _WIN32\n#include "getopt.h"\n#endif\nint main() { getopt(); }'
    linked = Linked({"getopt.h": "int getopt(void) { return 0; }", "main.c": main})
    assert linked.calls == {"main -> getopt (likely)"}


def test_includes_that_are_the_systems_or_ambiguous_lead_nowhere():
    files = dict.fromkeys(["compat/time.h", "a/config.h", "b/config.h"], "")
    assert not Linked({**files, "main.c": '#include <time.h>\n#include "config.h"\n'}).imports
