"""Checks an asset's name and labels, and cleans a Skill's files."""

from collections.abc import Callable

from teamlore.db.asset_filters import check_labels
from teamlore.errors import invalid
from teamlore.skills import check_header, check_paths, check_size
from teamlore.v1.asset_pb2 import KIND_SKILL, Asset, Resource

MAX_NAME_LENGTH = 500


def clean_parts(asset: Asset, redact: Callable[[str], str]) -> None:
    check_labels(asset.labels)
    if len(asset.name) > MAX_NAME_LENGTH or not asset.name.isprintable():
        raise invalid(f"a name must be one line of at most {MAX_NAME_LENGTH} characters")
    if asset.resources:
        if asset.kind != KIND_SKILL:
            raise invalid("only a Skill has resources")
        check_size(len(asset.resources), sum(len(each.data) for each in asset.resources))
        check_paths([each.path for each in asset.resources])
        asset.resources.sort(key=lambda resource: resource.path)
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
