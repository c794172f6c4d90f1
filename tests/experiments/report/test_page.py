"""report.html, in a real browser."""

import shutil
from contextlib import contextmanager

import numpy as np
import polars as pl
import pytest
from playwright.sync_api import expect, sync_playwright

import logitlab
from logitlab.experiments.report.document import Chart
from logitlab.experiments.report.theme import STYLES
from support import make_data


@pytest.fixture(scope="module")
def browser():
    if not (program := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def opened(browser, tmp_path):
    """Opens a result's page, and fails if it complains or asks for anything."""

    @contextmanager
    def opened(result, width=1100):
        address = (result.save(tmp_path / "run") / "report.html").as_uri()
        page = browser.new_page(viewport={"width": width, "height": 900}, offline=True)
        complaints, requests = [], []
        for event in ("console", "pageerror"):
            page.on(event, lambda complaint: complaints.append(str(complaint)))
        page.on("request", lambda request: requests.append(request.url))
        page.goto(address)
        page.wait_for_selector("body[data-drawn]", timeout=120_000)
        yield page
        page.close()
        assert complaints == []
        assert requests == [address]

    return opened


@pytest.mark.parametrize("name", ["short", "diverged", "separated", "fit"])
def test_every_chart_is_drawn_and_fits_a_phone(opened, runs, name):
    result = runs[name]
    titles = [block.title for block in result.document().blocks("page") if type(block) is Chart]
    with opened(result, width=360) as page:
        assert page.inner_text(".answer") == result.conclusion
        assert page.locator("figure:has(.role-mark path) h3").all_inner_texts() == titles != []
        assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_legend_tooltip_and_print(opened, runs):
    with opened(runs["agreed"]) as page:
        chart = page.locator("figure", has_text="Gap to the optimum, by step")
        ours, best = (
            chart.locator(f".mark-line path[stroke='{STYLES[name].colour}']")
            for name in ("numpy", "reference")
        )
        name = chart.locator(".role-legend-label text", has_text="reference")
        name.click(force=True)
        expect(ours).to_have_attribute("opacity", "0.06")
        expect(best).to_have_attribute("opacity", "1")
        name.click(force=True)
        expect(ours).to_have_attribute("opacity", "1")

        chart.locator(".mark-symbol.role-mark path").nth(20).hover(force=True)
        expect(page.locator("#vg-tooltip-element")).to_contain_text("relative gap")

        script = page.locator("details pre")
        expect(script).to_be_hidden()
        page.emulate_media(media="print")
        page.evaluate("dispatchEvent(new Event('beforeprint'))")
        expect(script).to_be_visible()
        expect(page.locator("nav")).to_be_hidden()


def test_names_and_labels_stay_text(opened):
    names = ["</script><img src=x onerror=console.log(1)>", "a.b['c']\"+datum.x+\"\\ {{7*7}}"]
    labels = ["<!--<script>", "<b id=loose>&amp;", "__proto__"]
    X, y = make_data(90, 2, 3)
    frame = pl.DataFrame(X, names).with_columns(pl.Series("<i>y", np.array(labels)[y]))
    result = logitlab.compare(frame, target="<i>y", multiclass="ovr", backends="reference")
    with opened(result) as page:
        assert page.locator("img, i, #loose").count() == 0
        for text in (*names, *labels):
            assert text in page.inner_text("main")
        chart = page.locator("figure", has_text="Decision boundaries")
        assert {names[1], *labels} <= set(chart.locator("svg text").all_text_contents())
        page.locator("figure", has_text="Weights side").locator(
            ".mark-symbol.role-mark path"
        ).first.hover(force=True)
        expect(page.locator("#vg-tooltip-element")).to_contain_text("standardised")
        assert page.locator("img, i, #loose").count() == 0
