import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from teamlore.failures.lines import MOST_ERRORS, error_lines
from teamlore.failures.quotes import Failure
from teamlore.failures.signatures import signature
from tests.failures.error_samples import SAMPLES

QUICK = settings(derandomize=True, max_examples=150, deadline=None)
YAML = "ModuleNotFoundError: No module named 'yaml'"
TLS = "pull base: tls: failed to verify certificate: x509: signed by unknown authority"
CUDA = "CUDA out of memory. Tried to allocate 20.00 MiB (GPU 0; 7.79 GiB total capacity) on cuda_0"
RUBY = "/app/boot.rb:4:in `require': cannot load such file -- sassc (LoadError)"
samples = st.sampled_from(list(SAMPLES.values()))
# Pieces that the rules react to, so that chance puts them together in odd ways.
noise = st.lists(
    st.sampled_from(
        [*"\n\r\t \"'`\\:/{}[]()İ错误", "Error", "error: ", "\x1b[31m", "\\ud800", "E  ", "a.go:1:2"]
    )
    | st.text(max_size=6)
    | samples.map(lambda sample: sample.output),
    max_size=25,
).map("".join)


def signatures(output):
    return [signature(line) for line in error_lines(output)]


def quotes(note, output):
    return any(Failure(line).quoted_in(note) for line in error_lines(output))


@pytest.mark.parametrize("sample", SAMPLES.values(), ids=SAMPLES)
def test_a_signature_holds_across_places_and_times_but_not_across_errors(sample):
    assert signatures(sample.output) == signatures(sample.again) != []
    assert signatures(sample.output) != signatures(sample.other)
    assert [other for other in SAMPLES.values() if quotes(other.note, sample.again)] == [sample]
    assert not quotes(sample.note, sample.other)


@pytest.mark.parametrize(
    "output",
    [
        "exit status 1\nFAILED\nAssertionError\nE   assert 1 == 2\nFAIL\tshop/api [build failed]",
        "Error: Process completed with exit code 1.\nmake: *** [Makefile:12: test] Error 1",
        "error: aborting due to 2 previous errors",
        "collect2: error: ld returned 1 exit status\n错误：执行失败",
        "test_error_page PASSED\n✓ throws Error: no card given\n0 errors, 2 warnings\nINFO cannot be slow",
        "warning: could not find a licence file\nDeprecationWarning: imp is not supported",
        'try:\n    load()\nexcept KeyError as error:\n    raise ValueError("no card given") from error',
        '    Raises:\n        ValueError: If no card is given.\n    """',
        "interface Reply {\n  error: string;\n}\nconst reply = {\n  error: 'no card is given',\n}",
        f"     7\t{YAML}\n     8→{YAML}\ndocs/faq.md:9:{YAML}\n# {YAML}",
        f"--- a/log\n+++ b/log\n@@ -1,2 +1,2 @@\n error: no card is given\n-{YAML}\n+fatal: bad card",
        '{"error": null, "message": "No card is given"}',
    ],
)
def test_generic_lines_source_code_diffs_and_passing_logs_are_not_errors(output):
    assert error_lines(output) == []


