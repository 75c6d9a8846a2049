"""The lesson's page, in a real browser."""

import json
import re
from functools import cache

import numpy as np
import pytest

import manualbp as mb
from manualbp.teach import explain
from manualbp.teach.example import EXAMPLE

TRACE = mb.backprop(EXAMPLE.network, EXAMPLE.X, EXAMPLE.Y, EXAMPLE.lam)
HALL, PHONE = (1280, 720), (390, 664)
WIDE = [4, 6, 5, 3]

# Whether an element lies wholly between the sticky bar and the foot of the window.
IN_VIEW = """(element) => {
  const box = element.getBoundingClientRect(), bar = document.querySelector("nav");
  const top = bar.contains(element) ? 0 : bar.getBoundingClientRect().bottom;
  const across = box.left >= 0 && box.right <= innerWidth;
  return box.height > 0 && box.top >= top - 1 && box.bottom <= innerHeight + 1 && across;
}"""
# Whatever is open and reaches past its card or the window, is scrolled sideways, or is written under 11 px.
UNREADABLE = """() => all("main :is(p, dd, math, .column, [role=cell], code, .scroll, svg text, button)")
  .filter((element) => element.getClientRects().length)
  .filter((element) => {
    const box = element.getBoundingClientRect();
    const frame = (element.closest(".card") ?? document.body).getBoundingClientRect();
    const { a, b } = element.getScreenCTM?.() ?? new DOMMatrix();
    const size = parseFloat(getComputedStyle(element).fontSize) * Math.hypot(a, b);
    const overflows = element instanceof HTMLElement && element.scrollWidth > element.clientWidth + 1;
    return box.left < frame.left || box.right > frame.right || overflows || size < 11;
  })
  .map((element) => element.textContent.trim().slice(0, 60))"""


@cache
def lesson(*sizes, mistake=None):
    if not sizes:
        return explain(mistake=mistake).html()
    net = mb.Network.random(sizes, "tanh", seed=0)
    X = np.random.default_rng(0).normal(size=(2, sizes[0]))
    return explain(net, X, np.eye(sizes[-1])[:2], 0.5, mistake=mistake).html()


def digits(x):
    return f"{x:.8f}".replace("-", "−")


def in_view(page, selector):
    found = page.locator(f"{selector}:visible").evaluate_all(f"(all) => all.map({IN_VIEW})")
    return bool(found) and all(found)


def place(page):
    """The heading, and what the menus and the count say."""
    return page.evaluate(
        """() => [document.querySelector("main > section:not([hidden]) h2").textContent.trim(),
                  one("step").selectedIndex + 1, one("example").selectedIndex + 1, one("count").textContent]"""
    )


def test_stepping_and_choosing_the_example(opened):
    page = opened(lesson())
    assert page.locator(".value:visible").count() == 2 and page.get_attribute("#back", "aria-disabled") == "true"
    page.click("#next")
    assert (page.locator(".value:visible").count(), page.locator(".edge.up").count()) == (5, 9)
    for _ in range(6):
        page.keyboard.press("ArrowRight")
    page.click("#back")
    assert place(page) == ["δ in layer 2", 7, 1, "step 7 of 17"]
    assert (page.locator(".delta:visible").count(), page.locator(".edge.down").count()) == (4, 4)
    for example in (0, 1):
        page.select_option("#example", index=example)
        shown = page.locator(".step [role=cell]:is(span):visible").all_inner_texts()
        assert shown == [digits(x) for x in TRACE.layers[1].delta[example].repeat(2)]


def test_a_reload_a_link_and_back_come_to_the_same_place(opened):
    page = opened(lesson())
    page.select_option("#step", index=6)
    page.select_option("#example", index=1)
    at_step = place(page)
    page.click('.edge[data-weight="1-2-1"] .handle')
    at_weight, link = place(page), page.url
    assert at_weight[0].startswith("The chain rule") and at_weight[1:] == [7, 2, "step 7 of 17"]
    page.reload()
    assert place(page) == at_weight and page.get_attribute(".edge.chosen", "data-weight") == "1-2-1"
    page.go_back()
    assert place(page) == at_step
    page.goto("about:blank")
    page.go_back()
    assert place(page) == at_step
    page.go_back()
    page.go_back()
    assert place(page) == ["The network and its data", 1, 1, "step 1 of 17"]
    assert place(opened(lesson(), at="#" + link.split("#")[1])) == at_weight


def test_a_link_from_another_lesson_opens_the_nearest_place(opened):
    page = opened(lesson(), at="#step-99/example-7/weight-9-9-9/equation-77")
    assert place(page) == ["Three gradients", 17, 2, "step 17 of 17"]


