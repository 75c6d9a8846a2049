"""Right programs in many styles. Each has something that looks like a slip to a judge that reads it carelessly."""

import pytest

from submissions import CASES, watched

OPEN = {  # those with a question that stays open, and why
    "ewc_two_tasks": "reads the weights of an earlier step",
    "fista_nonneg_ls": "bounds the weights",
    "lasso_subgradient": "holds a term",
    "linear_chain_crf": "holds a term",
    "lookahead_wrapper": "one step holds several",
    "lsgan_simultaneous": "as two players do",
    "negative_sampling": "could not be followed",
    "ppo_clip_entropy_bandit": "climbs this number",
    "sarsa_tiles": "taken for a weight",
    "svdpp_biases_dicts": "changes from step to step",
    "svrg_logistic": "No loss was found",
    "wgan_weight_clipping": "climbs this number",
}


@pytest.mark.parametrize("path", sorted(CASES.glob("right/*.py")), ids=lambda path: path.stem)
def test_a_right_program_is_never_wrong(path):
    report = watched(path.read_text(encoding="utf-8"))
    assert report.verdict == ("unchecked" if path.stem in OPEN else "correct"), report
    assert OPEN.get(path.stem, "") in report.reason, report
