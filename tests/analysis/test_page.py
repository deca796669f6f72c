"""The page, as a real browser shows it."""

import os
import shutil

import pytest

from bpe import BPETrainer
from subword import ByteLevelTokenizer, SubwordError, compare
from tests.samples import quietly

PHONE, DESKTOP = 360, 1280
HOSTILE = '"><img src=x onerror=alert(1)><script>alert(2)</script></svg> {{ 7*7 }} $a^$'
LONG_NAME = "an-organisation/" + "a-model-with-a-very-long-name" * 4
TEXTS = {
    "العربية": ["أعلنت الحكومة أن الأسعار سترتفع في العام المقبل", "القطة تنام"],
    "हिन्दी": ["सरकार ने कहा कि अगले वर्ष कीमतें बढ़ेंगी", "बिल्ली सोती है"],
    "中文": ["政府宣布明年物价将会上涨，并将采取措施帮助低收入家庭", "猫在睡觉"],
    HOSTILE: [HOSTILE + " é", "x" * 300],
}
# Whatever lies beyond the window's edge, unless it is in a table that scrolls by itself.
STICKING_OUT = """() => [...document.body.querySelectorAll('*')]
    .filter(e => !e.closest('.scroll > *, svg > *'))
    .filter(e => e.getBoundingClientRect().right > innerWidth + 1
              || e.getBoundingClientRect().left < -1)
    .map(e => e.outerHTML.slice(0, 80))"""


@pytest.fixture(scope="module")
def browser():
    """Without one, the test is skipped, except in CI."""
    missing = pytest.fail if os.environ.get("CI") else pytest.skip
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        missing("chromium is not on PATH")
    try:
        from playwright.sync_api import sync_playwright
    except ImportError:
        missing("playwright is not installed")
    with sync_playwright() as playwright:
        options = ["--disable-gpu", "--disable-quic", "--disable-background-networking"]
        launched = playwright.chromium.launch(executable_path=chromium, args=options)
        yield launched
        launched.close()


@pytest.fixture(scope="module", params=[[300], [200, 300]], ids=["one size", "two sizes"])
def comparison(request):
    lines = [f"{line}." for text in TEXTS.values() for line in text] * 2
    with quietly():
        lossless = BPETrainer(vocab_size=400, pre_tokenizer=ByteLevelTokenizer()).train(iter(lines))
        given = {HOSTILE: lossless, LONG_NAME: lossless}
        options = {"vocab_sizes": request.param, "limit_alphabet": 90}
        return compare(given, TEXTS, corpus=iter(lines), **options)


@pytest.fixture(scope="module")
def saved(comparison, tmp_path_factory):
    comparison.save_html(path := tmp_path_factory.mktemp("page") / "page.html")
    return path


@pytest.mark.parametrize("width", [PHONE, DESKTOP])
def test_the_page_in_a_browser(browser, comparison, saved, width):
    page, trouble = browser.new_page(viewport={"width": width, "height": 800}), []
    for event in ("pageerror", "console"):
        page.on(event, trouble.append)
    page.on("dialog", lambda dialog: (trouble.append(dialog.message), dialog.dismiss()))
    page.on("request", lambda request: request.url == saved.as_uri() or trouble.append(request))
    page.goto(saved.as_uri())

    assert trouble == []
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert page.evaluate(STICKING_OUT) == []
    assert page.locator("script, img").count() == 0
    assert page.locator(".figures td.name").nth(-2).inner_text() == HOSTILE
    shown = page.locator(".example > p").all_inner_texts()
    assert shown == [example.text for example in comparison.examples]
    assert {example.heldout for example in comparison.examples} == set(TEXTS)
    first, second, *_ = page.locator(".example .token").all()  # of the Arabic example
    assert first.bounding_box()["x"] > second.bounding_box()["x"]
    assert page.inner_text("#verdict") == comparison.verdict
    assert page.locator("#verdict").bounding_box()["y"] < 100
    warnings = page.locator(".warning").all_inner_texts()
    assert warnings == [f"Warning: {message}" for message in comparison.warnings] != []
    assert "% of the characters" in page.locator(".large-loss").first.inner_text()
    backgrounds = "cells => cells.map(cell => getComputedStyle(cell).backgroundColor)"
    text_lost = page.locator(".figures td:nth-child(5)").evaluate_all(backgrounds)
    stand_out = [colour != "rgba(0, 0, 0, 0)" for colour in text_lost]
    assert stand_out == [result.text_lost >= 0.01 for result in comparison.results]
    assert comparison.losses[0].original in page.inner_text("#losses")

    has_one_size = len(comparison.setup.vocab_sizes) == 1
    assert page.locator("#length svg").count() == (0 if has_one_size else len(TEXTS))
    assert page.locator("#length .bar").count() == has_one_size * len(comparison.results)
    widths = [
        bar.bounding_box()["width"] for bar in page.locator("#costs .bar").all()[: len(TEXTS)]
    ]
    name = page.locator("#costs figcaption").first.inner_text()
    costs = [result.relative_cost for result in comparison.results if result.tokenizer == name]
    assert [width / min(widths) for width in widths] == pytest.approx(costs, rel=0.03)
    page.close()


def test_a_page_replaces_only_an_earlier_one(comparison, saved, tmp_path):
    comparison.save_html(saved)
    (tmp_path / "index.html").write_text(mine := "<!doctype html><title>My site</title>")
    with pytest.raises(SubwordError, match=r"index\.html does not belong"):
        comparison.save_html(tmp_path / "index.html")
    assert (tmp_path / "index.html").read_text() == mine