@pytest.mark.parametrize(("sizes", "size", "lines"), [((), HALL, 23), (WIDE, HALL, 83), ((3, 3, 3, 4), HALL, 40)])
def test_the_middle_of_every_line_is_that_weight(sizes, size, lines, opened):
    click_each = """() => all(".edge").map((edge) => {
      const box = edge.querySelector(".wire").getBoundingClientRect();
      const [clientX, clientY] = [box.x + box.width / 2, box.y + box.height / 2];
      const click = new MouseEvent("click", { clientX, clientY, bubbles: true });
      document.elementFromPoint(clientX, clientY).dispatchEvent(click);
      return [edge.dataset.weight, location.hash.split("weight-")[1]];
    })"""
    clicked, chosen = zip(*opened(lesson(*sizes), size=size).evaluate(click_each), strict=True)
    assert len(clicked) == lines and chosen == clicked


def test_on_a_phone_every_dot_is_24_px_across(opened):
    missed = """(rim) => all(".edge").filter((edge) => {
      const box = edge.querySelector(".pad").getBoundingClientRect();
      const [x, y] = [box.x + box.width / 2, box.y + box.height / 2];
      return rim.some(([dx, dy]) => edgeAt({ target: svg, clientX: x + dx, clientY: y + dy }) !== edge);
    }).map((edge) => edge.dataset.weight)"""
    page = opened(lesson(), at="#step-8", size=PHONE)
    assert page.evaluate(missed, [[-11.5, 0], [11.5, 0], [0, -11.5], [0, 11.5]]) == []


@pytest.mark.parametrize("size", [HALL, PHONE])
def test_a_double_tap_opens_one_weight(size, opened):
    page = opened(lesson(), at="#step-7", size=size)
    page.evaluate("scrollTo(0, 30)")
    dot = page.locator('.edge[data-weight="2-1-1"] circle:visible')
    before = dot.bounding_box()
    dot.dblclick()
    assert page.url.endswith("weight-2-1-1") and dot.bounding_box() == pytest.approx(before, abs=1)
    assert in_view(page, ".answer")
    page.select_option("#step", index=11)
    page.evaluate("() => { window.clicks = 0; main.addEventListener('click', () => clicks++); }")
    page.locator('.heat button[data-weight="1-2-1"]').last.dblclick()
    assert page.url.endswith("weight-1-2-1") and page.evaluate("clicks") == 1


def test_a_click_beside_a_line_takes_the_nearest(opened):
    page = opened(lesson())
    box = page.locator('.edge[data-weight="1-1-0"] .wire').bounding_box()
    page.mouse.click(box["x"] + box["width"] * 0.4 + 5, box["y"] + box["height"] * 0.6)
    lit = [edge.get_attribute("data-weight") for edge in page.locator(".edge.on").all()]
    assert lit == ["1-1-0", "2-1-1", "2-2-1", "3-1-1", "3-1-2", "3-2-1", "3-2-2"]
    page.keyboard.press("Escape")
    assert page.is_hidden("#chain")


@pytest.mark.parametrize("size", [HALL, PHONE])
def test_a_chain_rule_opens_at_its_answer_and_page_down_reads_on(size, opened):
    page = opened(lesson(), at="#step-12/example-2", size=size)
    page.locator('.heat button[data-weight="1-2-1"]').last.click()
    assert in_view(page, ".answer")
    assert page.inner_text(".answer").count(digits(TRACE.gradients[0][1, 1])) == 2
    assert "example 2 of 2" in page.inner_text(".answer")
    for _ in range(5):
        page.keyboard.press("PageDown")
    assert in_view(page, "#chain [role=row]:last-child")


@pytest.mark.parametrize("size", [HALL, PHONE])
def test_next_goes_to_the_top_of_the_next_step(size, opened):
    page = opened(lesson(*WIDE), at="#step-9", size=size)
    page.keyboard.press("PageDown")
    assert page.evaluate("scrollY") > 300 and place(page)[1] == 9
    page.click("#next")
    assert in_view(page, "h2") and in_view(page, "#count") and place(page)[3] == "step 10 of 17"


def test_page_down_goes_on_once_a_step_has_been_seen(opened):
    page = opened(lesson())
    page.keyboard.press("PageDown")
    assert place(page)[1] == 2


@pytest.mark.parametrize(("sizes", "least"), [((), 24), (WIDE, 20)])
def test_the_heat_map_fills_a_lecture_halls_screen(sizes, least, opened):
    page = opened(lesson(*sizes))
    for step in (12, 13, 14):
        page.select_option("#step", index=step - 1)
        assert in_view(page, ".heat button")
        assert (
            page.locator(".heat button:visible").first.evaluate("(e) => parseFloat(getComputedStyle(e).fontSize)")
            >= least
        )


def heat(page):
    """The first heat map on show: its data term, its penalty and its gradient."""
    cells = page.locator(".heat:visible").first.locator("button").evaluate_all("(all) => all.map((e) => e.title)")
    return np.array([float(cell.replace("−", "-")) for cell in cells]).reshape(3, 3, 3).transpose(0, 2, 1)


