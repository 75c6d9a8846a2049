"""The exercises: their files, their numbers, and the marking in a real browser."""

import io
import json
import math
import random
import re
from functools import cache

import numpy as np
import pytest
from pypdf import PdfReader
from scipy.stats import norm

import manualbp as mb
from manualbp.activations import ELEMENTWISE
from manualbp.mistakes import recipe
from manualbp.mistakes.catalogue import CATALOGUE
from manualbp.teach.exercise.blanks import Sheet
from manualbp.teach.exercise.cases import Design, cases, draw
from manualbp.teach.exercise.pages import question, solution
from manualbp.teach.exercise.rounding import allowance
from manualbp.teach.numbers import Numbers, Side, traced
from manualbp.verify import Case

SMALL = Design([2, 2, 1], "sigmoid", "sigmoid", "cross_entropy", 0.0, 1)
RICH = Design([2, 3, 2], "tanh", "softmax", "cross_entropy", 0.5, 2)
EVERY_ACTIVATION = [
    Design([2, 2, 2, 1], [hidden, {"sigmoid": 2}], hidden, "squared_error", 0.7, 3) for hidden in ELEMENTWISE
]


def r(x):
    return round(float(x), 4)


# g and g′ as a student takes them on a calculator, writing down four decimals at every turn.
ROUNDED = {
    "sigmoid": (lambda z: 1 / (1 + r(math.exp(-z))), lambda z, a: a * (1 - a)),
    "{'sigmoid': 2.0}": (lambda z: 1 / (1 + r(math.exp(-2 * z))), lambda z, a: 2 * r(a * (1 - a))),
    "tanh": (math.tanh, lambda z, a: 1 - r(a * a)),
    "relu": (lambda z: max(z, 0), lambda z, a: z > 0),
    "leaky_relu": (lambda z: max(z, 0.01 * z), lambda z, a: 1 if z > 0 else 0.01),
    "gelu": (lambda z: z * r(norm.cdf(z)), lambda z, a: r(norm.cdf(z)) + r(z * r(norm.pdf(z)))),
    "softplus": (lambda z: math.log(1 + r(math.exp(z))), lambda z, a: 1 / (1 + r(math.exp(-z)))),
    "linear": (lambda z: z, lambda z, a: 1),
}


def on_paper(case, slips=None):
    """Every blank by its id, rounded at each step. A slip is added to its blank, and the work goes on from there."""
    work, depth, m = {}, len(case.thetas), len(case.X)
    hidden = case.hidden if isinstance(case.hidden, list) else [case.hidden] * (depth - 1)
    kinds = dict(enumerate(map(str, [*hidden, case.output]), start=1))

    def write(kind, l, e, values):
        ids = [f"{kind}-{l}-{i}-{e}" for i in range(1, len(values) + 1)]
        work.update({id: r(value + (slips or {}).get(id, 0)) for id, value in zip(ids, values, strict=True)})
        return [work[id] for id in ids]

    sums = [np.zeros(theta.shape) for theta in case.thetas]
    for e, (x, y) in enumerate(zip(case.X, case.Y, strict=True), start=1):
        z, a = {}, {0: list(x)}
        for l, theta in enumerate(case.thetas, start=1):
            z[l] = write("z", l, e, [sum(map(r, row * [1, *a[l - 1]])) for row in theta])
            if kinds[l] == "softmax":
                powers = [r(math.exp(each)) for each in z[l]]
                a[l] = write("a", l, e, [power / sum(powers) for power in powers])
            else:
                a[l] = write("a", l, e, list(map(ROUNDED[kinds[l]][0], z[l])))
        error = a[depth] - y
        for l in range(depth, 0, -1):
            if l < depth or case.loss == "squared_error":
                error = np.multiply(error, [r(ROUNDED[kinds[l]][1](*pair)) for pair in zip(z[l], a[l], strict=True)])
            delta = write("delta", l, e, error)
            sums[l - 1] += np.outer(delta, [1, *a[l - 1]]).round(4)
            error = (case.thetas[l - 1][:, 1:].T * delta).round(4).sum(axis=1)
    for l, (Delta, theta) in enumerate(zip(sums, case.thetas, strict=True), start=1):
        for j in range(theta.shape[1]):
            write("gradient", l, j, (Delta[:, j] / m).round(4) + (r(case.lam / m) * theta[:, j] * (j > 0)).round(4))
    return work


def by_id(sheet):
    return dict(zip((blank.id for blank in sheet.blanks()), sheet.flat().tolist(), strict=True))


