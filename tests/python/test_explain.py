"""`explain`: its figures, its three forms, and its page in a browser."""

from __future__ import annotations

import json
import os
import re
import shutil
import subprocess
from pathlib import Path
from typing import Any

import numpy as np
import pytest
from workloads import WORKLOADS

import warpwright as lp

MARKUP = '</pre></title><script>document.title = "ran"</script><img src="x.png">'


def figures(name: str, sizes: dict[str, Any], device: str = "cpu") -> dict[str, Any]:
    return lp.explain(WORKLOADS[name].build(lp), device, sizes).to_dict()


def problems(report: dict[str, Any]) -> list[tuple[str, str, str]]:
    return [(f["direction"], f["access"].split("[")[0], f["problem"]) for f in report["findings"]]


@pytest.fixture(scope="module")
def measured() -> lp.Explanation:
    """A run of a kernel whose step, statement id and code all hold markup."""
    knl = lp.add_dtypes(lp.make_kernel("{[i]: 0<=i<n}", "y[i] = 2*x[i] + 1"), {"x": np.float32})
    knl = lp.replace_instruction_ids(knl, {"insn": [MARKUP + "\x1b[2J"]})
    knl = lp.split_iname(knl, "i", 64, outer_tag="g.0", inner_tag="l.0")
    return lp.explain(knl, "cpu", {"n": 100_000}, run=True)


def test_the_figures_of_a_tiled_product() -> None:
    report = figures("matmul", {"m": 64, "n": 96, "depth": 32})
    assert report["float_operations"] == {"value": 2 * 64 * 96 * 32, "caveat": None}
    assert report["global_bytes"]["value"] == 4 * (3 * 64 * 32 + 2 * 32 * 96 + 64 * 96)
    assert report["footprint_bytes"]["value"] == 4 * (64 * 32 + 32 * 96 + 64 * 96)
    assert report["synchronization"]["barrier_local"]["value"] == 4
    [launch] = report["launches"]
    assert (launch["groups"], launch["lanes"]) == ([3, 2], [8, 8])
    assert launch["estimated"]["local_bytes"] == 4 * 2 * 32 * 16
    assert report["estimated_registers"] > 16
    assert report["steps"][1] == 'split_iname(iname="i", inner_length=32, outer_tag="g.1")'
    loops = {line["name"]: line["values"] for line in report["loop_tree"] if line["kind"] == "loop"}
    assert (loops["p_outer"], loops["p_inner"]) == (2, 16)
    assert report["measurement"] is None


def test_the_compilers_figures_come_from_opencl(queue: Any) -> None:
    knl = WORKLOADS["transpose"].build(lp)
    [launch] = lp.explain(knl, queue.context, {"rows": 32, "cols": 32}).to_dict()["launches"]
    assert launch["compiled"]["local_bytes"] >= launch["estimated"]["local_bytes"] == 1024


def test_a_transpose_is_uncoalesced_or_conflicts_until_its_tile_is_padded() -> None:
    knl = lp.add_dtypes(
        lp.make_kernel("{[r, c]: 0<=r,c<n}", "b[c, r] = a[r, c]"), {"a": np.float32}
    )
    knl = lp.split_iname(knl, "r", 32, outer_tag="g.0", inner_tag="l.0")
    knl = lp.split_iname(knl, "c", 32, outer_tag="g.1", inner_tag="l.1")
    naive = lp.explain(knl, "cpu", {"n": 256}).to_dict()
    assert problems(naive) == [("load", "a", "uncoalesced")]
    assert (naive["findings"][0]["statement"], naive["findings"][0]["sectors"]) == ("insn", 32)

    knl = lp.add_prefetch(knl, "a", ["r_inner", "c_inner"], default_tag="l.auto")
    tiled = lp.explain(knl, "cpu", {"n": 256}).to_dict()
    assert problems(tiled) == [("load", "a_fetch", "bank_conflict")]
    assert tiled["findings"][0]["ways"] == 32

    padded = lp.tag_array_axes(knl, "a_fetch", "stride:33,stride:1")
    assert problems(lp.explain(padded, "cpu", {"n": 256}).to_dict()) == []


