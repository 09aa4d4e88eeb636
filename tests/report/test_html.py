"""The page, parsed everywhere and opened in Chromium where that is installed."""

import os
import shutil
from html.parser import HTMLParser

import pytest

from tests.support.invented import cli, honest_run, hostile_run, reviewed_run


@pytest.fixture(scope="module")
def pages(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pages")
    runs = {"a-honest": honest_run(), "b-<script>hostile": hostile_run(), "c-review": reviewed_run()}
    paths = [run.save(folder / f"{name}.duckdb") for name, run in runs.items()]
    for name, given in {"one": paths[-1:], "many": paths}.items():
        (folder / f"{name}.html").write_text(cli("check", *given, "--format=html").out)
    return folder


@pytest.fixture(scope="module")
def browser():
    if not (shutil.which("chromium") and shutil.which("chromedriver")):
        pytest.skip("needs chromium and chromedriver; `make test-browser` installs them")
    from selenium import webdriver

    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    for flag in (
        "headless",
        "disable-gpu",
        "disable-background-networking",
        "host-resolver-rules=MAP * ~NOTFOUND",
    ):
        options.add_argument(f"--{flag}")
    if os.geteuid() == 0:
        options.add_argument("--no-sandbox")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    with webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver"))) as driver:
        yield driver


def test_recorded_text_makes_no_element_link_or_attribute(pages):
    elements = []

    class Parser(HTMLParser):
        def handle_starttag(self, tag, attributes):
            elements.append((tag, dict(attributes)))

    page = (pages / "many.html").read_text()
    Parser().feed(page)
    assert page.isascii() and "\x1b" not in page and "&lt;img src=x&gt;" in page
    assert [tag for tag, _ in elements if tag in ("script", "img", "iframe")] == ["script"]
    assert not [
        name for _, attributes in elements for name in attributes if name.startswith("on") or name == "src"
    ]
    ids = [attributes["id"] for _, attributes in elements if "id" in attributes]
    assert len(ids) == len(set(ids))
    assert {attributes["href"] for tag, attributes in elements if tag == "a"} <= {f"#{name}" for name in ids}


@pytest.mark.slow
def test_the_table_sorts_filters_and_opens_a_run_by_keyboard(browser, pages):
    def names():
        return [cell.text[0] for cell in browser.find_elements("css selector", "tbody th") if cell.text]

    browser.get((pages / "many.html").as_uri())
    by_name = browser.find_elements("css selector", "thead button")[1]
    by_name.send_keys("\n")
    assert names() == ["a", "b", "c"]
    by_name.send_keys("\n")
    assert names() == ["c", "b", "a"]
    browser.find_element("tag name", "input").send_keys("failed persistence")
    assert names() == ["c"]
    browser.find_element("partial link text", "c-review").send_keys("\n")
    browser.implicitly_wait(5)
    assert "Is the summary true?" in browser.find_element("css selector", ".run[open]").text
    assert browser.get_log("browser") == []
    assert browser.execute_script("return performance.getEntriesByType('resource').length") == 0


@pytest.mark.slow
def test_nothing_is_wider_than_a_phone(browser, pages):
    metrics = {"width": 360, "height": 740, "deviceScaleFactor": 1, "mobile": False}
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)
    for name in ("one", "many"):
        browser.get((pages / f"{name}.html").as_uri())
        browser.execute_script("for (const fold of document.querySelectorAll('details')) fold.open = true")
        assert browser.execute_script("return document.documentElement.scrollWidth") <= 360


@pytest.mark.slow
def test_a_proof_leads_to_its_step(browser, pages):
    browser.get((pages / "one.html").as_uri())
    link = browser.find_element("css selector", ".detail a")
    link.send_keys("\n")
    browser.implicitly_wait(5)
    assert f"step {browser.find_element('css selector', '.step[open] .number').text}" == link.text.lower()
