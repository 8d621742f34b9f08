"""Both pages, in real browsers."""

import contextlib
import re
import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest
from helpers import DUMMY, build, save, scene, splits_of, write
from reviewed import AWKWARD, listed, served, sharp

from my_datasets.review import page

pytestmark = pytest.mark.beyond_a_notebook
ALL, GRID = "#all ~ .tiles", "#grid"
PROPOSED = ["cat/blurry.jpg", "cat/copy.jpg", "cat/dark.jpg", "cat/washed_out.jpg"]


def open_file(browser, cli):
    cli("report", "x")
    browser.get(Path("x.html").absolute().as_uri())


@pytest.fixture(params=["file", "served"])
def either(request, browser, cli):
    """Opens one of the two pages, and gives the selector of its grid."""
    with contextlib.ExitStack() as stack:

        def open_page():
            if request.param == "file":
                open_file(browser, cli)
                return ALL
            browser.get(stack.enter_context(served())[0])
            browser.says("#counts", "proposed")
            return GRID

        yield open_page


def look_at(browser, name, within):
    browser.click(browser.tile(name, within), ".name")
    browser.says("#large .name", name)


def has_state(browser, name, within, state):
    return browser.until(lambda: browser.tile(name, within).get_attribute("data-state") == state)


def list_of(browser, within):
    if within == GRID:
        browser.says(".status", "Saved")
        return "skip.txt"
    return browser.saved_list()


def test_decisions_survive_a_reload_and_going_back(flawed, browser, either):
    within = either()
    for name, key, state in (("cat/dark.jpg", "k", "keep"), (AWKWARD, "d", "drop")):
        look_at(browser, name, within)
        browser.press(key)
        has_state(browser, name, "#large", state)
        browser.press("ESCAPE")
    for leave in (browser.refresh, lambda: (browser.get("about:blank"), browser.back())):
        leave()
        assert has_state(browser, "cat/dark.jpg", within, "keep") and has_state(browser, AWKWARD, within, "drop")
    assert not browser.all("img[src=x]")


