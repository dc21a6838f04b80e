"""Headless Chromium, for pages that are opened from files."""

import os
import shutil
from typing import Callable

from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.support.wait import WebDriverWait

FLAGS = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync",
         "--disable-background-networking", "--disable-component-update",
         "--host-resolver-rules=MAP * ~NOTFOUND", "--window-size=1400,1000"]


def start_chromium() -> webdriver.Chrome:
    """CHROMIUM and CHROMEDRIVER name the programs, where they are not on PATH."""
    chromium, driver = (os.environ.get(name.upper()) or shutil.which(name)
                        for name in ("chromium", "chromedriver"))
    assert chromium and driver, "chromium or chromedriver is missing: run `make deps`"
    options = webdriver.ChromeOptions()
    options.binary_location = chromium
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    for flag in FLAGS + ["--no-sandbox"] * (os.geteuid() == 0):
        options.add_argument(flag)
    return webdriver.Chrome(service=Service(driver), options=options)


def wait_for(chromium: webdriver.Chrome, condition: Callable[[], object]) -> None:
    WebDriverWait(chromium, timeout=120, poll_frequency=0.05).until(lambda _: condition())
