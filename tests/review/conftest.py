import pytest
from helpers import build, save
from PIL import ImageEnhance, ImageFilter
from reviewed import AWKWARD, Browser, sharp


@pytest.fixture
def flawed():
    for seed, name in enumerate(["cat/good.jpg", "cat/fine.jpg", AWKWARD]):
        save(f"in/{name}", sharp(seed))
    save("in/cat/copy.jpg", sharp(0).resize((280, 210)))
    save("in/cat/blurry.jpg", sharp(3).filter(ImageFilter.GaussianBlur(5)))
    save("in/cat/dark.jpg", ImageEnhance.Brightness(sharp(4)).enhance(0.15))
    save("in/cat/washed_out.jpg", sharp(5).point(lambda level: 190 + level // 4))
    return build("x", "in")


@pytest.fixture(scope="module", params=["chromium", "firefox"])
def running_browser(request, tmp_path_factory):
    browser = Browser(request.param, tmp_path_factory.mktemp("browser"))
    yield browser
    browser.quit()


@pytest.fixture
def browser(running_browser):
    running_browser.set_window_size(1280, 900)
    yield running_browser
    if running_browser.current_url.startswith("file:"):
        running_browser.execute_script("localStorage.clear()")
    running_browser.get("about:blank")
    for path in running_browser.folder.iterdir():
        path.unlink()