def test_the_large_view_has_every_pixel_in_true_tones_and_zooms(browser, either):
    save("in/dark.jpg", scene(0, 1200, 900) // 8)
    build("x", "in")
    look_at(browser, "dark.jpg", either())
    assert browser.natural_width("#large img") == 1200
    picture = browser.one("#large img")
    width = picture.size["width"]
    assert width > 500 and picture.value_of_css_property("opacity") == "1"
    assert "dark" in browser.one("#large .remarks").text
    browser.press("+")
    assert browser.until(lambda: picture.size["width"] > 1.8 * width)


def test_a_mask_lies_over_its_photo_and_can_be_switched_off(browser, either):
    save("in/A/1.jpg", sharp(0))
    save("in/B/1.png", np.roll(np.indices((240, 320))[1] // 160, 32, axis=1).astype(np.uint8))
    build("x", "in", kind="paired", b_type="mask", mask_classes={"ground": 0, "<b>cat</b>": 1})
    look_at(browser, "A/1.jpg", either())
    assert browser.natural_width("#large img.overlay") == 320
    photo, mask, alone = browser.all("#large img")
    assert photo.rect == mask.rect and alone.is_displayed()
    assert "<b>cat</b>" in browser.one("#large dl").text
    browser.press("o")
    assert not mask.is_displayed()


def test_boxes_and_keypoints_lie_where_they_were_drawn(browser, either):
    save("in/images/1.jpg", sharp(0))
    write("in/labels/1.txt", "0 0.5 0.5 0.5 0.25 0.25 0.5 2\n")
    write("in/data.yaml", "train: images\nnames: [cat]\nkpt_shape: [1, 3]\n")
    build("x", "in", annotations="in")
    look_at(browser, "images/1.jpg", either())
    photo, box, point = (browser.one(f"#large {part}").rect for part in ("img", "rect", "circle"))
    assert (box["x"] - photo["x"]) / photo["width"] == pytest.approx(0.25, abs=0.01)
    assert box["height"] / photo["height"] == pytest.approx(0.25, abs=0.01)
    assert (point["x"] + point["width"] / 2 - photo["x"]) / photo["width"] == pytest.approx(0.25, abs=0.01)


def test_a_group_of_eight_copies_stands_together_with_its_labels(browser, either):
    for number in range(8):
        save(f"in/{'cat' if number else 'dog'}/{number}.jpg", sharp(0).resize((320 - 8 * number, 240 - 6 * number)))
    build("x", "in")
    look_at(browser, "cat/5.jpg", either())
    assert len(browser.all("#copies .tile")) == 8
    (best,) = browser.all("#copies .best")
    assert all(text in best.text for text in ("dog/0.jpg", "dog", "the one to keep"))
    best.click()
    assert browser.says("#large .name", "dog/0.jpg")


def test_a_dropped_photo_takes_its_hidden_copy_and_not_its_namesake(browser, either):
    save("in/cat/IMG_7.JPG", sharp(0))
    save("in/cat/img_7.jpg", sharp(1))
    save("in/dog/small.jpg", sharp(0).reduce(2))
    build("x", "in", drop_similar=True)
    within = either()
    look_at(browser, "cat/IMG_7.JPG", within)
    browser.press("d")
    report = build("x", "in", drop_similar=True, exclude=list_of(browser, within))
    assert list(splits_of(report)) == ["cat/img_7.jpg"]


def test_the_users_lines_stay_and_a_kept_photo_is_not_proposed_again(flawed, browser, either):
    own = "# ours\nscans/\n*_old.jpg  # from the attic\ncat/fine.jpg\n"
    write("skip.txt", own)
    build("x", "in", exclude="skip.txt")
    within = either()
    look_at(browser, "cat/dark.jpg", within)
    browser.press("k")
    Path("skip.txt").write_text(Path(list_of(browser, within)).read_text())
    assert Path("skip.txt").read_text().startswith(own)
    assert "cat/dark.jpg" in splits_of(build("x", "in", exclude="skip.txt"))
    assert has_state(browser, "cat/dark.jpg", either(), "keep")


def test_a_page_fits_400_pixels_and_needs_no_mouse(flawed, browser, either):
    browser.set_window_size(400, 800)
    if browser.name == "chrome":  # Its window cannot be so narrow.
        metrics = {"width": 400, "height": 800, "deviceScaleFactor": 1, "mobile": False}
        browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)
    overflows = "const box = document.querySelector(arguments[0]); return box.scrollWidth > box.clientWidth"
    try:
        within = either()
        browser.tile("cat/blurry.jpg", within)
        assert not browser.execute_script(overflows, "html")
        for _ in range(40):
            browser.press("TAB")
            if browser.switch_to.active_element.get_attribute("class") == "name":
                break
        browser.press("ARROW_RIGHT")
        name = browser.until(lambda: browser.switch_to.active_element.get_attribute("title"))
        browser.press("ENTER")
        browser.says("#large .name", name)
        assert not browser.execute_script(overflows, "#viewer")
        browser.press("k")
        assert f"!{name}" in listed(list_of(browser, within))
    finally:
        if browser.name == "chrome":
            browser.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})


def test_the_file_drops_only_what_it_shows(browser, cli, monkeypatch):
    for name, value in {"_MOST_SHOWN_WHOLE": 5, "_MOST_FLAGGED": 2, "_MOST_IN_SHEET": 2}.items():
        monkeypatch.setattr(page, name, value)
    for number in range(9):
        save(f"in/{number}.jpg", np.full((80, 80, 3), 20 * number, np.uint8))
    build("x", "in")
    open_file(browser, cli)
    shown = {name.get_attribute("title") for name in browser.all(".tile .name")}
    assert set(listed(browser.saved_list())) == shown and len(shown) < 9
    assert browser.says("p", f"{9 - len(shown)} more photos") and browser.says("p", "--serve --write-excludes")


def test_each_save_of_the_file_gives_the_command_for_that_very_list(flawed, browser, cli):
    open_file(browser, cli)
    first = browser.saved_list()
    browser.click(browser.tile("cat/dark.jpg", ALL), "img")
    second = browser.saved_list()
    assert sorted(listed(first)) == PROPOSED and "!cat/dark.jpg" in listed(second)
    shutil.copy(second, ".")
    cli(*shlex.split(browser.one("#rebuild code").text)[1:])
    assert cli("report", "x", "--json").json["splits"] == {"train": 4}