def test_vectors_are_coalesced() -> None:
    assert problems(figures("vec4", {"n": 256})) == []


def test_what_data_decides_has_no_number() -> None:
    report = figures("spmv", {"nrows": 100, "nnz": 500})
    assert report["float_operations"]["value"] is None
    assert "the loop `nz`" in report["float_operations"]["caveat"]
    assert ("load", "x", "indirect") in problems(report)


@pytest.mark.parametrize(
    ("sizes", "error", "named"),
    [
        ({"m": 4, "n": 4}, KeyError, "size `depth`"),
        ({"m": 4, "n": 4, "dept": 4}, lp.LoopyError, "`dept`"),
        ({"m": 4, "n": 4, "depth": 0}, ValueError, "assumption"),
        ({"m": 4, "n": 4, "depth": 2.5}, lp.LoopyError, "`depth`"),
    ],
)
def test_wrong_sizes_are_named(sizes: dict[str, Any], error: type[Exception], named: str) -> None:
    with pytest.raises(error, match=named):
        figures("matmul", sizes)


def test_a_run_places_the_kernel_under_cached_peaks(measured: lp.Explanation) -> None:
    run = measured.to_dict()["measurement"]
    assert run["intensity"] == 0.25 and run["bound"] == "memory"
    assert run["float_rate"] == pytest.approx(200_000 / run["seconds"])
    assert run["share_of_roof"] == pytest.approx(run["byte_rate"] / run["peaks"]["bandwidth"])
    if not os.environ.get("WARPWRIGHT_NO_CACHE"):
        again = lp.explain(WORKLOADS["axpy"].build(lp), "cpu", {"n": 9}, run=True)
        assert again.to_dict()["measurement"]["peaks"] == pytest.approx(run["peaks"])


def test_each_form_is_saved_by_its_extension(measured: lp.Explanation, tmp_path: Path) -> None:
    for name in ["report.json", "report.html", "report.txt"]:
        measured.save(tmp_path / name)
    assert json.loads((tmp_path / "report.json").read_text()) == measured.to_dict()
    assert measured._repr_html_() in (tmp_path / "report.html").read_text()
    text = (tmp_path / "report.txt").read_text()
    assert re.search(r"float operations +200,000", text) and "of the memory roof" in text
    assert MARKUP in text and "\x1b" not in text


def test_the_page_stands_alone_in_a_browser(measured: lp.Explanation, tmp_path: Path) -> None:
    browser = shutil.which("chromium") or pytest.skip("chromium is not installed")
    measured.save(tmp_path / "report.html")
    unwanted = ["gpu", "quic", "background-networking", "component-update", "sync"]
    flags = ["--headless", "--no-first-run", "--dump-dom", *(f"--disable-{it}" for it in unwanted)]
    flags += ["--no-sandbox"] * (os.geteuid() == 0) + [f"--user-data-dir={tmp_path / 'profile'}"]
    command = [browser, *flags, (tmp_path / "report.html").as_uri()]
    page = subprocess.run(command, capture_output=True, text=True, check=True, timeout=120).stdout
    elements = set(re.findall(r"<(\w+)", page))
    assert {"svg", "circle", "table", "code"} <= elements
    assert not {"script", "img", "link", "iframe"} & elements
    assert "<title>loopy_kernel</title>" in page and "&lt;script&gt;" in page
    assert '<span class="type">float</span>' in page


@pytest.mark.parametrize(
    ("dim_tags", "is_copied"), [("f,f", False), ("stride:1,stride:n + 3", False), ("c,sep", True)]
)
def test_a_declared_layout_is_timed_on_the_device(dim_tags: str, is_copied: bool) -> None:
    arrays = lp.GlobalArg("x, y", np.float32, shape="n, 3", dim_tags=dim_tags)
    knl = lp.make_kernel("{[i, j]: 0<=i<n and 0<=j<3}", "y[i, j] = 2*x[i, j]", [arrays, ...])
    report = lp.explain(lp.tag_inames(knl, "j:unr"), "cpu", {"n": 100}, run=True)
    assert report.to_dict()["measurement"]["includes_copies"] == is_copied
