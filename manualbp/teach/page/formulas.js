// The right way to each blank from the blanks before it, so that an answer can be followed from an earlier wrong one.
const sum = (terms) => terms.reduce((total, term) => total + term, 0);
const upTo = (count) => Array.from({ length: count }, (_, k) => k + 1);

// What the page's ACTIVATIONS, one for each layer, are written in.
const SOFTMAX = {};
const { exp, tanh, max, log: ln } = Math;
const φ = (z) => exp((-z * z) / 2) / Math.sqrt(2 * Math.PI);

function Φ(z) {
  if (Math.abs(z) > 8) return z > 0 ? 1 : 0;
  let [term, series] = [z, 0]; // z + z³/3 + z⁵/(3·5) + …
  for (let k = 3; Math.abs(term) > 1e-12; k += 2) [series, term] = [series + term, (term * z * z) / k];
  return 0.5 + φ(z) * series;
}

// A blank's id is kind-layer-unit-column. `get` takes those four, and gives the value to use for an earlier blank.
function workOut(id, get, { thetas, X, Y, lam, loss }) {
  const [kind, ...place] = id.split("-");
  const [l, i, column] = place.map(Number);
  const theta = (l, i, j) => thetas[l - 1][i - 1][j];
  const units = (l) => upTo(l ? thetas[l - 1].length : X[0].length);
  const below = (j, e) => (l > 1 ? get("a", l - 1, j, e) : X[e - 1][j - 1]);
  const activation = ACTIVATIONS[l - 1];
  const slope = (e) => activation.slope(() => get("z", l, i, e), () => get("a", l, i, e));
  const formulas = {
    z: (e) => theta(l, i, 0) + sum(units(l - 1).map((j) => theta(l, i, j) * below(j, e))),
    a(e) {
      if (activation !== SOFTMAX) return activation.g(() => get("z", l, i, e));
      return 1 / sum(units(l).map((k) => exp(get("z", l, k, e) - get("z", l, i, e))));
    },
    delta(e) {
      if (l < thetas.length) return slope(e) * sum(units(l + 1).map((k) => theta(l + 1, k, i) * get("delta", l + 1, k, e)));
      const miss = get("a", l, i, e) - Y[e - 1][i - 1];
      return loss === "squared_error" ? miss * slope(e) : miss;
    },
    gradient(j) {
      const Delta = sum(upTo(X.length).map((e) => get("delta", l, i, e) * (j ? below(j, e) : 1)));
      return (Delta + (j ? lam * theta(l, i, j) : 0)) / X.length;
    },
  };
  return formulas[kind](column);
}
