"""The page, in a real browser."""

import json

import numpy as np
import pytest
from playwright.sync_api import sync_playwright

import manualbp as mb
from manualbp.teach import explain
from manualbp.teach.example import EXAMPLE

TRACE = mb.backprop(EXAMPLE.network, EXAMPLE.X, EXAMPLE.Y, EXAMPLE.lam)


@pytest.fixture(scope="module")
def browser(program):
    path = program("chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def opened(browser, tmp_path):
    """Open HTML offline. The test fails on a script error, a dialog, or a request for anything else."""
    troubles = []

    def open_page(html, **options):
        (path := tmp_path / "page.html").write_text(html, encoding="utf-8")
        page = browser.new_page(offline=True, **options)
        page.on("pageerror", lambda error: troubles.append(error))
        page.on("dialog", lambda dialog: (troubles.append(dialog), dialog.dismiss()))
        page.on("request", lambda request: request.url == path.as_uri() or troubles.append(request))
        page.goto(path.as_uri())
        return page

    yield open_page
    assert not troubles


def test_stepping_and_choosing_the_example(opened):
    page = opened(explain().html())
    assert page.locator(".value:visible").count() == 2 and page.is_disabled("#back")
    page.click("#next")
    assert (page.locator(".value:visible").count(), page.locator(".edge.up").count()) == (5, 9)
    for _ in range(6):
        page.keyboard.press("ArrowRight")
    page.click("#back")
    assert page.inner_text(".step:visible h2") == "δ in layer 2"
    assert (page.locator(".delta:visible").count(), page.locator(".edge.down").count()) == (4, 4)
    for example in (0, 1):
        page.select_option("#example", index=example)
        shown = page.locator(".step:visible [data-example]:visible span").all_inner_texts()
        assert shown == [f"{x:.8f}" for x in TRACE.layers[1].delta[example].repeat(2)]


def test_clicking_a_weight(opened):
    page = opened(explain().html())
    box = page.locator('.edge[data-weight="1-1-0"] .wire').bounding_box()
    page.mouse.click(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
    lit = [edge.get_attribute("data-weight") for edge in page.locator(".edge.on").all()]
    assert lit == ["1-1-0", "2-1-1", "2-2-1", "3-1-1", "3-1-2", "3-2-1", "3-2-2"]
    assert page.inner_text("#chain").count(f"{TRACE.gradients[0][0, 0]:.8f}") == 4
    page.locator('#heat button[data-weight="3-2-1"]').last.click()
    assert f"{TRACE.gradients[2][1, 1]:.8f}" in page.inner_text("#chain")
    page.keyboard.press("Escape")
    assert page.is_hidden("#chain")


def test_the_heat_map_and_the_plot(opened):
    page = opened(explain().html())
    cells = np.array(
        [float(cell.get_attribute("title")) for cell in page.locator(".sum").first.locator("button").all()]
    )
    data, penalty, gradient = cells.reshape(3, 3, 3)
    assert not penalty[:, 0].any() and np.allclose(penalty[:, 1:], 0.05 * EXAMPLE.thetas[0][:, 1:])
    assert np.allclose([gradient, data + penalty], TRACE.gradients[0])
    central = [float(point.split(",")[1]) for point in page.get_attribute(".curve-2 polyline", "points").split()]
    assert max(central) > max(central[0], central[-1]) + 80  # down the page, and up again


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_every_step_fits_a_phone_and_is_typeset(scheme, opened):
    net = mb.Network.random([3, 9, 2, 2, 4], hidden=["relu", "tanh", {"sigmoid": 2}], output="softmax", seed=0)
    html = explain(net, np.eye(3), [0, 1, 3], 1, [1, 2, 3], weight=(1, 1, 1), mistake="not-averaged").html()
    page = opened(html, viewport={"width": 360, "height": 640}, color_scheme=scheme)
    assert page.is_visible("#chain mfrac")
    for step in range(page.locator(".step").count()):
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
        page.select_option("#step", index=step)
    assert "\\" not in "".join(page.locator("math").all_text_contents())
    ink = page.evaluate("parseInt(getComputedStyle(document.body).color.slice(4))")
    assert (ink > 128) == (scheme == "dark")


def test_text_from_a_file_stays_text(opened, cli, tmp_path):
    note = "</title></script><script>alert(1)</script>{{ 1 + 1 }}"
    (path := tmp_path / "<img src=x onerror=alert(1)>.json").write_text(json.dumps(EXAMPLE.to_dict() | {"name": note}))
    assert cli("explain", path, "--html", tmp_path / "out.html")[0] == 0
    page = opened((tmp_path / "out.html").read_text(encoding="utf-8"))
    assert f"{path.name} ({note})" in page.inner_text("h1")


def test_two_in_a_notebook_keep_to_themselves(opened):
    page = opened('<meta charset="utf-8">' + explain()._repr_html_() * 2, viewport={"width": 1000, "height": 1600})
    first, second = page.frames[1:]
    first.click("#next")
    assert first.inner_text(".step:visible h2") == "Forward through layer 1"
    assert second.inner_text(".step:visible h2") == "The network and its data"
