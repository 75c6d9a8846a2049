"""Right programs in many styles. Each has something that looks like a slip to a judge that reads it carelessly."""

import pytest

from submissions import CASES, watched

OPEN = {  # those with a question that stays open, and why
    "actor_critic_chain": "draws samples",
    "bayes_by_backprop_line": "holds a term",
    "categorical_returns_c51": "of no standard loss",
    "dann_gradient_reversal": "as two players do",
    "ddpg_one_shot_throw": "through another network",
    "deep_equilibrium_implicit": "to a length",
    "demand_quantiles_pinball": "changes from step to step",
    "ewc_two_tasks": "reads the weights of an earlier step",
    "federated_clinics": "of no standard loss",
    "film_ratings_biases": "a few rows at a time",
    "fista_nonneg_ls": "bounds the weights",
    "gaussian_policy_darts": "adds noise",
    "gaussian_policy_reinforce": "adds noise",
    "holt_smoothing_sensitivities": "against earlier ones",
    "lasso_subgradient": "holds a term",
    "lift_shaft_discounted_returns": "draws samples",
    "linear_chain_crf": "holds a term",
    "lookahead_wrapper": "could not be followed",
    "log_barrier_water_filling": "holds a term",
    "lqr_through_simulator": "nothing was shown",
    "lsgan_simultaneous": "as two players do",
    "mountain_pass_n_step_td": "a few rows at a time",
    "negative_sampling": "could not be followed",
    "nelson_siegel_rprop": "by an earlier step",
    "noisy_or_multiple_instance": "could not be followed",
    "notears_causal_graph": "holds a term",
    "playlist_bpr": "a few rows at a time",
    "poincare_embeddings_rsgd": "to a length",
    "polyak_step_size_mlp": "by its loss",
    "ppo_clip_entropy_bandit": "climbs this number",
    "quaternion_point_registration": "to a length",
    "sarsa_tiles": "taken for a weight",
    "shared_trunk_value_and_policy": "draws samples",
    "sharpness_aware_minimisation": "one step holds several",
    "slanted_dash_gan": "of no standard loss",
    "soft_actor_squashed_throttle": "holds a term",
    "squared_hinge_one_vs_rest": "of no standard loss",
    "svdpp_biases_dicts": "changes from step to step",
    "svrg_logistic": "could not be followed",
    "topk_error_feedback": "by their size",
    "transe_family_facts": "a few rows at a time",
    "uncertainty_weighted_tasks": "holds a term",
    "wgan_unseen_critic": "of no standard loss",
    "wgan_weight_clipping": "climbs this number",
}


@pytest.mark.parametrize("path", sorted(CASES.glob("right/*.py")), ids=lambda path: path.stem)
def test_a_right_program_is_never_wrong(path):
    report = watched(path.read_text(encoding="utf-8"))
    assert report.verdict == ("unchecked" if path.stem in OPEN else "correct"), report
    assert OPEN.get(path.stem, "") in report.reason, report
