"""Checks an asset's name and labels, and cleans a Skill's files."""

from collections.abc import Callable, Sequence
from pathlib import PurePosixPath

from teamlore.db.asset_filters import check_labels
from teamlore.errors import TeamloreError, invalid
from teamlore.names import fold
from teamlore.skills import check_header
from teamlore.v1.asset_pb2 import KIND_SKILL, Asset, Resource

MAX_NAME_LENGTH = 500
MAX_PATH_LENGTH = 255
MAX_RESOURCES = 100
MAX_RESOURCE_BYTES = 2_000_000
_NOT_IN_A_PATH = frozenset('\\:*?"<>|')


def clean_parts(asset: Asset, redact: Callable[[str], str]) -> None:
    check_labels(asset.labels)
    if len(asset.name) > MAX_NAME_LENGTH or not asset.name.isprintable():
        raise invalid(f"a name must be one line of at most {MAX_NAME_LENGTH} characters")
    if asset.resources:
        _check_resources(asset)
    # Things are found by these, so a changed one would be as good as lost.
    keys = [asset.name, *asset.labels.values(), *(each.path for each in asset.resources)]
    if any(key and redact(key) != key for key in keys):
        raise invalid("a name, label or path looks like a secret; choose another")
    for resource in asset.resources:
        resource.data = _redacted(resource, redact)
        resource.size = len(resource.data)
    if asset.kind == KIND_SKILL and asset.name:
        asset.text = redact(asset.text)
        check_header(asset.text, asset.name)


def _check_resources(asset: Asset) -> None:
    if asset.kind != KIND_SKILL:
        raise invalid("only a Skill has resources")
    if (
        len(asset.resources) > MAX_RESOURCES
        or sum(len(each.data) for each in asset.resources) > MAX_RESOURCE_BYTES
    ):
        raise TeamloreError(
            "TOO_LARGE", f"a Skill may have {MAX_RESOURCES} resources, of {MAX_RESOURCE_BYTES:,} bytes in all"
        )
    _check_paths([each.path for each in asset.resources])
    asset.resources.sort(key=lambda resource: resource.path)


def _check_paths(paths: Sequence[str]) -> None:
    """Each must stay inside the Skill's folder, and be a file of its own on any system."""
    for path in paths:
        is_plain = len(path) <= MAX_PATH_LENGTH and path.isprintable() and _NOT_IN_A_PATH.isdisjoint(path)
        steps = fold(path).split("/")
        if not is_plain or any(not step or step.endswith((".", " ")) or step == ".git" for step in steps):
            raise invalid(
                f"a resource's path must be like scripts/check.sh: inside the Skill's folder, at most "
                f"{MAX_PATH_LENGTH} characters, and without any of {' '.join(sorted(_NOT_IN_A_PATH))}"
            )
    files = {PurePosixPath(fold(path)) for path in [*paths, "SKILL.md"]}
    if len(files) <= len(paths) or any(folder in files for file in files for folder in file.parents):
        raise invalid("a resource's path, whatever its letter case, is that of another, a folder or SKILL.md")


def _redacted(resource: Resource, redact: Callable[[str], str]) -> bytes:
    try:
        return redact(resource.data.decode()).encode()
    except UnicodeDecodeError:
        legible = resource.data.replace(b"\0", b"").decode("latin-1")
    if redact(legible) != legible:
        raise invalid(
            f"{resource.path} is not UTF-8 text and seems to hold a secret, which cannot be removed"
        )
    return resource.data
