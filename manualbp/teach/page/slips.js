// Slips made by hand. Each replaces steps of RIGHT, and is tried on the student's own earlier answers.

// The catalogue has no mistake in the forward pass, so these bring their own words.
const FORWARD_SLIPS = [
  { what: "The bias is left out of z.", bias: () => 0 },
  { what: "The bias is subtracted, not added.", bias: (b) => -b },
  { what: "The bias is taken from the last column of Θ, not from column 0.", row: (row) => [row.at(-1), ...row.slice(0, -1)] },
  { what: "The next layer is given z, not a.", passedOn: "z" },
  { what: "The activation is left out, so that a = z.", activate: (unit, z) => z },
  { what: "The sigmoid is taken with exp(z), not exp(−z).", activate: (unit, z) => unit.g(() => (unit.isSigmoid ? -z : z)) },
  { what: "The softmax is not divided by its sum.", normalise: (z) => exp(z) },
];

// These are named by their ids in the catalogue, and only where the page's key says that they can apply.
const BACKWARD_SLIPS = [
  { id: "sign-flipped", miss: (h, y) => y - h },
  { id: "sign-flipped", mean: (shares) => -sum(shares) / shares.length },
  { id: "extra-output-derivative", throughOutput: () => true },
  { id: "missing-output-derivative", throughOutput: () => false },
  { id: "hidden-derivative-missing", slope: () => 1 },
  { id: "derivative-of-activation", slope: (unit, z, a) => unit.slope(a, () => unit.g(a)) },
  { id: "derivative-formula-on-z", slope: (unit, z) => unit.slope(z, z) },
  { id: "wrong-activation-derivative", slope: (unit, z, a) => a() * (1 - a()) },
  { id: "wrong-activation-derivative", slope: (unit, z, a) => 1 - a() ** 2 },
  { id: "drops-last-column", sentThrough: (row, i) => row[i - 1] },
  { id: "wrong-layer-input", layerInput: "z" },
  { id: "bias-gradient-zero", biasInput: 0 },
  { id: "not-averaged", mean: sum },
  { id: "averaged-twice", mean: (shares) => sum(shares) / shares.length ** 2 },
  { id: "last-example-only", mean: (shares) => shares.at(-1) / shares.length },
  { id: "penalty-on-bias", penalised: (weight) => weight },
  { id: "penalty-missing", rate: () => 0 },
  { id: "penalty-not-averaged", rate: (lam) => lam },
  { id: "penalty-doubled", rate: (lam, m) => (2 * lam) / m },
  { id: "penalty-halved", rate: (lam, m) => lam / (2 * m) },
  { id: "penalty-sign", rate: (lam, m) => -lam / m },
];
