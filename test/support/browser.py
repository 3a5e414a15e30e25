"""Headless Chromium, on pages opened from files."""

import os
import shutil

import pytest

from support import until

_QUIET = "gpu quic background-networking component-update sync dev-shm-usage"


class Browser:
    def __init__(self, profile):
        webdriver = pytest.importorskip("selenium.webdriver")
        program = next(filter(None, map(shutil.which, ("chromium", "google-chrome"))), None)
        if not program or not shutil.which("chromedriver"):
            pytest.skip("chromium and chromedriver are not installed")
        options = webdriver.ChromeOptions()
        options.binary_location = program
        flags = ["headless", "no-first-run", "window-size=1200,1500", f"user-data-dir={profile}"]
        flags += [f"disable-{name}" for name in _QUIET.split()] + ["no-sandbox"] * (
            not os.geteuid()
        )
        for flag in flags:
            options.add_argument(f"--{flag}")
        options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
        clean = {key: value for key, value in os.environ.items() if key != "LD_LIBRARY_PATH"}
        service = webdriver.ChromeService(shutil.which("chromedriver"), env=clean)
        self.driver = webdriver.Chrome(options, service)
        self.run = self.driver.execute_script

    def open(self, path):
        self.driver.get(path.as_uri())
        until(lambda: self.run("return document.querySelector('.main-svg') !== null"), "a plot")
        assert [e for e in self.driver.get_log("browser") if e["level"] == "SEVERE"] == []
        assert self.run("return performance.getEntriesByType('resource').length") == 0

    def all(self, selector):
        return self.driver.find_elements("css selector", selector)

    def text(self, selector):
        return self.all(selector)[0].text
