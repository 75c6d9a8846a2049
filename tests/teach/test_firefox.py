"""The main uses of each page, in Firefox. The other tests run in Chromium."""

import base64
import io

import pytest
from pypdf import PdfReader
from selenium import webdriver
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.common.by import By

from manualbp.teach import explain
from manualbp.teach.exercise.cases import Design
from manualbp.teach.exercise.folder import write_exercises
from manualbp.verify import Case

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def firefox(program):
    options = webdriver.FirefoxOptions()
    options.binary_location = program("firefox-esr")
    options.add_argument("--headless")
    service = webdriver.FirefoxService(program("geckodriver"))
    with webdriver.Firefox(options, service) as browser:
        yield browser


def find(browser, selector):
    """The last that is on show."""
    return [each for each in browser.find_elements(By.CSS_SELECTOR, selector) if each.is_displayed()][-1]


def reopen(browser, path):
    """In a new tab, after closing the old one."""
    old = browser.current_window_handle
    browser.switch_to.new_window("tab")
    new = browser.current_window_handle
    browser.switch_to.window(old)
    browser.close()
    browser.switch_to.window(new)
    browser.get(path.as_uri())
    browser.execute_script("return window.restored")


@pytest.mark.parametrize("width", [1280, 500])
def test_a_lesson_steps_opens_a_weight_in_place_and_returns_the_focus(width, firefox, tmp_path):
    (path := tmp_path / "lesson.html").write_text(explain(mistake="penalty-on-bias").html(), encoding="utf-8")
    firefox.set_window_size(width, 800)
    firefox.get(path.as_uri() + "#step-5")
    find(firefox, "#next").click()
    ActionChains(firefox).send_keys(Keys.ARROW_RIGHT).perform()
    assert find(firefox, "section:not([hidden]) h2").text == "δ in layer 2"
    dot = find(firefox, '.edge[data-weight="2-1-1"] circle')
    before = dot.rect
    for leave in (lambda: ActionChains(firefox).send_keys(Keys.ESCAPE).perform(), firefox.back):
        ActionChains(firefox).pause(0.5).double_click(dot).perform()
        assert firefox.current_url.endswith("weight-2-1-1") and dot.rect == before
        assert find(firefox, "#chain h2").text.startswith("The right chain rule")
        assert firefox.execute_script("return document.documentElement.scrollWidth <= innerWidth")
        leave()
        assert firefox.switch_to.active_element.get_attribute("data-weight") == "2-1-1"


def test_an_exercise_marks_keeps_and_clears_its_answers(firefox, tmp_path):
    write_exercises(tmp_path, Design([2, 2, 1], "sigmoid", "sigmoid", "cross_entropy", 0.0, 1), 1, 0, paper=False)
    case, path = Case.from_json((tmp_path / "exercise-01.json").read_text()), tmp_path / "exercise-01.html"
    right, without_bias = case.thetas[0][0] @ [1, *case.X[0]], case.thetas[0][1, 1:] @ case.X[0]
    firefox.get(path.as_uri())
    typed = f"{right:.2f}\u200b{Keys.ENTER}{without_bias:.2f}{Keys.ENTER}"
    find(firefox, "#z-1-1-1").send_keys(typed.replace("-", "\u2011"))
    for _ in range(2):
        assert find(firefox, "#score").text == "1 of 18 right"
        assert "The bias is left out" in find(firefox, "#on-z-1-2-1").text
        reopen(firefox, path)
    find(firefox, "#clear").click()
    firefox.refresh()
    firefox.execute_script("return window.restored")
    assert find(firefox, "#z-1-1-1").get_property("value") == "" and find(firefox, "#score").text == "0 of 18 right"


def test_an_exam_keeps_its_answers_and_prints_its_number_on_every_sheet(firefox, tmp_path):
    write_exercises(tmp_path, Design([3, 4, 3], "tanh", "softmax", "cross_entropy", 0.5, 4), 1, 0, paper=True)
    firefox.get((tmp_path / "exercise-01.html").as_uri())
    find(firefox, "#gradient-2-3-4").send_keys("0.1234")
    reopen(firefox, tmp_path / "exercise-01.html")
    sheets = [sheet.extract_text() for sheet in PdfReader(io.BytesIO(base64.b64decode(firefox.print_page()))).pages]
    assert len(sheets) > 1 and all("Exercise 01" in text and "Name:" in text for text in sheets)
    assert "0.1234" in sheets[-1]
