"""The labelling page, in Chromium."""

import shutil
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

from shiftlab.data.readers.image_table import Listed, read_table
from shiftlab.labelling.page import render
from shiftlab.labelling.sheet import Sheet
from shiftlab.preprocessing import AS_IT_IS
from tests.helpers import digit_image

pytestmark = pytest.mark.browser
ODD = '</script><b>"bold", é</b>', "=1+1", "cat", "cow"


@pytest.fixture(scope="module")
def browser():
    if not (program := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("needs chromium on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def open_page(browser):
    context, problems = browser.new_context(), []

    def opened(classes):
        sheet = Sheet()
        for number, label in enumerate([classes[-1], "", "", "", ""]):
            digit_image(number, 0).save(image := Path(f"<i>,'{number}'.png"))
            sheet.add(Listed(image, label, use="test" * (number == 4)))
        Path("page.html").write_bytes(render(sheet, classes, AS_IT_IS, Path("labels.csv")))
        page = context.new_page()
        page.on("pageerror", lambda error: problems.append(error))
        page.on("request", lambda asked: asked.url.startswith("http") and problems.append(asked))
        page.on("dialog", lambda dialog: dialog.accept())
        page.goto(Path("page.html").absolute().as_uri())
        return page

    yield opened
    context.close()
    assert not problems


def saved(page):
    with page.expect_download() as download:
        page.click("#save")
    download.value.save_as(file := Path("downloads", download.value.suggested_filename))
    assert file.name == "labels.csv"
    listed = read_table(file)
    assert all(each.path.is_file() for each in listed)
    assert [each.use for each in listed] == ["", "", "", "", "test"]
    return [each.label for each in listed]


def test_clicks_and_keys_fill_the_sheet_and_outlive_a_reload(open_page):
    page = open_page(ODD)
    assert page.evaluate("document.getElementById('picture').naturalWidth") == 20
    page.get_by_role("button", name="bold").click()
    for key in ("1", "c", "ArrowLeft", "Backspace", "ArrowRight", "o"):
        page.keyboard.press(key)
    page.reload()
    assert page.inner_text("#progress") == "3 of 4 labeled"
    assert page.locator("b, i").count() == 0
    assert saved(page) == ["cow", ODD[0], "=1+1", "", "cow"]
    assert ",'=1+1," in Path("downloads/labels.csv").read_text("utf-8")


def test_among_many_classes_one_is_found_by_name(open_page):
    page = open_page([f"part {number}" for number in reversed(range(50))])
    for typed in ("PART 1", "42", "no such"):
        page.keyboard.type(typed)
        page.keyboard.press("Enter")
    assert saved(page) == ["part 0", "part 1", "part 42", "", ""]
