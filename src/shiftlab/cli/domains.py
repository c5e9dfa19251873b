"""From a dataset's settings to its domains."""

from shiftlab.cli.instantiate import factory
from shiftlab.cli.settings import Settings
from shiftlab.console import notice
from shiftlab.data.decoding import without_unreadable
from shiftlab.data.domain import Domain


def read_domain(data: Settings, name: str) -> Domain:
    known = data["domains"][name]
    domain = factory("data.reader", data["reader"])().read(
        name, [name, *known.get("spellings", ())]
    )
    found, published = len(domain.images), known.get("images")
    if published not in (None, found):
        notice(f"{name} has {found:,} images here; the published dataset has {published:,}.")
    return without_unreadable(domain) if data["skip_unreadable"] else domain