def test_the_heat_map_and_the_plot(opened):
    page = opened(lesson(), at="#step-12")
    data, penalty, gradient = heat(page)
    assert not penalty[:, 0].any() and np.allclose(penalty[:, 1:], 0.05 * EXAMPLE.thetas[0][:, 1:])
    assert np.allclose([gradient, data + penalty], TRACE.gradients[0])
    central = [float(point.split(",")[1]) for point in page.get_attribute(".curve-2 polyline", "points").split()]
    assert max(central) > max(central[0], central[-1]) + 80  # down the page, and up again


@pytest.mark.parametrize(("sizes", "scheme"), [((), "light"), (WIDE, "dark")])
def test_all_of_it_is_readable_on_a_phone(sizes, scheme, opened):
    page = opened(lesson(*sizes, mistake="penalty-on-bias"), size=PHONE, scheme=scheme)
    for at in [*(f"step-{step}" for step in range(1, 19)), "weight-1-1-1", "equation-13"]:
        page.evaluate(f"show(placeIn('#{at}'))")
        assert page.evaluate(UNREADABLE) == [] and page.evaluate("document.documentElement.scrollWidth") == 390, at
    ink = page.evaluate("parseInt(getComputedStyle(document.body).color.slice(4))")
    assert (ink > 128) == (scheme == "dark")


def test_every_activation_is_typeset(opened):
    hidden = ["relu", {"sigmoid": 2}, "leaky_relu", "gelu", "softplus", "linear"]
    net = mb.Network.random([1, 1, 1, 1, 1, 1, 1, 2], hidden, "softmax", seed=0)
    page = opened(explain(net, [[1], [2]], [0, 1], 1, [1, 2], weight=(1, 1, 1)).html(), size=PHONE)
    assert page.locator("#chain mfrac").count() and page.evaluate(UNREADABLE) == []
    assert not re.search(r"[\\{}^_]|exp", "".join(page.locator("math").all_text_contents()))


@pytest.mark.parametrize(("at", "size"), [("#step-7", HALL), ("#step-14", PHONE)])
def test_the_focus_is_always_in_sight(at, size, opened):
    page = opened(lesson(), at=at, size=size)
    stops = page.locator(":is(button, select, a, .edge):visible").count()
    seen = """() => {
      const element = document.activeElement, style = getComputedStyle(element);
      const wire = element.querySelector(".wire");
      const ring = wire ? getComputedStyle(wire).strokeWidth : style.outlineWidth;
      return [(%s)(element), style.opacity, parseFloat(ring) >= 3];
    }"""
    for key in ["Tab"] * stops + ["Shift+Tab"] * (stops - 1):
        page.keyboard.press(key)
        assert page.evaluate(seen % IN_VIEW) == [True, "1", True], page.evaluate("document.activeElement.outerHTML")


def test_the_focus_follows_a_chain_rule_and_comes_back(opened):
    page = opened(lesson(), at="#step-7")
    page.focus('.edge[data-weight="1-1-1"]')
    page.keyboard.press("Enter")
    assert in_view(page, "#chain h2:focus")
    page.keyboard.press("Escape")
    assert page.get_attribute(":focus", "data-weight") == "1-1-1"
    assert page.locator(":focus").evaluate("(edge) => getComputedStyle(edge).outlineStyle") == "none"


@pytest.mark.parametrize("way", ["Escape", "the page's Back", "the browser's Back"])
def test_the_focus_returns_to_the_very_cell_or_link_that_was_used(way, opened):
    page = opened(lesson(), at="#step-12")
    leave = {"Escape": lambda: page.keyboard.press("Escape"), "the page's Back": lambda: page.click("#back")}
    cell = page.locator('.heat button[data-weight="1-2-1"]').last
    link = page.locator("#chain a").last
    for opener in (cell, link):
        opener.press("Enter")
    for opener in (link, cell):
        leave.get(way, page.go_back)()
        assert opener.evaluate("(element) => element === document.activeElement") and in_view(page, ":focus")


def test_beside_a_mistake_a_chain_rule_says_that_it_is_the_right_one(opened):
    page = opened(lesson(mistake="penalty-on-bias"), at="#step-18/weight-1-1-0")
    assert place(page)[0].startswith("The right chain rule")
    assert page.inner_text(".faulty mark") == digits(TRACE.gradients[0][0, 0] + 0.05 * EXAMPLE.thetas[0][0, 0])
    page.press('.edge[data-weight="1-1-1"]', "Enter")
    assert page.inner_text(".faulty") == "This is worked without the mistake, which gives the same here."
    assert "[1,1], without the mistake" in str(explain(weight=(1, 1, 1), mistake="penalty-on-bias"))


