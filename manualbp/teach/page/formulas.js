// The right way to each blank from the blanks before it, so that an answer can be followed from an earlier wrong one.
const sum = (terms) => terms.reduce((total, term) => total + term, 0);
const upTo = (count) => Array.from({ length: count }, (_, k) => k + 1);

// What the page's ACTIVATIONS, one for each layer, are written in.
const SOFTMAX = { slope: (z, a) => a() * (1 - a()) }; // the g′ of those who wrongly give it one
const { exp, tanh, max, log: ln } = Math;
const φ = (z) => exp((-z * z) / 2) / Math.sqrt(2 * Math.PI);

function Φ(z) {
  if (Math.abs(z) > 8) return z > 0 ? 1 : 0;
  let [term, series] = [z, 0]; // z + z³/3 + z⁵/(3·5) + …
  for (let k = 3; Math.abs(term) > 1e-12; k += 2) [series, term] = [series + term, (term * z * z) / k];
  return 0.5 + φ(z) * series;
}

// The steps that a slip can replace. A unit's z and a are calls, so that only an answer that is needed is fetched.
const RIGHT = {
  row: (row) => row,
  bias: (b) => b,
  passedOn: "a",
  activate: (unit, z) => unit.g(() => z),
  normalise: (z, layer) => 1 / sum(layer.map((other) => exp(other - z))),
  miss: (h, y) => h - y,
  throughOutput: (loss) => loss === "squared_error",
  slope: (unit, z, a) => unit.slope(z, a),
  sentThrough: (row, i) => row[i],
  layerInput: "a",
  biasInput: 1,
  mean: (shares) => sum(shares) / shares.length,
  rate: (lam, m) => lam / m,
  penalised: (weight, j) => (j ? weight : 0),
};

// A blank's id is kind-layer-unit-column. `get` takes those four, and gives the value to use for an earlier blank.
function workOut(id, get, { thetas, X, Y, lam, loss }, steps) {
  const [kind, ...place] = id.split("-");
  const [l, i, column] = place.map(Number);
  const row = (l, i) => thetas[l - 1][i - 1];
  const units = (l) => upTo(l ? thetas[l - 1].length : X[0].length);
  const below = (kind, j, e) => (l > 1 ? get(kind, l - 1, j, e) : X[e - 1][j - 1]);
  const unit = ACTIVATIONS[l - 1];
  const formulas = {
    z(e) {
      const theta = steps.row(row(l, i));
      return steps.bias(theta[0]) + sum(units(l - 1).map((j) => theta[j] * below(steps.passedOn, j, e)));
    },
    a(e) {
      const z = (k) => get("z", l, k, e);
      return unit === SOFTMAX ? steps.normalise(z(i), units(l).map(z)) : steps.activate(unit, z(i));
    },
    delta(e) {
      const [z, a] = ["z", "a"].map((kind) => () => get(kind, l, i, e));
      if (l === thetas.length) return steps.miss(a(), Y[e - 1][i - 1]) * (steps.throughOutput(loss) ? unit.slope(z, a) : 1);
      const sent = units(l + 1).map((k) => steps.sentThrough(row(l + 1, k), i) * get("delta", l + 1, k, e));
      return steps.slope(unit, z, a) * sum(sent);
    },
    gradient(j) {
      const share = (e) => get("delta", l, i, e) * (j ? below(steps.layerInput, j, e) : steps.biasInput);
      return steps.mean(upTo(X.length).map(share)) + steps.rate(lam, X.length) * steps.penalised(row(l, i)[j], j);
    },
  };
  return formulas[kind](column);
}