def test_the_bar_does_not_cover_the_heading_that_a_link_jumps_to(flawed, browser, cli):
    browser.set_window_size(500, 700)
    open_file(browser, cli)
    assert all(re.search("group|photo|file", card.text) for card in browser.all(".card"))
    browser.click(browser.one("a[href='#dark']"))
    edge = "return document.querySelector(arguments[0]).getBoundingClientRect()[arguments[1]]"
    assert 0 <= browser.execute_script(edge, "#dark", "top") - browser.execute_script(edge, "#bar", "bottom") < 40


def test_any_name_and_any_class_is_found_and_the_grid_reaches_the_end(browser):
    rows = ["file_name,label,camera"]
    for number in range(1000):
        save(f"in/{number:04}.jpg", scene(number, 16, 16))
        rows.append(f"{number:04}.jpg,class {number % 200:03},camera {number % 3}")
    write("in/metadata.csv", "\n".join(rows))
    build("x", "in", test_fraction=0.2)
    with served() as (address, _):
        browser.get(address)
        browser.says("#shown", "1,000 photos")
        browser.press("END")
        assert browser.tile("0999.jpg", GRID) and len(browser.all("#grid .tile")) < 200
        browser.choose("class", "class 199")
        browser.says("#shown", "5 photos")
        browser.choose("column", "camera")
        browser.one("input[name=value]").send_keys("camera 1")
        browser.says("#shown", "2 photos")
        browser.refresh()
        browser.says("#shown", "2 photos")
        browser.get("about:blank")
        browser.get(address)
        browser.press("/", *"0777", "ENTER")
        browser.says("#shown", "1 photo shown")
        browser.until(lambda: browser.switch_to.active_element.get_attribute("title") == "0777.jpg")
        browser.press("d")
        browser.says(".status", "Saved")
    assert listed() == ["0777.jpg"]


def test_the_sides_and_splits_of_an_unpaired_set_are_filters(browser):
    build("x", DUMMY / "cat2dog")
    with served() as (address, _):
        browser.get(address)
        browser.choose("side", "B")
        browser.says("#shown", "4 photos")
        browser.choose("split", "testB")
        assert browser.says("#shown", "1 photo shown")


def test_proposals_are_written_only_once_accepted_and_can_be_undone(flawed, browser, cli):
    with served() as (address, _):
        browser.get(address)
        browser.says("#counts", "4 proposed")
        assert listed() == []
        browser.choose("decision", "proposed")
        browser.says("#shown", "4 photos")
        browser.one("[data-action=dropAll]").click()
        browser.says(".status", "Saved: 4 photos dropped")
        assert sorted(listed()) == PROPOSED
        browser.press("u")
        browser.says("#counts", "4 proposed")
        assert listed() == []

        browser.one("[data-action=dropAll]").click()
        browser.says("#counts", "4 photos dropped")
        assert cli(*shlex.split(browser.one("#rebuild").text)[1:], "--json").json["splits"] == {"train": 3}
        assert browser.says("#rebuilt", "rebuilt")

    with served() as (address, _):
        browser.get(address)
        browser.press("l")
        browser.one("#lines [data-line^='cat/dark.jpg']").click()
        browser.says("#lines .status", "Saved")
    assert sorted(listed()) == ["cat/blurry.jpg", "cat/copy.jpg", "cat/washed_out.jpg"]


