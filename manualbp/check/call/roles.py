"""Guess what each parameter is for, from its name and, failing that, from its place."""

import re
from collections.abc import Iterator, Sequence
from inspect import Parameter
from itertools import combinations, product

Roles = dict[str, str]  # from parameter to role; "*0", "*1", … are the items of *args

_SIZE = r"(size|dims?|dimension|nodes|units|neurons|count|len|num|n)"
_COUNT = r"(n|num|no|size|number)(of)?"
# Tried in order, on the name in lower case without underscores. A role that ends in ? is only a guess.
NAMES = {
    "epochs": r".*(epoch|iter|steps).*",
    "keep": r"keepprob\w*",  # of dropout, which is turned off
    "lam": r".*(lamb|lamd|lmb|lmd|lbd|λ).*|(my)?lam|lda|lm|reg.*|l2.*|.*reg|weightdecay|penalty",
    "step": r"eta|lr|alpha|(learn|l).*rate|rate|step(size)?",
    "hidden": r".*hid.*|n?h\d?size|nh\d?|nodes",
    "inputs": rf"in(put)?s?(layer)?{_SIZE}|{_COUNT}(in|inputs?|features?|x).*|features?{_SIZE}|inputlayer",
    "outputs": rf"(out(put)?|label|class)s?(layer)?{_SIZE}|{_COUNT}(out|lab|class|y).*|k|classes|outputlayer",
    "m": r"m|(n|num)(of)?(samples|examples|data|total|train\w*)|(mini)?batchsize|samplesize",
    "sizes": r".*(sizes|dims|layout|layers|structure|architecture|shapes?|topology)|layer(size|dim).*|dimensions",
    "theta#": r".*theta(\d+).*|t(\d)",
    "W#": r"(?:w|weights?)(\d+)",
    "b#": r"(?:b|bias(?:es)?)(\d+)",
    "biases": r"bs?|bias(es)?",
    "thetas": r".*(param|theta|weight|coef).*|ws?|model",
    "h": r"al|a\d?|h|hx|y(hat|pred.*|out|prob.*)|pred.*|out(put)?s?|prob.*|hypothesis",
    "cache": r".*caches?|memory|forward.*|activations",
    "one_hot": r".*(onehot|1hot).*",
    "Y": r"(my|train|batch|data|true|input|output|raw)?y.*|.*(label|target).*|expected.*|t",
    "X": r"(my|train|batch|data|input)?x.*|inputs?|input(vec.*|data|array|matrix)|features|images?",
    "pairs": r".*batch|.*data(set)?",
    "lam?": r"l",
}
NG_ORDER = ["thetas", "theta1", "theta2", "sizes", "inputs", "hidden", "outputs", "X", "Y", "lam?"]
WEIGHTS = re.compile(r"thetas|biases|(theta|W|b)\d+")


def role_of(name: str) -> str:
    plain = name.lower().replace("_", "")
    for role, pattern in NAMES.items():
        if match := re.fullmatch(pattern, plain):
            return role.replace("#", match[match.lastindex]) if role.endswith("#") and match.lastindex else role
    return ""


def assign(parameters: Sequence[Parameter], kind: str, returned: Sequence[str] | None = None) -> Iterator[Roles]:
    """Each plausible set of roles, likeliest first.

    `kind` is "function", "method", "forward" or "constructor". `returned` names the results of a forward pass that
    is run first, if there is one.
    """
    names = [p.name for p in parameters if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]
    defaults = {p.name: p.default for p in parameters if p.default is not p.empty}
    roles = {name: _role(name, defaults, kind, returned) for name in names}
    _settle(roles, defaults, kind)
    if kind != "constructor" and returned is None and any("cache" in name for name in names if name not in defaults):
        return
    if "epochs" in [role for name, role in roles.items() if kind != "constructor" or name not in defaults]:
        return
    roles = {name: role for name, role in roles.items() if name not in defaults or role not in ("", "epochs")}
    starred = kind == "function" and any(p.kind == p.VAR_POSITIONAL for p in parameters)
    for extra in (6, 5, 3, 2, 0) if starred else (0,):
        for filled in _fill(roles | {f"*{i}": "" for i in range(extra)}, kind, returned is not None):
            yield from _variants(filled, kind)


