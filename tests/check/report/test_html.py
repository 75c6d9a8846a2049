"""A report as a notebook shows it."""

from html.parser import HTMLParser

from manualbp.check.report.cells import Prompt, with_prompts
from manualbp.check.report.place import Place
from manualbp.check.report.repair import Hunk, Repair
from manualbp.check.report.report import Finding, Part, Report, with_hint


class Page(HTMLParser):
    """Its tags, and the text that shows before the whole report is opened."""

    def __init__(self, report):
        super().__init__()
        self.tags, self.text = {}, ""
        self.feed(report._repr_html_())

    def handle_starttag(self, tag, attributes):
        self.tags[tag] = dict(attributes)

    def handle_data(self, data):
        self.text += "" if "details" in self.tags else data


def saying(text):
    return Report(
        "wrong",
        f"reason {text}\ndetail {text}",
        (Finding("id", "gradient", f"mistake {text}", f"advice {text}"),),
        (f"unexplained {text}",),
        (f"warning {text}",),
        source=f"source {text}",
        places=(Place(f"file {text}", 2, 7, f"code {text}", f"message {text}", f"function {text}"),),
        parts=(Part(f"part {text}", "wrong"),),
        repair=Repair((Hunk(f"hunk {text}", (f"- old {text}", f"+ new {text}")),), b"", (), f"proved {text}"),
    )


def test_everything_is_shown_and_the_users_text_stays_text():
    page = Page(saying('"></pre><i>&amp;{{ 1 }}\u202e'))
    assert "i" not in page.tags
    fields = "reason detail mistake advice unexplained warning source file code message function part hunk"
    for field in [*fields.split(), "old", "new", "proved"]:
        assert field + ' "></pre><i>&amp;{{ 1 }}\\u202e' in page.text


def test_a_hint_holds_the_fix_back():
    page = with_hint(saying("x"), "why")._repr_html_()
    assert "mistake x" in page and "advice x" not in page and "new x" not in page


def test_a_cell_is_named_by_its_prompt_in_places_and_in_sentences():
    reason = "See n.ipynb, code cell 1, line 2 and n.ipynb, code cell 12."
    report = Report("wrong", reason, places=(Place("n.ipynb", 12, 3, "x"), Place("layers.py", None, 1, "y")))
    report = with_prompts(report, {"n.ipynb, code cell 1": Prompt(4, 1), "n.ipynb, code cell 12": Prompt(30)})
    assert report.reason == "See In [4], line 3 and In [30]."
    assert list(map(str, report.places)) == ["In [30], line 3", "layers.py, line 1"]
