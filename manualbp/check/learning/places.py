"""The line that a person would edit."""

import re

from manualbp.check.compare.comparison import Comparison
from manualbp.check.compare.fault import frames, places
from manualbp.check.record.tape import SOURCE, Tape
from manualbp.check.report.place import Place

NUMBER = re.compile(r"(?<![\w.])(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?")
NAME_OF_A_RATE = re.compile(r"(rate|(?<![a-z])(lr|eta|alpha|step_?size))\w*[\"']?\s*[:=]", re.IGNORECASE)
SHUFFLE = re.compile(r"(?:(\w+)\s*=.*)?\b(?:permutation|shuffle)\(")


def place_of(tape: Tape, node: int) -> Place:
    return places(tape, node, "")[0]


def lines_of(tape: Tape) -> list[Place]:
    numbered = ((label, *each) for label, text in tape.sources.items() for each in enumerate(text.split("\n"), start=1))
    return [Place.of(label, line, code.strip()) for label, line, code in numbered]


def line_at(tape: Tape, label: str, line: int) -> Place | None:
    return next((each for each in lines_of(tape) if str(each) == str(Place.of(label, line, ""))), None)


def assignment(tape: Tape, name: str) -> Place | None:
    return next((each for each in lines_of(tape) if re.match(rf"[\w, ]*\b{name}\b[\w, ]*=", each.code)), None)


def rate_setting(fit: Comparison) -> tuple[Place, float | None]:
    """The last fixed factor of a step, and the line that has that number. Names only choose among such lines."""
    tape, step, update = fit.tape, fit.step, fit.step.updates[0].node
    for index in sorted(tape.ancestors({update}, since=step.window.start) - fit.forward, reverse=True):
        node = tape.nodes[index]
        factors = [each.nodes[0] for each in node.operands if each.size == 1 and step.is_data(each)]
        is_decay = not step.live.intersection(node.reads).difference(step.parameters)  # of weights, or of a velocity
        if node.name != "multiply" or not factors or is_decay:
            continue
        given = sorted(each for each in tape.ancestors({factors[0]}) if not tape.nodes[each].operands)
        setting = next((each for each in given if tape.nodes[each].name == SOURCE), given[0])
        rate = abs(float(fit.replay.value(setting)[0]))
        own = str(place_of(tape, setting if tape.nodes[setting].name == SOURCE else index))
        having = [each for each in lines_of(tape) if rate in map(float, NUMBER.findall(each.code.partition("#")[0]))]
        named = [each for each in having if NAME_OF_A_RATE.search(each.code)]
        for lines in ([each for each in having if str(each) == own], named, having):
            if len(lines) == 1:
                return lines[0], rate
        return place_of(tape, index), None
    return place_of(tape, update), None


def reordering(tape: Tape) -> Place | None:
    """The last shuffle or, if that only makes an order, the first line that uses it."""
    lines = lines_of(tape)
    for number, each in reversed(list(enumerate(lines))):
        if match := SHUFFLE.match(each.code) or SHUFFLE.search(each.code):
            return next((use for use in lines[number:] if match[1] and f"{match[1]}]" in use.code), each)
    return None


def joining(tape: Tape, first: int, second: int, weights: int) -> Place:
    """Of two layers' products. If one line serves both, the layers are joined where the second one is made."""
    if frames(tape, first)[0] != frames(tape, second)[0]:
        return place_of(tape, second)
    frame = frames(tape, weights)[:2][-1]
    return Place.of(frame.label, frame.line, frame.code)
