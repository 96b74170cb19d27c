"""Fill in the HTML templates. Pictures are embedded, so that a page is one file."""

import base64
import os
from functools import cache
from importlib import resources
from typing import Any

import cv2
import jinja2
import numpy as np

from skstp.io.atomic import atomic_path


def data_url(content: bytes, media_type: str) -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"


def image_url(image: np.ndarray) -> str:
    """Return an RGB image as a JPEG inside a URL."""
    _, encoded = cv2.imencode(".jpg", cv2.cvtColor(image, cv2.COLOR_RGB2BGR), [cv2.IMWRITE_JPEG_QUALITY, 82])
    return data_url(encoded.tobytes(), "image/jpeg")


@cache
def _environment() -> jinja2.Environment:
    return jinja2.Environment(
        loader=jinja2.PackageLoader("skstp.plot"), autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True
    )


def render(template: str, **values: Any) -> str:
    return _environment().get_template(template).render(values)


def import_map(folder: str) -> dict[str, dict[str, str]]:
    """Return the JavaScript modules of a folder of the templates, each inside a URL, for a page to import.

    A module inside a URL has no folder to import from, so its relative imports are turned into names of this map.
    """
    files = sorted(resources.files("skstp.plot").joinpath("templates", folder).iterdir(), key=lambda file: file.name)
    imports = {}
    for file in (file for file in files if file.name.endswith(".js")):
        name, source = f"{folder}/{file.name}", file.read_text("utf-8").replace(' "./', f' "{folder}/')
        imports[name] = data_url(f"{source}//# sourceURL={name}".encode(), "text/javascript")
    return {"imports": imports}


def write_page(template: str, path: str | os.PathLike[str], overwrite: bool, **values: Any) -> None:
    """Write a page as it is filled in, so that what it embeds need not be in memory."""
    with (
        atomic_path(path, overwrite=overwrite) as partial,
        partial.open("w", encoding="utf-8", errors="replace") as file,  # file names need not be Unicode
    ):
        file.writelines(_environment().get_template(template).generate(values))
