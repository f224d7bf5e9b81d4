"""The templates of the pages."""

from collections.abc import Callable

import jinja2


def template(name: str, **filters: Callable[..., object]) -> jinja2.Template:
    """Return a template that escapes users' text, and refuses a value that it was not given."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("metacbr.rendering"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= filters
    return environment.get_template(name)
