"""Which statements to move, or to change together. These edits are few, so each is watched without being screened."""

import ast
from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations

from manualbp.check.compare.comparison import Comparison
from manualbp.check.compare.tolerances import is_same
from manualbp.check.fix import moves
from manualbp.check.fix.edits import Edit, Source
from manualbp.check.fix.mentions import base_name, read_names, stored_names
from manualbp.check.fix.suspects import ON_THE_WAY, Suspects, label_of, lines_of, spots
from manualbp.check.record.tape import PRODUCTS

MAX_REORDERED, MAX_EXCHANGED = 6, 30


def rearrangements(suspects: Suspects) -> Iterator[Edit]:
    mistakes = {fault.mistake for fault in suspects.verdict.faults}
    if moves.EARLY in mistakes:
        fault = next(each for each in suspects.verdict.faults if each.mistake == moves.EARLY)
        shown = list(spots(suspects.sources, [(label_of(each), each.line) for each in fault.places[:2]]).items())
        for (label, _, _), reader in shown[:1]:
            for update in (each for spot, each in shown[1:] if spot[0] == label):
                yield from _before_the_update(suspects, suspects.sources[label], reader, update)
        shown = list(spots(suspects.sources, [(label_of(each), each.line) for each in fault.places]).items())
        for (label, _, _), update in (each for each in shown if each[0] in suspects.updates):
            source, readers = suspects.sources[label], [each for spot, each in shown if spot[0] == label]
            read = {name for each in readers if each is not update for name in read_names(each)}
            above = (e for one in readers for e in source.block_of(one) if update.lineno < e.lineno < one.lineno)
            readers += [each for each in dict.fromkeys(above) if read & set(stored_names(each))]  # as in Wt = W.T
            yield from moves.old_weights_kept(source, update, readers)
    elif moves.NOT_RESET in mistakes:
        yield from _resets(suspects)
    else:
        yield from _indented_too_far(suspects)
        yield from _overwritten_arguments(suspects)
        yield from dict.fromkeys(edit for step in suspects.verdict.steps for edit in _exchanges(suspects, step))


def _indented_too_far(suspects: Suspects) -> Iterator[Edit]:
    """In a loop of the backward pass or the update."""
    forward = spots(suspects.sources, lines_of(suspects.step.tape, suspects.step.network)).values()
    for (label, _, _), statement in spots(suspects.sources, [each.spot[:2] for each in suspects.statements()]).items():
        source = suspects.sources[label]
        for edit in moves.out_of_its_loop(source, statement):
            if {*ast.walk(source.parents[statement])}.isdisjoint(forward):
                yield edit


def _overwritten_arguments(suspects: Suspects) -> Iterator[Edit]:
    """Of the helpers that the step calls. A slope that only sets entries leaves nothing on the tape."""
    ran = spots(suspects.sources, lines_of(suspects.step.tape, suspects.step.step.passes)).values()
    called = {name for statement in ran for name in read_names(statement)}
    for source in suspects.sources.values():
        for helper in (each for each in source.statements if isinstance(each, ast.FunctionDef) and each.name in called):
            yield from moves.argument_copied(source, helper)


def _exchanges(suspects: Suspects, step: Comparison) -> Iterator[Edit]:
    """Of two statements that each step one weight, by the gradient of the other."""
    tape, fed, due = step.tape, {}, {}
    for group in step.departing:
        array, ids = step.arrays[group], step.replayed.arrays[group].rule.formula.ids
        for at, node in enumerate(map(tape.owner, ids.tolist()) if len(ids) <= MAX_EXCHANGED else ()):
            fed[node], due[node] = array.fed[at], -step.rate_for(group) * array.gradient[at]
    for a, b in combinations(fed, 2):
        if is_same(fed[a], due[b]) and is_same(fed[b], due[a]) and not is_same(fed[a], fed[b]):
            pair = spots(suspects.sources, lines_of(tape, (a, b), 1))
            if len(pair) == 2 and len(labels := {spot[0] for spot in pair}) == 1:
                yield from moves.targets_exchanged(suspects.sources[labels.pop()], *pair.values())


def _before_the_update(suspects: Suspects, source: Source, reader: ast.stmt, update: ast.stmt) -> Iterator[Edit]:
    around, updates = list(source.enclosing(reader)), set(suspects.updates_and_callers.values())
    whole = next((each for each in [update, *source.enclosing(update)] if source.parents.get(each) in around), None)
    if isinstance(whole, ast.stmt):
        late = [each for each in _reading_stepped_weights(suspects) if each in source.parents]
        stepping = [
            each
            for each in source.statements
            if any(node in updates for node in ast.walk(each))
            and not (each in around or any(node in late for node in ast.walk(each)))
        ]
        for edit in moves.later(source, whole, [whole, *stepping]):
            left = sum(
                source.span(each)[1] > edit.end for each in late if source.parents[whole] in source.enclosing(each)
            )
            yield from [replace(edit, cost=edit.cost + left)] if source.span(reader)[1] <= edit.end else []
        yield from moves.computed_first(source, whole, reader)
        yield from moves.kept_for_the_next_turn(source, whole, reader)


def _reading_stepped_weights(suspects: Suspects) -> list[ast.stmt]:
    step, tape = suspects.step.step, suspects.step.tape
    readers = (index for index in suspects.backward if not step.results.isdisjoint(tape.nodes[index].reads))
    return list(
        spots(suspects.sources, lines_of(tape, (i for i in readers if tape.nodes[i].name in PRODUCTS), 1)).values()
    )


def _resets(suspects: Suspects) -> Iterator[Edit]:
    """The statements that start the sums afresh: those that assign what the backward pass adds to."""
    adding = spots(suspects.sources, lines_of(suspects.step.tape, suspects.backward, 1))
    for label, source in suspects.sources.items():
        sums = {
            base_name(each.target)
            for spot, each in adding.items()
            if spot[0] == label and isinstance(each, ast.AugAssign)
        }
        sums -= {base_name(each.target) for each in suspects.updates.values() if isinstance(each, ast.AugAssign)}
        resets = [each for each in source.statements if isinstance(each, ast.Assign) and sums & set(stored_names(each))]
        for parent in dict.fromkeys(source.parents[each] for each in resets):
            yield from moves.into_the_next_loop(source, [each for each in resets if source.parents[each] is parent])


def reorderings(suspects: Suspects) -> Iterator[Edit]:
    """A statement that comes too soon: it moves past a later one that it shares a changing value with."""
    every = spots(
        suspects.sources, [each.spot[:2] for each in suspects.statements() if each.cost <= ON_THE_WAY][:MAX_REORDERED]
    )
    for (label, _, _), statement in every.items():
        source, stored = suspects.sources[label], set(stored_names(statement))
        is_in_place = isinstance(statement, ast.AugAssign) or bool(
            stored & read_names(getattr(statement, "value", statement))
        )
        is_in_place = is_in_place or any(isinstance(each, ast.Subscript) for each in getattr(statement, "targets", ()))
        for edit, other in moves.past_each(source, statement):
            inner = [each for each in ast.walk(other) if isinstance(each, ast.stmt)]
            is_written_later = read_names(statement) & {name for each in inner for name in stored_names(each)}
            if is_written_later or (is_in_place and stored & {name for each in inner for name in read_names(each)}):
                yield edit
    for (label, _, _), statement in spots(suspects.sources, suspects.shown[:1]).items():
        yield from moves.reindented(suspects.sources[label], statement)
