"""The manual's commands parse and name what exists, and its links lead somewhere."""

import re
import shlex
from pathlib import Path

import pytest
import yaml

from crowdtool import __version__
from crowdtool.cli import build_parser
from crowdtool.cli.options import read_config
from crowdtool.monitoring.site import read_site

ROOT = Path(__file__).parents[1]
PAGES = [
    *ROOT.glob("*.md"),
    *ROOT.glob("docs/*.md"),
    *ROOT.glob("configs/**/*.md"),
    *ROOT.glob("projects/*/*.md"),
    *ROOT.glob("crowdtool/weights/*.md"),
]


def blocks(page, kind):
    return re.findall(rf"```{kind}\n(.*?)```", page.read_text("utf-8"), re.DOTALL)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(ROOT).as_posix())
def test_a_pages_commands_and_links(page, monkeypatch):
    monkeypatch.chdir(ROOT)
    # Neither an installed plugin's configs nor those that a tutorial has its reader save are here.
    elsewhere = "example/", *re.findall(r"Save this as\s+`(\S+)`", page.read_text("utf-8"))
    for line in "".join(blocks(page, "bash")).replace("\\\n", " ").splitlines():
        words = [w for w in shlex.split(line, comments=True) if not re.match(r"[A-Z_]+=", w)]
        if words[:1] == ["crowdtool"] and page.name != "papers.md":  # test_papers.py expands those
            args = build_parser().parse_args(words[1:])
            if words[1] in ("train", "test", "browse") and not args.config.startswith(elsewhere):
                read_config(args)
        for word in words:
            assert (
                not word.startswith(("tools/", "benchmarks/", "examples/", "projects/"))
                or Path(word).exists()
            )
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        headings = (
            re.findall(r"^#+ (.*)", linked.read_text("utf-8"), re.MULTILINE) if anchor else [""]
        )
        assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings], (
            target
        )


def test_the_readme_links_to_every_page():
    linked = re.findall(r"\]\(docs/([\w-]+\.md)", (ROOT / "README.md").read_text("utf-8"))
    assert set(linked) == {page.name for page in ROOT.glob("docs/*.md")}


def test_the_citation_file_is_of_this_version():
    citation = yaml.safe_load((ROOT / "CITATION.cff").read_text("utf-8"))
    assert citation["version"] == __version__


def test_the_manuals_site_file_reads(tmp_path):
    text = blocks(ROOT / "docs/monitoring.md", "yaml")[0]
    camera = (
        "{width: 64, height: 48, fx: 50, fy: 50, cx: 32, cy: 24, rvec: [2, 0, 0], tvec: [-2, 1, 9]}"
    )
    for name in re.findall(r"calibration: (\S+)", text):
        (tmp_path / name).write_text(camera)
    (tmp_path / "site.yaml").write_text(text)
    assert read_site(tmp_path / "site.yaml").live