def exact(case):
    values = traced(case)
    return Sheet(values.z, values.a, values.delta, values.gradients)


def with_mistake(case, mistake):
    p = recipe.Pass.of(case)
    layers = list(recipe.backward(p, [recipe.Change(mistake, CATALOGUE[mistake].variants[0])]))[::-1]
    return Sheet(p.z, p.a[1:], [layer.delta for layer in layers], [layer.gradient for layer in layers])


@cache
def first_case(rich):
    return next(cases(RICH if rich else SMALL, 1, seed=1))


def page_of(case, paper=False):
    """The library stands in for JAX, which would be compiled anew for each design."""
    side = Side.of(case, traced)
    return question(Numbers(case, side, side), "Exercise 07", paper)


def marks(page, answers):
    """Fill in these blanks and empty the rest. Returns the mark of each, and its words."""
    fill = """(answers) => {
      for (const input of inputs) input.value = answers[input.id] ?? "";
      inputs[0].dispatchEvent(new Event("change", { bubbles: true }));
      const marked = inputs.filter((input) => input.value);
      const mark = (blank) => [blank.dataset.mark, blank.querySelector("output").textContent];
      return Object.fromEntries(marked.map((input) => [input.id, mark(input.parentElement)]));
    }"""
    return page.evaluate(fill, {id: str(value) for id, value in answers.items()})


def contents(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*.*")}


def test_the_files_differ_between_students_and_repeat_with_the_seed(cli, tmp_path):
    for folder, count, seed in [("a", 3, 1), ("b", 2, 1), ("c", 1, 2)]:
        assert cli("exercise", tmp_path / folder, "--sizes", "2,2,1", "--count", count, "--seed", seed)[0] == 0
    a, b, c = (contents(tmp_path / folder) for folder in "abc")
    kinds = ["exercise-0{}.json", "exercise-0{}.html", "solutions/exercise-0{}.html"]
    assert set(a) == {kind.format(k) for kind in kinds for k in (1, 2, 3)}
    assert len({*a.values(), *c.values()}) == 12 and b.items() <= a.items()
    assert cli("explain", tmp_path / "a" / "exercise-02.json")[0] == 0


def test_the_options_reach_the_case(cli, tmp_path):
    options = ["--hidden", "relu", "--output", "linear", "--loss", "squared_error", "--lam", "0.5", "--examples", 2]
    assert cli("exercise", tmp_path, "--sizes", "3,2,2", *options)[0] == 0
    case = Case.from_json((tmp_path / "exercise-01.json").read_text())
    assert (case.sizes, len(case.X), case.lam) == ((3, 2, 2), 2, 0.5)
    assert (case.hidden, case.output, case.loss) == ("relu", "linear", "squared_error")


def test_a_handed_out_exercise_is_never_replaced_by_another(cli, tmp_path):
    cli("exercise", tmp_path)
    before = contents(tmp_path)
    status, output = cli("exercise", tmp_path, "--seed", 5, "--count", 2)
    assert status == 2 and "nothing was written" in output and contents(tmp_path) == before
    assert cli("exercise", tmp_path, "--paper")[0] == 0
    assert b'id="key"' not in contents(tmp_path)["exercise-01.html"]


def test_an_exams_folder_keeps_no_page_with_answers(cli, tmp_path):
    cli("exercise", tmp_path, "--count", 3)
    (tmp_path / "exercise-03.html").rename(tmp_path / "spare.html")
    (tmp_path / "index.html").write_text("<h1>Week 3</h1>")
    before = contents(tmp_path)
    status, output = cli("exercise", tmp_path, "--paper")
    assert status == 2 and "written: exercise-02.html, spare.html. " in output and contents(tmp_path) == before
    (tmp_path / "spare.html").unlink()
    assert [cli("exercise", tmp_path, "--paper", "--count", count)[0] for count in (2, 1)] == [0, 0]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--sizes", "2"], "at least one layer"),
        (["--sizes", "2,0,1"], "1 or more"),
        (["--sizes", "784,30,10"], "limit is 16"),
        (["--examples", "1000000000"], "blanks on a page"),
        (["--count", "0"], "1 or more"),
        (["--count", "1000000"], "limit is 2,000"),
        (["--output", "softmax"], "two outputs or more"),
        (["--output", "linear"], "squared_error"),
        (["--hidden", "swish"], "unknown activation"),
        (["--lam", "-1"], "lam"),
        (["--lam", "nan"], "lam"),
    ],
)
def test_bad_input_writes_nothing(options, words, cli, tmp_path):
    status, output = cli("exercise", tmp_path / "out", *options)
    assert status == 2 and words in output and not (tmp_path / "out").exists()


