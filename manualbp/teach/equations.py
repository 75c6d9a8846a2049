"""The numbered equations of docs/derivation.md. The page carries them, so that its links need no network."""

from manualbp.teach.formulas import LOSSES

EQUATIONS = {
    1: ("z⁽ˡ⁾ = W⁽ˡ⁾ a⁽ˡ⁻¹⁾ + b⁽ˡ⁾", "A layer weighs the one below, and adds its biases. Below layer 1 is the input."),
    2: ("a⁽ˡ⁾ = g(z⁽ˡ⁾)", "Then it applies its activation. The a of the last layer, L, is the output h."),
    3: (LOSSES["sigmoid"].text, "Cross-entropy for sigmoid outputs, each of which answers a yes-or-no question."),
    4: (LOSSES["softmax"].text, "Cross-entropy for a softmax, whose outputs share one probability."),
    5: (LOSSES["squared_error"].text, "Squared error. The half cancels the 2 that differentiating brings."),
    6: ("J = (1/m) Σ loss + (λ/2m) Σ ‖W‖²", "The cost: the mean loss of the m examples, and a penalty on the weights."),
    7: ("g′(z) = s a (1 − a)", "The derivative of a sigmoid of slope s, usually 1. It takes a = g(z), and not z."),
    8: ("δ⁽ˡ⁾ = ∂loss/∂z⁽ˡ⁾", "A weight acts only through its unit's z, so all of a unit's weights share this factor."),
    9: ("δ⁽ᴸ⁾ = h − y", "From (3) or (4). The derivative of the logarithm has cancelled that of the output."),
    10: ("δ⁽ᴸ⁾ = (h − y) ⊙ g′(z⁽ᴸ⁾)", "From (5), where nothing cancels. ⊙ multiplies entry by entry."),
    11: ("δ⁽ˡ⁾ = (W⁽ˡ⁺¹⁾ᵀ δ⁽ˡ⁺¹⁾) ⊙ g′(z⁽ˡ⁾)", "A hidden unit reaches the loss through each unit that it feeds."),
    12: ("Δ⁽ˡ⁾ = Σ δ⁽ˡ⁾ [1, a⁽ˡ⁻¹⁾ᵀ]", "By (1), z moves with a weight at the rate a, and with a bias at the rate 1."),
    13: ("Δ⁽ˡ⁾ = [D⁽ˡ⁾ 1 | D⁽ˡ⁾ A⁽ˡ⁻¹⁾ᵀ]", "(12) with no loop: each example's δ is a column of D, and its a one of A."),
    14: ("∂J/∂Θ⁽ˡ⁾ = Δ⁽ˡ⁾/m + (λ/m) [0 | W⁽ˡ⁾]", "The derivative of (6). The penalty has no bias in it."),
}
