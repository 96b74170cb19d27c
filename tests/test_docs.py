"""Run every snippet of the manual, and every example in a docstring."""

import doctest
import importlib
import pkgutil
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from markdown_it import MarkdownIt
from PIL import Image

import skstp
from tests.extras import needs_extra
from tests.labelled_clips import write_labelled_clips
from tests.review.reviews import content_of, kept, save

ROOT = Path(__file__).parents[1]
PAGES_WITH_COMMANDS = {"cli.md", "guide.md"}  # commands on other pages install things, or need a real dataset


def as_script(page):
    """Return a page's snippets as one program, each on the lines that it has in the page."""
    text = page.read_text("utf-8")
    script = [""] * len(text.splitlines())
    for block in MarkdownIt().parse(text):
        lines = block.content.splitlines()
        if block.info == "sh" and page.name in PAGES_WITH_COMMANDS:
            lines = [f"import skstp.cli; assert skstp.cli.main({shlex.split(line)[1:]}) == 0" for line in lines]
        elif block.info != "python":
            continue
        script[block.map[0] + 1 : block.map[0] + 1 + len(lines)] = lines
    return "\n".join(script).rstrip()


def run_python(*arguments, folder):
    result = subprocess.run([sys.executable, *arguments], cwd=folder, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stderr


def save_reviews(folder):
    """Stand in for the reader of the guide, who keeps a tube and draws a box on the page of each video."""
    (folder / "reviews").mkdir()
    for video in (folder / "videos").iterdir():
        entries = kept(0, (0, 0, 11), name="person"), kept(100, name="person", boxes={5: (40, 30, 70, 60)})
        save(folder / "reviews" / f"{video.stem}-review.json", content_of(skstp.propose(video), *entries))


@pytest.fixture(scope="module")
def clips(tmp_path_factory):
    write_labelled_clips(folder := tmp_path_factory.mktemp("clips"))
    return folder


@pytest.mark.parametrize(
    "page",
    [
        pytest.param(page, marks=[needs_extra] * (page.name == "accurate.md"), id=page.name)
        for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
        if as_script(page)
    ],
)
def test_the_snippets_of_a_page_run(page, clips, tmp_path):
    shutil.copytree(clips, tmp_path, dirs_exist_ok=True)
    if page.name == "guide.md":
        save_reviews(tmp_path)
    run_python("-c", f"exec(compile({as_script(page)!r}, {str(page)!r}, 'exec'))", folder=tmp_path)


def modules_with_examples():
    for module in pkgutil.walk_packages(skstp.__path__, "skstp."):
        if ">>>" in Path(module.module_finder.find_spec(module.name).origin).read_text("utf-8"):
            yield module.name


@pytest.mark.parametrize("name", list(modules_with_examples()))
def test_the_examples_in_docstrings_hold(name, clips, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(clips, tmp_path, dirs_exist_ok=True))
    failed, attempted = doctest.testmod(importlib.import_module(name), verbose=False, optionflags=doctest.ELLIPSIS)
    assert (failed, attempted > 0) == (0, True)


def test_the_picture_of_the_readme_can_be_made_again(tmp_path):
    run_python(ROOT / "docs" / "make_picture.py", "new.png", folder=tmp_path)
    with Image.open(tmp_path / "new.png") as new, Image.open(ROOT / "docs" / "images" / "demo.png") as committed:
        assert new.size == committed.size