def _role(name: str, defaults: dict[str, object], kind: str, returned: Sequence[str] | None) -> str:
    role, default = role_of(name), defaults.get(name)
    if returned and name.lower() in [each.lower() for each in returned] and role not in ("X", "Y"):
        return f"forward:{[each.lower() for each in returned].index(name.lower())}"
    if isinstance(default, bool):
        return "true" if role == "lam" else ""  # regularize=False
    if "activ" in name.lower() and role != "cache" and (isinstance(default, str) or name not in defaults):
        return f"activation:{default or 'relu'}" if "out" not in name and "last" not in name else ""
    if isinstance(default, str):
        return ""
    if kind == "constructor":
        kept = ("sizes", "inputs", "hidden", "outputs", "lam", "step", "epochs", "keep")
        size = {"X": "inputs", "h": "outputs"}.get(role, "") if "put" in name else ""
        return "" if "scale" in name else role if role in kept else size
    if role in ("h", "cache") and returned is None:
        return "Y" if name.lower().startswith("out") else ""
    if not role and type(default) in (int, float) and default in (0, 1) and kind == "function" and len(name) < 4:
        return "lam?"
    return role


def _settle(roles: Roles, defaults: dict[str, object], kind: str) -> None:
    """Resolve what one name alone cannot."""
    present = set(roles.values())
    for name, role in roles.items():
        if role == "pairs" and present & {"Y", "one_hot"}:
            roles[name] = "X"
        elif role == "one_hot" and "Y" not in present:
            roles[name] = "Y"
        elif name == "n" and not role and kind != "constructor":
            roles[name] = "inputs" if "pairs" not in present else "whole set" if "lam" in present else "m"
        elif role == "lam?" and "lam" in present:
            roles[name] = ""
    for role in ("lam", "lam?", "X", "Y", "thetas", "sizes"):
        same = [name for name in roles if roles[name] == role]
        same.sort(key=lambda name: role == "lam" and not re.search("l.?m|l2", name.lower()))
        for name in same[1:]:
            roles[name] = "" if name in defaults else {"lam": "true", "Y": "one_hot"}.get(role, "")


def _fill(roles: Roles, kind: str, after_forward: bool) -> Iterator[Roles]:
    """Give the unnamed parameters the roles that are missing, in the order of Ng's signature."""
    unknown = [name for name, role in roles.items() if not role]
    present = {"lam?" if role == "lam" else role for role in roles.values()}
    order = {"constructor": NG_ORDER[3:7], "method": NG_ORDER[7:], "forward": ["thetas", "X"]}.get(kind, NG_ORDER)
    missing = ["cache"] if after_forward else order
    for guess in combinations([role for role in missing if role not in present], len(unknown)):
        filled = roles | dict(zip(unknown, guess, strict=True))
        have = set(filled.values())
        half_a_pair = bool({"theta1", "theta2"} & set(guess)) and not {"theta1", "theta2"} <= have
        mixed = "thetas" in have and "theta1" in have
        some_sizes = bool({"inputs", "hidden", "outputs"} & set(guess))
        if not (half_a_pair or mixed or (some_sizes and "sizes" in have)):
            yield filled


def _variants(roles: Roles, kind: str) -> Iterator[Roles]:
    """Names mislead: λ is often called learning_rate, and hidden_layers may be a list of widths or one width."""
    has_lambda, hiddens = bool({"lam", "lam?"} & set(roles.values())), list(roles.values()).count("hidden")

    def options(name: str, role: str) -> list[str]:
        if role == "step" and not has_lambda and {"thetas", "theta1"} & set(roles.values()):
            return ["lam?", "step"]
        if role == "hidden" and hiddens == 1 and (name.endswith("s") or kind == "constructor"):
            return ["hidden", "hiddens"]
        return ["pairs", "X and Y"] if role == "pairs" else [role]

    for choice in product(*(options(name, role) for name, role in roles.items())):
        yield dict(zip(roles, choice, strict=True))
