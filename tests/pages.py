"""Opens pages in headless Chromium."""

import contextlib
import importlib.util
import os
import shutil

import pytest
from conftest import ringside
from made_up import case, kernel, summary

SIZES = [1024 * 4**step for step in range(6)]


@pytest.fixture(scope="module")
def browser():
    if not (
        all(map(shutil.which, ("chromium", "chromedriver", "pdftotext")))
        and importlib.util.find_spec("selenium")
    ):
        pytest.exit("skipped: needs chromium, chromedriver, pdftotext and selenium", returncode=77)
    from selenium import webdriver
    from selenium.webdriver.chrome.service import Service

    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    flags = [
        "headless",
        "disable-gpu",
        "disable-quic",
        "no-first-run",
        "disable-sync",
        "window-size=1280,900",
    ]
    flags += ["disable-background-networking", "disable-component-update"]
    for flag in flags + (["no-sandbox"] if os.geteuid() == 0 else []):
        options.add_argument(f"--{flag}")
    driver = webdriver.Chrome(service=Service(shutil.which("chromedriver")), options=options)
    yield driver
    driver.quit()


@pytest.fixture
def show(browser, tmp_path):
    """Opens the page of some runs, and gives a function that finds elements by CSS selector."""

    def open_page(*runs):
        assert ringside("report", *runs, "--html", tmp_path / "page.html").returncode == 0
        browser.get((tmp_path / "page.html").as_uri())
        return lambda selector: browser.find_elements("css selector", selector)

    yield open_page
    assert browser.get_log("browser") == []
    assert browser.execute_script("return performance.getEntriesByType('resource')") == []


def texts(elements):
    return [element.get_property("textContent") for element in elements]


def sweep(backend, scale=1):
    detail = {
        "skew_us": 2.5,
        "kernels": [kernel("copy", "", 2, launches_per_call=3), kernel("reduce<float>", "", 2)],
        "ranks": [{"rank": rank, "time_us": summary(9 - rank), "late_us": 2.5 * rank} for rank in (0, 1)],
    }
    return [case(size, scale * (8 + size / 1e4), backend=backend, **detail) for size in SIZES]


@contextlib.contextmanager
def emulated(browser, width, media="screen"):
    browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {"media": media})
    metrics = {"width": width, "height": 844, "deviceScaleFactor": 1, "mobile": False}
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)
    try:
        browser.execute_async_script("requestAnimationFrame(() => requestAnimationFrame(arguments[0]))")
        yield
    finally:
        browser.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})
        browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {"media": ""})
