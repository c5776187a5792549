"""The report in headless Chromium: wide, narrow and printed."""

import html
import json
import os
import re
import shutil
import subprocess

import pytest

import dperf

PRINTED_WIDTH = 672  # pixels across A4, inside the margins
# The report allows no script, so a page beside it does the looking.
INSPECTOR = """<!DOCTYPE html><pre id="found"></pre>
<iframe src="report.html" width="1280"></iframe><iframe src="report.html" width="360"></iframe>
<iframe src="printed.html" width="%d" scrolling="no"></iframe>
<script>onload = () => { found.textContent = JSON.stringify(Array.from(frames, frame => {
  const page = frame.document, all = query => [...page.querySelectorAll(query)];
  return {
    title: page.title,
    spill: page.documentElement.scrollWidth - page.documentElement.clientWidth,
    sections: all("h2").map(each => each.textContent),
    images: all("img").map(each => each.naturalWidth),
    columns: new Set(all("figure").map(each => each.offsetLeft)).size,
    scripts: all("script").length,
    addresses: all("[src], [href]").map(each => (each.src || each.href).split(":")[0]),
    text: page.body.textContent,
  };
})) };</script>"""


@pytest.fixture(scope="module")
def folder(scores, sites, tmp_path_factory):
    folder = tmp_path_factory.mktemp("browser")
    both = {sites[0]: scores, sites[3]: scores}
    page = dperf.write_report(both, folder / "report.html", by="site", title=sites[0])
    printed = page.read_text(encoding="utf-8").replace("@media print", "@media screen")
    (folder / "printed.html").write_text(printed, encoding="utf-8")
    (folder / "inspector.html").write_text(INSPECTOR % PRINTED_WIDTH)
    return folder


def chromium(folder, page, *flags):
    if not (program := shutil.which("chromium")):
        pytest.skip("chromium is not on PATH")
    quiet = "gpu", "quic", "background-networking", "component-update", "sync"
    words = [program, "--headless", "--no-first-run", *(f"--disable-{each}" for each in quiet)]
    words += [f"--user-data-dir={folder / f'profile-{page}'}", *flags]
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        words.append("--no-sandbox")  # it will not start as root otherwise
    words.append((folder / page).as_uri())
    return subprocess.run(words, check=True, capture_output=True, timeout=120).stdout.decode()


@pytest.fixture(scope="module")
def views(folder):
    dom = chromium(folder, "inspector.html", "--allow-file-access-from-files", "--dump-dom")
    found = json.loads(html.unescape(re.search('(?s)id="found">(.*?)</pre>', dom)[1]))
    return dict(zip(["wide", "narrow", "printed"], found, strict=True))


@pytest.mark.parametrize(("name", "columns"), [("wide", 2), ("narrow", 1), ("printed", 2)])
def test_it_fits_and_every_figure_loads(views, name, columns):
    view = views[name]
    assert view["sections"] == ["The answer", "Figures", "For the auditor"]
    assert (view["spill"], view["columns"]) == (0, columns)
    assert len(view["images"]) == 18
    assert all(view["images"])


def test_it_needs_no_other_file_and_users_text_stays_text(views, sites):
    view = views["wide"]
    assert set(view["addresses"]) == {"data"}
    assert (view["scripts"], view["title"]) == (0, sites[0])
    assert all(site in view["text"] for site in sites)


def test_it_prints_on_several_pages(folder):
    chromium(folder, "report.html", f"--print-to-pdf={folder / 'report.pdf'}")
    assert len(re.findall(rb"/Type /Page\b", (folder / "report.pdf").read_bytes())) >= 3
