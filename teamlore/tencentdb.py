"""How TencentDB Agent Memory's things are known here, both to its routes and to its export."""

from teamlore.ids import derived_id

CORE = "core"  # the name of the persona that stands for its core memory


def user_label(user_id: str) -> str:
    """A digest, since an application's user id is often an e-mail address."""
    return derived_id("of", user_id)
