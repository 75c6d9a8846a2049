import pytest
from playwright.sync_api import sync_playwright


@pytest.fixture(scope="package")
def tab(program):
    """One tab for all the tests, since opening one costs more than most of them."""
    path = program("chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path).new_page(offline=True, reduced_motion="reduce")


@pytest.fixture
def opened(tab, tmp_path):
    """Open HTML offline. The test fails on a script error, a dialog, or a request for anything else."""
    troubles = []
    listeners = {
        "pageerror": lambda error: troubles.append(error),
        "dialog": lambda dialog: (troubles.append(dialog), dialog.dismiss()),
        "request": lambda request: request.url.startswith(tmp_path.as_uri()) or troubles.append(request),
    }

    def open_page(html, at="", size=(1280, 720), scheme="light"):
        path = tmp_path / f"page-{len(list(tmp_path.glob('page-*')))}.html"
        path.write_text(html, encoding="utf-8")
        tab.set_viewport_size({"width": size[0], "height": size[1]})
        tab.emulate_media(media="screen", color_scheme=scheme)
        tab.goto(path.as_uri() + at)
        tab.evaluate("window.restored")  # an exercise's answers
        return tab

    for event, listener in listeners.items():
        tab.on(event, listener)
    yield open_page
    if tab.url.startswith("file:"):
        tab.evaluate("() => { try { localStorage.clear(); } catch {} }")
    for event, listener in listeners.items():
        tab.remove_listener(event, listener)
    assert not troubles