def test_two_tabs_an_editor_and_a_killed_server_lose_nothing(flawed, browser):
    with served() as (address, process):
        browser.get(address)
        first = browser.current_window_handle
        browser.switch_to.new_window("tab")
        browser.get(address)
        look_at(browser, "cat/dark.jpg", GRID)
        browser.press("k")
        browser.says(".status", "Saved")
        browser.close()
        browser.switch_to.window(first)

        with open("skip.txt", "a") as file:
            file.write("cat/b*.jpg # by hand")
        look_at(browser, "cat/fine.jpg", GRID)
        browser.press("d")
        has_state(browser, "cat/fine.jpg", GRID, "drop")
        assert has_state(browser, "cat/dark.jpg", GRID, "keep") and has_state(browser, "cat/blurry.jpg", GRID, "drop")

        process.kill()
        process.wait()
        browser.press("k")
        browser.says("#viewer .status", "Not saved")
        assert has_state(browser, "cat/fine.jpg", "#large", "drop")
    assert listed() == ["!cat/dark.jpg", "cat/b*.jpg", "cat/fine.jpg"]


def test_dropping_all_takes_the_key_after_a_filter_and_spares_what_was_kept(flawed, browser):
    with served() as (address, _):
        browser.get(address)
        browser.choose("decision", "proposed")
        browser.says("#shown", "4 photos")
        look_at(browser, "cat/dark.jpg", GRID)
        browser.press("k")
        browser.says(".status", "Saved")
        browser.press("ESCAPE")
        browser.one("select[name=decision]").send_keys("D")
        browser.says(".status", "3 photos dropped. Your earlier decision stands for 1 photo.")
        assert sorted(listed()) == ["!cat/dark.jpg", "cat/blurry.jpg", "cat/copy.jpg", "cat/washed_out.jpg"]
        assert browser.one("select[name=decision]").get_property("value") == "proposed"


def test_a_key_for_all_asks_first_without_a_filter_and_a_double_click_takes_back_one_line(flawed, browser):
    from selenium.webdriver import ActionChains
    from selenium.webdriver.support.expected_conditions import alert_is_present

    def asked(key):
        browser.one(f"[data-key={key}]").click()
        return browser.until(lambda: alert_is_present()(browser.driver))

    with served() as (address, _):
        browser.get(address)
        question = asked("D")
        assert "7 photos" in question.text
        question.accept()
        browser.says(".status", "7 photos dropped")
        asked("T").dismiss()
        browser.press("l")
        ActionChains(browser.driver).click(browser.one("#lines [data-line]")).pause(0.2).click().perform()
        browser.says("#counts", "6 photos dropped")
        browser.press("ESCAPE")
        assert len(listed()) == 6


def test_a_deleted_list_is_said_and_written_again_and_saved_does_not_outlive_an_edit(flawed, browser):
    with served() as (address, _):
        browser.get(address)
        look_at(browser, "cat/dark.jpg", GRID)
        browser.press("k")
        browser.says(".status", "Saved")
        Path("skip.txt").unlink()
        browser.says(".status", "was deleted")
        browser.press("k")
        browser.says(".status", "Saved")
        assert listed() == ["!cat/dark.jpg"]
        write("skip.txt", "cat/fine.jpg")
        assert browser.until(lambda: not browser.one("#viewer .status").text)


def test_a_reload_keeps_the_place_and_back_closes_the_large_view(browser, either):
    for number in range(150):
        save(f"in/{number:03}.jpg", scene(number))
    build("x", "in")
    within = either()
    address = browser.current_url
    browser.press("END")
    look_at(browser, "149.jpg", within)
    browser.back()
    browser.until(lambda: not browser.all("#viewer[open]"))
    top = browser.execute_script("return scrollY")
    browser.refresh()
    assert top > 1000 and browser.current_url == address
    assert browser.until(lambda: abs(browser.execute_script("return scrollY") - top) < 200)


def test_a_photo_is_found_by_its_whole_path(flawed, browser):
    with served() as (address, _):
        for path in (Path("in/cat/dark.jpg").absolute(), "in/cat/dark.jpg"):
            browser.get("about:blank")
            browser.get(address)
            browser.one("input[name=search]").send_keys(str(path))
            assert browser.says("#shown", "1 photo shown")


def test_the_table_of_objects_fits_a_narrow_window(browser, cli):
    build("x", DUMMY / "cat_boxes", validation_fraction=0.2)
    open_file(browser, cli)
    script = "const box = document.querySelector('.objects'); box.style.width = '368px'; return box.scrollWidth"
    assert browser.execute_script(script) == 368