@pytest.mark.parametrize(
    ("note", "output", "is_quoted"),
    [
        ("No module named yaml -> pip install pyyaml", YAML, True),
        (f"如果 pytest 报 {YAML}，执行 make deps", YAML, True),
        ("No module named 'toml': make extras.\nNo module named 'yaml': make deps.", YAML, True),
        ("If you see poetry: command not found use pipx", "zsh: command not found: poetry", True),
        ("address already in use :::3000? make stop", "Error: listen: address already in use :::3001", True),
        ("CERTIFICATE_VERIFY_FAILED on the VPN: set the CA", "SSLError: [CERTIFICATE_VERIFY_FAILED] x", True),
        ("On 'quota of seats exceeded' ask IT", '{"error": {"message": "quota of seats exceeded"}}', True),
        ("go get: x509: signed by unknown authority. make certs", f"Error: {TLS}", True),
        ("CUDA out of memory in train.py: halve the batch", f"RuntimeError: {CUDA}", True),
        (
            "helm: another upgrade is in progress. Roll back",
            "Error: UPGRADE FAILED: another upgrade is in progress",
            True,
        ),
        ("NETSDK1045 means an old install", "a.csproj(4,5): error NETSDK1045: The SDK is too old", True),
        ("ERR_PNPM_OUTDATED_LOCKFILE: commit it", 'ERR_PNPM_OUTDATED_LOCKFILE No "frozen-lockfile"', True),
        ("ShardLeaseError goes once you drop .cache", "shop.ShardLeaseError: held by worker-17", True),
        ("externally-managed-environment? Use the venv", "error: externally-managed-environment", True),
        ("cannot load such file -- sassc: bundle install", RUBY, True),
        ("遇到 数据库连接池已耗尽 时，调大 POOL", "ERROR [main] - 数据库连接池已耗尽，等待 300 毫秒", True),
        (
            "failed to load config: permission denied -> chmod 600",
            "Error: failed to load config: permission denied",
            True,
        ),
        (
            "On 'tenant list is out of sync' run resync",
            "Exit code 2\nloading\ntenant list is out of sync",
            True,
        ),
        (
            "no package called 'arrow' in R: restore",
            "Error in library(arrow) : no package called ‘arrow’",
            True,
        ),
        ("host not found in upstream api: start it", 'nginx: [emerg] host not found in upstream "api"', True),
        (
            "security token included is expired: log in",
            "An error occurred (X): security token included is expired",
            True,
        ),
        ("cannot load such file -- puma: bundle install", RUBY, False),
        ("Could not find gem 'puma': bundle install", "Could not find gem 'sassc (~> 2.1)' in gems.", False),
        ("failed to sync billing (bad token): log in", "Error: failed to sync billing (schema drift)", False),
        ("JSONDecodeError: Extra data? Read by line", "json.JSONDecodeError: Expecting value", False),
        ("redis: pool of sockets exhausted. Raise it", "Error: postgres: pool of sockets exhausted", False),
        (YAML, YAML, False),
        ("No module named toml -> pip install toml yaml", YAML, False),
        ("A ModuleNotFoundError means that yaml or another module is missing.", YAML, False),
        ("Always rebase the current branch.", SAMPLES["git branch"].output, False),
        ("TS2304 for `fetch` needs the DOM types", SAMPLES["typescript"].output, False),
        ("HTTPError: 500 from the geocoder: wait", "HTTPError: 403 from the geocoder", False),
        ("Permission denied on the bucket: log in", "bash: ./run.sh: Permission denied", False),
    ],
)
def test_what_counts_as_quoting_an_error(note, output, is_quoted):
    assert error_lines(output) and quotes(note, output) == is_quoted


def test_an_error_is_found_in_the_middle_of_megabytes_and_many_are_cut_to_the_ends():
    log = "INFO served a request with no error\n" * 30_000
    assert error_lines(f"{log}{YAML}\n{log}") == [YAML]
    lines = [f"NameError: name 'x{number}' is not defined" for number in range(2000)]
    assert error_lines("\n".join(lines)) == lines[:10] + lines[-10:]


@QUICK
@given(
    samples,
    st.lists(
        st.sampled_from(
            [
                lambda text: text.replace("\n", "\r\n"),
                lambda text: "\n".join(f"\x1b[1;31m{line}\x1b[0m" for line in text.split("\n")),
                lambda text: json.dumps({"output": text, "metadata": {"exit_code": 1}}),
                lambda text: json.dumps([{"type": "text", "text": text}], indent=2, ensure_ascii=False),
                lambda text: json.dumps(text),
                lambda text: f"Exit code 1\ncollected 12 items\n{text}\n1 failed in 0.3s",
            ]
        ),
        max_size=2,
        unique=True,
    ),
)
def test_colours_line_ends_and_wrapping_change_no_signature(sample, dressings):
    output = sample.output
    for dress in dressings:
        output = dress(output)
    assert signatures(output) == signatures(sample.output)


@QUICK
@given(noise)
def test_any_output_gives_a_few_lines_that_can_stand_for_it(output):
    lines = error_lines(output)
    assert len(lines) <= MOST_ERRORS and "\n".join(lines).encode() is not None
    assert [error_lines(line) for line in lines] == [[line] for line in lines]


@QUICK
@given(samples, noise)
def test_any_text_can_be_searched_for_a_quotation(sample, text):
    for line in error_lines(sample.output):
        assert Failure(line).quoted_in(f"If you see {line}\n\nthen run make deps")
        quote = Failure(line).quoted_in(text)
        assert quote is None or 0 < quote.share <= 1
