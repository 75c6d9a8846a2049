"""The templates in page/, with the filters that write a lesson's equations and numbers."""

from functools import cache
from typing import Any

import jinja2

from manualbp.teach import typeset
from manualbp.teach.notation import brief, gap, name, result, short


def render(template: str, **values: Any) -> str:
    return _environment().get_template(template).render(**values)


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("manualbp.teach", "page"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals["name"] = name
    environment.filters |= {
        "math": typeset.typeset,
        "inline": typeset.typeset_on_one_line,
        "pieces": typeset.typeset_in_pieces,
        "figures": typeset.figures,
        "working": typeset.working,
        "remark": typeset.remark,
        "links": typeset.with_links,
        "result": result,
        "short": short,
        "brief": brief,
        "gap": gap,
    }
    return environment