COMMON = [
    "sign-flipped", "hidden-derivative-missing", "derivative-of-activation", "derivative-formula-on-z",
    "drops-last-column", "bias-gradient-zero", "bias-gradient-summed", "extra-output-derivative",
]  # fmt: skip
WITH_A_PENALTY = ["penalty-on-bias", "penalty-missing", "penalty-not-averaged", "not-averaged", "last-example-only"]


@pytest.mark.parametrize(("design", "mistakes"), [(SMALL, COMMON), (RICH, COMMON + WITH_A_PENALTY)])
def test_the_numbers_suit_a_calculator_and_expose_the_common_mistakes(design, mistakes):
    for case in cases(design, 5, seed=3):
        given = np.concatenate([*case.thetas, case.X], axis=None)
        assert (given == given.round(1)).all() and np.abs(given).min() >= 0.2 and np.abs(given).max() <= 1.5
        for mistake in mistakes:
            assert np.abs(with_mistake(case, mistake).flat() - exact(case).flat()).max() > 0.002, mistake


def test_a_relu_exercise_has_a_live_unit_and_a_dead_one():
    for case in cases(Design([2, 2, 1], "relu", "sigmoid", "cross_entropy", 0.0, 1), 10, seed=0):
        assert sorted(np.sign(exact(case).z[0][0])) == [-1, 1]
        assert allowance(recipe.Pass.of(case), exact(case)).flat().max() < 0.002


@pytest.mark.parametrize("design", [SMALL, RICH, *EVERY_ACTIVATION], ids=lambda design: str(design.hidden))
def test_rounding_at_every_step_stays_within_the_allowance(design):
    rng = np.random.default_rng(0)
    for _ in range(25):
        case = draw(design, rng)
        right, allowed = by_id(exact(case)), by_id(allowance(recipe.Pass.of(case), exact(case)))
        assert [id for id, value in on_paper(case).items() if abs(value - right[id]) > allowed[id]] == []


def test_typing_answers(opened):
    case = first_case(rich=False)
    work, page = on_paper(case), opened(page_of(case))
    assert page.locator("input").count() == len(work) == 18
    page.locator("input").first.focus()
    for id in page.evaluate("inputs.map((input) => input.id)"):
        page.keyboard.insert_text(f" {work[id]} ".replace(".", ",").replace("-", "−"))
        page.keyboard.press("Enter")
    assert page.inner_text("#score") == "18 of 18 right"
    page.reload()
    page.evaluate("restored")
    assert page.inner_text("#score") == "18 of 18 right"


@pytest.mark.parametrize("paper", [False, True])
def test_answers_are_kept_for_each_exercise_until_they_are_cleared(paper, opened):
    def box(rich):
        return opened(page_of(first_case(rich), paper)).locator("#z-1-1-1")

    box(rich=False).fill("0.25")
    assert box(rich=True).input_value() == ""
    box(rich=True).fill("<b>")
    first = box(rich=False)
    assert first.input_value() == "0.25"
    first.page.dblclick("#clear")
    assert first.input_value() == ""
    first.page.click("#undo")
    assert box(rich=False).input_value() == "0.25"
    first.page.click("#clear")
    assert (box(rich=False).input_value(), box(rich=True).input_value()) == ("", "<b>")


def test_a_browser_that_stores_nothing_says_so_and_still_marks(opened):
    forbid = "<script>Object.defineProperty(window, 'localStorage', { get() { throw new Error(); } })</script>"
    page = opened(page_of(first_case(rich=False)).replace("<body>", "<body>" + forbid))
    page.fill("#z-1-1-1", "17")
    page.reload()
    page.evaluate("restored")
    assert page.inner_text("#on-z-1-1-1") == "✗ Wrong" and "cannot store" in page.inner_text("#keeping")


def test_the_store_is_left_alone_until_the_browser_has_answered(opened):
    """Before that, a busy Chromium may hand out one that keeps nothing."""
    spy = """<script>
      const events = [];
      Object.defineProperty(window, "onstorage", { set: () => events.push("listens") });
      Storage.prototype.getItem = () => void events.push("reads");
      navigator.permissions.query = () => new Promise(setTimeout).then(() => events.push("answers"));
    </script>"""
    page = opened(page_of(first_case(rich=False)).replace("<body>", "<body>" + spy))
    assert page.evaluate("[...new Set(events)]") == ["answers", "listens", "reads"]