def test_a_mistake_shows_its_working_with_the_spoiled_numbers_marked(opened):
    page = opened(lesson(mistake="penalty-on-bias"))
    assert in_view(page, ".finding:first-of-type")
    assert page.locator(".finding").last.locator("mark").all_inner_texts() == ["0.1", "0.00500000"]
    _, penalty, gradient = heat(page)
    assert np.allclose(penalty, 0.05 * EXAMPLE.thetas[0])
    assert np.allclose(gradient[:, 0], TRACE.gradients[0][:, 0] + penalty[:, 0])
    marked = page.locator(".heat .spoiled").evaluate_all("(all) => all.map((cell) => cell.dataset.weight)")
    assert len(marked) == 14 and all(weight.endswith("-0") for weight in marked)

    page = opened(lesson(mistake="hidden-derivative-missing"))
    assert page.locator("#network .spoiled:visible").all_text_contents()[-2:] == ["−1.094", "0.765"]
    assert page.locator("#network .spoiled:visible").count() == 5


def test_a_step_prints_on_one_sheet_without_the_controls(opened):
    page = opened(lesson(), at="#step-7", scheme="dark")
    page.emulate_media(media="print")
    assert page.is_hidden("nav") and page.evaluate("getComputedStyle(document.body).color") == "rgb(28, 33, 40)"
    assert len(re.findall(rb"/Type /Page\b", page.pdf(format="Letter"))) == 1


def test_step_1_names_the_activations_and_the_loss(opened):
    page = opened(lesson(*WIDE))
    assert page.locator("dd:visible").all_inner_texts() == ["tanh", "sigmoid", "cross-entropy"]


def test_matrices_stand_in_brackets(opened):
    corners = """(columns) => [[columns.firstElementChild, "::before"], [columns.lastElementChild, "::after"]]
      .map(([column, side]) => getComputedStyle(column.querySelector(".entries"), side))
      .map((style) => [style.borderTopWidth, style.borderLeftWidth, style.borderRightWidth].map(parseFloat))"""
    assert opened(lesson()).locator(".columns").first.evaluate(corners) == [[2, 2, 0], [2, 0, 2]]


def test_an_equations_number_leads_to_it_and_back(opened):
    page = opened(lesson(), at="#step-7")
    targets = page.locator("a").evaluate_all(
        "(all) => all.map((a) => one(a.hash.slice(1))?.querySelector('b').textContent === a.textContent)"
    )
    assert len(targets) > 40 and all(targets)
    page.click(".step .equation a:visible >> text=(11)")
    assert in_view(page, "#equation-11") and in_view(page, ".close")
    page.go_back()
    assert place(page)[0] == "δ in layer 2"


def test_numbers_are_plain_and_whole(opened):
    net = mb.Network([[[0.0, 1.0], [3e-9, -2e-8]], [[0.0, 2e-7, 1.0]]], "linear", "linear", "squared_error")
    page = opened(explain(net, [[2000.0]], [[1.0]], 1).html(), at="#step-4", size=PHONE)
    text = page.text_content("main") + "".join(
        page.locator("template").evaluate_all("(all) => all.map((t) => t.content.textContent)")
    )
    assert not re.search(r"\de[-−+]\d", text) and "(2×10⁻⁷)²" in text
    assert page.text_content('.node[data-layer="0"] .value').strip() == "2000"
    split = """() => [...document.querySelectorAll("[role=cell]")].flatMap((cell) => [...cell.childNodes])
      .flatMap((node) => [...(node.data ?? "").matchAll(/−?[\\d.]+(×10[⁻⁰¹²³⁴-⁹]+)?/g)].filter((found) => {
        const range = new Range();
        range.setStart(node, found.index), range.setEnd(node, found.index + found[0].length);
        return range.getClientRects().length > 1;
      }))"""
    assert page.evaluate(split) == []


def test_text_from_a_file_stays_text(opened, cli, tmp_path):
    note = "</title></script><script>alert(1)</script>{{ 1 + 1 }}"
    (path := tmp_path / "<img src=x onerror=alert(1)>.json").write_text(json.dumps(EXAMPLE.to_dict() | {"name": note}))
    assert cli("explain", path, "--html", tmp_path / "out.html")[0] == 0
    page = opened((tmp_path / "out.html").read_text(encoding="utf-8"))
    assert f"{path.name} ({note})" in page.inner_text("h1")


def test_two_in_a_notebook_keep_to_themselves(opened):
    page = opened('<meta charset="utf-8">' + explain()._repr_html_() * 2, size=(1000, 1600))
    first, second = page.frames[1:]
    first.click("#next")
    assert first.inner_text("h2:visible") == "Forward through layer 1"
    assert second.inner_text("h2:visible") == "The network and its data"
    first.click(".equation a:visible >> nth=0")
    assert first.is_visible("#equation-1") and "#" not in page.url
