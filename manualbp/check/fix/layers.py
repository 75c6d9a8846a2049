"""A proved fix for each layer that is wrong. An edit must mend the trial that failed, and then pass them all."""

import ast
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain, islice, pairwise
from pathlib import Path

import numpy as np

from manualbp.check.compare.tolerances import is_same
from manualbp.check.fix import moves
from manualbp.check.fix.budget import COSTS, MAX_EDITS, MAX_PROOFS, Budgeted, Texts, trying
from manualbp.check.fix.edits import Edit, Source, Spot, header, tidied
from manualbp.check.fix.kinds import BACKWARD, SOFTMAX
from manualbp.check.fix.patch import with_fix
from manualbp.check.fix.suspects import ON_THE_WAY, SHOWN, Suspect, label_of, lines_of, spots
from manualbp.check.layers.blame import WHOLE_BATCH, nodes_of
from manualbp.check.layers.finding import Layer
from manualbp.check.layers.judge import Judged, Mismatch
from manualbp.check.layers.route import Layers, judged_layers
from manualbp.check.options import Options
from manualbp.check.report.report import Report
from manualbp.check.source.outline import last_name

PROVED = "With this change {} was run afresh, and gives JAX's gradients."


@np.errstate(all="ignore")
def fixed_layers(report: Report, path: Path, layers: Layers, options: Options, *, runs: bool) -> Report:
    """`runs` is as the layers were judged. No layer that was right may be spoiled."""
    wrong = {layer: each for layer, each in layers.items() if each.verdict == "wrong" and each.mismatch}
    if not wrong or report.verdict != "wrong":
        return report
    tapes = [each.mismatch.trial.tape for each in wrong.values() if each.mismatch]
    before = {label: text for tape in tapes for label, text in tape.texts.items()}
    texts, mended = before, list[Layer]()
    with trying("layer_trials", path, options) as (trials, tick):
        for layer, found in wrong.items():
            search = LayerSearch(trials, options, options.search / len(wrong), tick, path, layer, runs)
            found = found if texts is before else search.judged(texts)  # its lines may have moved
            if after := search.repaired(texts, found):
                texts, mended = after, [*mended, layer]
    if not mended:
        return report
    right = [*mended, *(layer for layer, each in layers.items() if each.verdict == "correct")]
    proof = judged_layers(path, None, replace(options, edited=texts), runs=runs) if right[1:] else {}
    if any(each.verdict != "correct" for layer, each in proof.items() if layer in right):
        return report
    names = ", ".join(layer.name for layer in mended)
    return with_fix(report, path, before, texts, PROVED.format(f"each of {names}" if mended[1:] else names), options)


@dataclass(eq=False)
class LayerSearch(Budgeted):
    path: Path
    layer: Layer
    runs: bool

    def judged(self, texts: Texts) -> Judged:
        found = judged_layers(self.path, self.layer.name, replace(self.options, edited=texts), runs=self.runs)
        return found.get(self.layer, Judged("unchecked"))

    def repaired(self, texts: Texts, found: Judged, slips: int = MAX_EDITS) -> Texts | None:
        """An edit that mends one gradient is kept, and the search goes on from there."""
        if found.verdict == "correct":
            return texts
        if found.verdict != "wrong" or not found.mismatch or not slips:
            return None
        for edit in islice(self._candidates(texts, found, found.mismatch), MAX_PROOFS):
            after = self.judged(edited := texts | {edit.label: tidied(texts[edit.label], edit)})
            is_further = after.tried != found.tried or _right(after) > _right(found)
            loses_nothing = after.arrays.keys() >= found.arrays.keys() and set(after.calls) >= set(found.calls)
            if loses_nothing and (after.verdict == "correct" or is_further):
                return self.repaired(edited, after, slips - 1)
        return None

    def _candidates(self, texts: Texts, found: Judged, mismatch: Mismatch) -> Iterator[Edit]:
        trial, sources = mismatch.trial, {label: Source(label, text) for label, text in texts.items()}
        tape, shown = trial.tape, [(label_of(each), each.line) for each in found.places]
        forward = tape.ancestors(nodes_of(tape, trial.outputs))
        made_from = tape.ancestors(nodes_of(tape, [mismatch.found]))
        steps = spots(sources, lines_of(tape, nodes_of(tape, trial.stepped), 1))
        if not mismatch.is_step and made_from & nodes_of(tape, trial.stepped):
            yield from _stepped_later(sources, list(steps.values()), shown[0])
        if not trial.call:
            return
        self.child.ask(job="use_call", call=trial.call)
        self._use(texts)
        if found.places and found.places[0].message == WHOLE_BATCH:
            yield from self._edits(dict.fromkeys(spots(sources, shown[:1]), SHOWN), SOFTMAX, texts)
        others = set(lines_of(tape, made_from - forward, 1)) - set(lines_of(tape, forward, 1))
        costs = dict.fromkeys(spots(sources, sorted(others)), ON_THE_WAY) | dict.fromkeys(spots(sources, shown), SHOWN)
        edits = chain(_shared_out(sources, costs) if trial.has_ties else (), self._edits(costs, BACKWARD, texts))
        for batch in self._batches(edits, len(tape.nodes)):
            gradients = self.child.ask(job="gradients", name=mismatch.found.name, edits=batch)
            for edit, values in zip(batch, gradients, strict=True):
                if values is not None and np.squeeze(values).shape == np.squeeze(mismatch.wanted[0]).shape:
                    yield from [edit] if any(is_same(values.ravel(), each.ravel()) for each in mismatch.wanted) else []

    def _edits(self, costs: dict[Spot, float], kinds: str, texts: Texts) -> Iterator[Edit]:
        suspects = [Suspect(spot, kinds, cost) for spot, cost in costs.items()]
        return (edit for band in pairwise(COSTS) for edit, _ in self._proposed(suspects, texts, band))


def _right(found: Judged) -> int:
    return sum(verdict == "correct" for verdict in found.arrays.values())


def _shared_out(sources: dict[str, Source], suspects: Iterable[Spot]) -> Iterator[Edit]:
    """A mask of the entries that tie for a maximum is divided by their number, along the axes of the maximum."""
    for label, line, column in suspects:
        source = sources[label]
        calls = [each for each in ast.walk(source.tree) if isinstance(each, ast.Call) and "max" in last_name(each.func)]
        axes = [f"axis={source.of(k.value)}, keepdims=True" for call in calls for k in call.keywords if k.arg == "axis"]
        products = [each for each in ast.walk(header(source.statements_on(line)[-1])) if isinstance(each, ast.BinOp)]
        for mask in (side for product in products for side in (product.left, product.right)):
            for options in dict.fromkeys(["", *axes]):
                text = f"(({source.of(mask)}) / ({source.of(mask)}).sum({options}))"
                yield Edit(label, *source.span(mask), text, 1, line, column)


def _stepped_later(sources: dict[str, Source], steps: list[ast.stmt], line: tuple[str, int]) -> Iterator[Edit]:
    """For a line that reads weights after their step."""
    for reader in list(spots(sources, [line]).values())[:1]:
        source = sources[line[0]]
        for step in [each for each in steps if each in source.parents][:1]:
            yield from islice((e for e in moves.later(source, step, steps) if source.span(reader)[1] <= e.end), 1)
            yield from moves.computed_first(source, step, reader)