def test_a_pasted_number_is_read(opened):
    minuses = "-\u2010\u2011\u2012\u2013\u2014\u2015\u2212\u207b\u208b\ufe63\uff0d\u02d7\u2796"
    unseen = "\t\xa0\xad\u200b\u200d\u200e\u202a\u202f\u2060\u2062\u2066\ufe0f\ufeff"
    texts = [f"{minus}25e{minus}2" for minus in minuses] + [f"{each}-{each}0,2{each}5{each}" for each in unseen]
    page = opened(page_of(first_case(rich=False)))
    assert page.evaluate("(texts) => texts.map((text) => read(text).value)", texts) == [-0.25] * len(texts)


def test_what_is_not_right(opened):
    case = first_case(rich=False)
    right, page = by_id(exact(case)), opened(page_of(case))
    for id, value in right.items():
        assert marks(page, {id: value + 0.001})[id][0] in ("wrong", "mistake")
    h = right["a-2-1-1"]
    for text, mark in [(f"{h:.2f}", "coarse"), (f"{h:.5e}", "right"), (f"+{h:.4f}".replace("+0", "+"), "right"),
                       ("1,2,3", "unread"), ("<b>", "unread"), ("0x1", "unread"), ("17", "wrong")]:  # fmt: skip
        assert marks(page, {"a-2-1-1": text})["a-2-1-1"][0] == mark, text


def test_a_catalogued_mistake_is_named(opened):
    case = first_case(rich=True)
    right, page = by_id(exact(case)), opened(page_of(case))
    for mistake in COMMON + WITH_A_PENALTY:
        work = {id: r(value) for id, value in by_id(with_mistake(case, mistake)).items()}
        found = marks(page, work)
        spoiled = [found[id] for id in work if abs(work[id] - right[id]) > 0.005]
        assert {mark for mark, _ in spoiled} <= {"mistake", "follows"}, mistake
        assert any(f"({mistake})" in words for _, words in spoiled), mistake


@pytest.mark.parametrize("design", [RICH, *EVERY_ACTIVATION], ids=lambda design: str(design.hidden))
def test_work_that_follows_from_a_slip_is_not_blamed_again(design, opened):
    case = draw(design, np.random.default_rng(1))
    page, followed = opened(page_of(case)), 0
    assert {mark for mark, _ in marks(page, on_paper(case)).values()} == {"right"}
    for slip in ["z-1-1-1", "z-1-2-1", *random.Random(0).sample(sorted(on_paper(case)), 6)]:
        found = marks(page, on_paper(case, {slip: 0.3137}))
        assert found.pop(slip)[0] in ("wrong", "mistake")
        assert [id for id, (mark, _) in found.items() if mark not in ("right", "follows")] == [], slip
        followed += sum(mark == "follows" for mark, _ in found.values())
    assert followed > 10


def test_a_slip_is_followed_across_empty_blanks(opened):
    case = first_case(rich=False)
    work = on_paper(case, {"z-1-1-1": 0.5})
    found = marks(opened(page_of(case)), {id: work[id] for id in ("z-1-1-1", "gradient-2-1-1")})
    assert found["gradient-2-1-1"] == ["follows", "✗ Wrong, but it follows rightly from your z⁽¹⁾[1]."]


def test_what_an_answer_follows_from_is_named_with_its_example(opened):
    case = first_case(rich=True)
    work = on_paper(case, {"delta-1-1-1": 0.3, "delta-1-1-2": 0.2})
    words = marks(opened(page_of(case)), work)["gradient-1-1-0"][1]
    assert words.endswith("from your δ⁽¹⁾[1] of example 1, and δ⁽¹⁾[1] of example 2.")


def test_a_slip_in_the_forward_pass_is_named_and_so_is_a_second_after_it(opened):
    case = first_case(rich=False)
    page, (theta, top) = opened(page_of(case)), case.thetas
    z = r(theta[0, 1:] @ case.X[0])
    found = marks(page, {"z-1-1-1": z, "a-1-1-1": r(1 / (1 + math.exp(z)))})
    assert found["z-1-1-1"][1] == "✗ A known mistake gives this. The bias is left out of z."
    assert found["a-1-1-1"][1].startswith("✗ From your z⁽¹⁾[1], one more slip gives this. The sigmoid is taken with")
    assert "The bias is left out" in marks(page, {"a-1-1-1": r(1 / (1 + math.exp(-z)))})["a-1-1-1"][1]

    work = on_paper(case, {"z-1-1-1": 0.5})
    found = marks(page, work | {"delta-1-2-1": r(top[0, 2] * work["delta-2-1-1"])})
    assert found["delta-1-1-1"][0] == "follows"
    assert re.fullmatch(r"✗ From your δ⁽²⁾\[1\], one more.*\(hidden-derivative-missing\)", found["delta-1-2-1"][1])


