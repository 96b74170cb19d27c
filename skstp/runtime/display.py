"""How a record shows itself in a notebook without importing the code that draws it."""

from pkgutil import resolve_name

HTML_RENDERERS: dict[str, str] = {}
"""For a record's class name, a function as ``"module:name"``. The top-level package fills this in."""


def render_html(kind: str, record: object) -> str:
    """Return a record as HTML. Its renderer is imported on first use, so only a notebook pays for that."""
    return str(resolve_name(HTML_RENDERERS[kind])(record))
