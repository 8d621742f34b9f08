"""Photos to review, a real server, and real browsers."""

import contextlib
import os
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from helpers import BIN, scene
from PIL import Image

AWKWARD = "cat/<img src=x onerror=alert(1)> [2] #b.jpg"


def sharp(seed):
    """A scene with a few hard edges, from black to white."""
    pixels, chance = scene(seed, 320, 240), np.random.default_rng(seed)
    for level, (top, left) in zip((0, 255) * 3, chance.integers(20, 190, (6, 2)), strict=True):
        pixels[top : top + 30, left : left + 40] = level
    return Image.fromarray(pixels)


def listed(file="skip.txt"):
    """The lines of a list that mean something, without their comments."""
    lines = (re.sub(r"(^|\s)#.*", "", line).strip() for line in Path(file).read_text().splitlines())
    return list(filter(None, lines))


@contextlib.contextmanager
def served(name="x", file="skip.txt", browser="true", flags=()):
    """The address that the command prints, and its process."""
    command = [BIN / "my-datasets", "report", name, "--serve", "--port", "0", "--write-excludes", file, *flags]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=os.environ | {"BROWSER": browser}) as process:
        try:
            yield re.search(r"http://\S+", process.stdout.readline())[0], process
        finally:
            process.kill()


def _chromium(folder, downloads):
    from selenium import webdriver

    programs = [shutil.which(name) for name in ("chromium", "chromedriver")]
    if not all(programs):
        pytest.skip("Chromium and its driver are not on the PATH.")
    options = webdriver.ChromeOptions()
    options.binary_location = programs[0]
    flags = ["--headless", "--disable-gpu", "--disable-background-networking", "--disable-component-update"]
    flags += ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", f"--user-data-dir={folder / 'profile'}"]
    for flag in flags + (["--no-sandbox"] if os.geteuid() == 0 else []):
        options.add_argument(flag)
    options.add_experimental_option(
        "prefs",
        {"download.default_directory": str(downloads), "profile.default_content_setting_values.automatic_downloads": 1},
    )
    return webdriver.Chrome(options, webdriver.ChromeService(programs[1]))


def _firefox(downloads):
    from selenium import webdriver

    program = shutil.which("firefox-esr") or shutil.which("firefox")
    if not (program and shutil.which("geckodriver")):
        pytest.skip("Firefox and geckodriver are not on the PATH.")
    options = webdriver.FirefoxOptions()
    options.binary_location = program
    options.add_argument("--headless")
    preferences = {
        "browser.download.folderList": 2,
        "browser.download.dir": str(downloads),
        "browser.download.alwaysOpenPanel": False,
        "network.dns.disabled": True,  # So that it reaches nothing beyond loopback.
    }
    for name, value in preferences.items():
        options.set_preference(name, value)
    return webdriver.Firefox(options, webdriver.FirefoxService(shutil.which("geckodriver")))


class Browser:
    """A driver, with the steps that a person takes."""

    def __init__(self, name, folder):
        self.folder = folder / "downloads"
        self.folder.mkdir()
        self.driver = _firefox(self.folder) if name == "firefox" else _chromium(folder, self.folder)

    def __getattr__(self, name):
        return getattr(self.driver, name)

    def until(self, condition):
        from selenium.common import StaleElementReferenceException
        from selenium.webdriver.support.wait import WebDriverWait

        waiting = WebDriverWait(self.driver, 30, 0.05, [StaleElementReferenceException])
        return waiting.until(lambda _: condition())

    def all(self, selector):
        return self.driver.find_elements("css selector", selector)

    def one(self, selector):
        return self.until(lambda: self.all(selector))[0]

    def says(self, selector, text):
        return self.until(lambda: any(text in element.text for element in self.all(selector)))

    def tile(self, name, within):
        script = "return [...document.querySelectorAll(arguments[0])].find(tile => "
        script += "tile.querySelector('.name').title === arguments[1])"
        return self.until(lambda: self.driver.execute_script(script, f"{within} .tile", name))

    def click(self, element, part=None):
        self.driver.execute_script("arguments[0].scrollIntoView({block: 'center'})", element)
        (element.find_element("css selector", part) if part else element).click()

    def click_tile(self, name, within, part):
        """The grid is drawn anew when proposals arrive, so the tile is looked for until the click lands."""
        self.until(lambda: self.click(self.tile(name, within), part) is None)

    def press(self, *keys):
        """Single letters are typed, and words name keys."""
        from selenium.webdriver import ActionChains, Keys

        ActionChains(self.driver, 0).send_keys(*(getattr(Keys, key) if len(key) > 1 else key for key in keys)).perform()

    def choose(self, name, value):
        from selenium.webdriver.support.select import Select

        Select(self.one(f"select[name={name}]")).select_by_value(value)

    def natural_width(self, selector):
        return self.until(lambda: self.one(selector).get_property("naturalWidth"))

    def downloads(self):
        return [path for path in self.folder.glob("*.txt") if path.stat().st_size]

    def saved_list(self):
        before = set(self.downloads())
        self.press("s")
        (path,) = self.until(lambda: set(self.downloads()) - before)
        return path