def test_each_slip_on_the_page_is_the_catalogues_mistake_of_that_name(opened):
    """A slip of the sign in the gradient alone leaves δ right, so only the gradients are compared."""
    compare = """() => SLIPS.filter((slip) => slip.id).map((slip) => {
      const follow = follower(new Map(), slip), ids = Object.keys(key.blanks).filter((id) => id.startsWith("gradient"));
      const agrees = (gives) => ids.every((id) => isNear(id, follow(id).value, gives[id] ?? key.blanks[id].value));
      const ways = key.mistakes.filter((mistake) => mistake.id === slip.id).map((mistake) => mistake.gives);
      return [slip.id, [{}, ...ways].some(agrees)];
    })"""
    squared = draw(Design([2, 2, 2], "sigmoid", "sigmoid", "squared_error", 0.5, 2), np.random.default_rng(0))
    found = []
    for case in (first_case(rich=True), squared):
        page = opened(page_of(case))
        found += page.evaluate(compare)
    assert [id for id, agrees in found if not agrees] == []
    assert {id for id, _ in found} == set(page.evaluate("BACKWARD_SLIPS.map((slip) => slip.id)"))


def test_a_mistake_that_cannot_apply_is_not_named(opened):
    case = first_case(rich=False)
    work, page = on_paper(case), opened(page_of(case))
    for factor in (1 / 2, 1 / 3, 0):  # one example is not averaged, or skipped
        assert marks(page, {"gradient-2-1-1": factor * work["gradient-2-1-1"]})["gradient-2-1-1"][0] == "wrong"
    unsloped = by_id(with_mistake(case, "hidden-derivative-missing"))["gradient-1-1-1"]
    assert marks(page, {"gradient-1-1-1": unsloped})["gradient-1-1-1"][0] == "mistake"
    assert marks(page, work | {"gradient-1-1-1": unsloped})["gradient-1-1-1"][0] == "wrong"  # its δ is right


def test_every_printed_sheet_has_the_number_and_a_line_for_the_name(opened):
    case = draw(Design([3, 4, 3], "tanh", "softmax", "cross_entropy", 0.5, 4), np.random.default_rng(0))
    page = opened(page_of(case, paper=True))
    page.emulate_media(media="print")
    sheets = [sheet.extract_text() for sheet in PdfReader(io.BytesIO(page.pdf(format="A4"))).pages]
    assert len(sheets) > 1 and all("Exercise 07" in text and "Name:" in text and "Clear" not in text for text in sheets)


def test_paper_holds_no_answer_and_prints_on_one_sheet(opened):
    case = first_case(rich=False)
    html = page_of(case, paper=True)
    numbers = np.abs([float(found) for found in re.findall(r"\d+\.\d{3,}\b", html)] or [np.inf])
    assert 'id="key"' not in html and not np.isclose(numbers[:, None], np.abs(exact(case).flat()), atol=1e-3).any()
    for each in (html, page_of(case)):
        page = opened(each)
        page.emulate_media(media="print")
        assert page.locator("input:visible").count() == 18 and page.is_visible(".student")
        assert len(re.findall(rb"/Type /Page\b", page.pdf(format="Letter"))) == 1


def test_the_solution_gives_every_answer_and_its_working_on_a_phone(opened):
    case = first_case(rich=True)
    page = opened(solution(Numbers.of(case), "Exercise"), size=(390, 664))
    shown = page.evaluate("[...document.querySelectorAll('.blank b')].map((b) => [b.id, b.textContent])")
    assert {id: float(text.replace("−", "-")) for id, text in shown} == pytest.approx(by_id(exact(case)), abs=5e-5)
    J = mb.cost(case.network, case.X, case.Y, case.lam)
    assert f"{J:.8f}" in page.inner_text(".worked") and page.evaluate("document.documentElement.scrollWidth") == 390
    assert opened(page_of(case), size=(390, 664)).evaluate("document.documentElement.scrollWidth") == 390
    assert json.loads(page.text_content("#key"))["case"] == case.to_dict()
