// Shows and hides what is already in the page. It computes none of the numbers.
const one = (id) => document.getElementById(id);
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const steps = all(".step");
const DIRECTIONS = { forward: "↑ Values flow up.", backward: "↓ δ flows down." };
let weight = document.body.dataset.weight; // "layer-unit-input", or "" while a step is shown
one("step").selectedIndex = Number(document.body.dataset.step);

function show() {
  const at = one("step").selectedIndex;
  steps.forEach((step, k) => (step.hidden = Boolean(weight) || k !== at));
  one("chain").hidden = !weight;
  one("back").disabled = at === 0 && !weight;
  one("next").disabled = at === steps.length - 1 && !weight;
  if (weight) fillChain();
  for (const each of all("[data-example]")) {
    each.classList.toggle("away", Number(each.dataset.example) !== one("example").selectedIndex);
  }
  for (const each of all(".edge, .sum button")) each.classList.toggle("chosen", each.dataset.weight === weight);
  draw(weight ? "chain" : steps[at].dataset.kind, Number(steps[at].dataset.layer));
}

function fillChain() {
  const copy = (id) => one(id).content.cloneNode(true);
  one("chain").replaceChildren(copy(`chain-${weight}`));
  one("chain").querySelector("slot").replaceWith(copy(`paths-${weight.replace(/-\d+$/, "")}`));
}

function draw(kind, layer) {
  const [L, I, J] = weight.split("-").map(Number);
  // Whether the edge into unit i of layer l, from unit j below, takes part in this step.
  const edgeIsOn = {
    forward: (l) => l === layer,
    backward: (l, i, j) => l === layer + 1 && j > 0,
    sum: (l) => l === layer,
    penalty: (l, i, j) => l === layer && j > 0,
    chain: (l, i, j) => (l === L && i === I && j === J) || (l === L + 1 && j === I) || (l > L + 1 && j > 0),
  }[kind];
  const mark = (element, on) => {
    element.classList.toggle("on", on);
    element.classList.toggle("up", on && (kind === "forward" || kind === "cost"));
    element.classList.toggle("down", on && kind === "backward");
  };
  for (const edge of all(".edge")) mark(edge, Boolean(edgeIsOn?.(...edge.dataset.weight.split("-").map(Number))));
  for (const node of all(".node")) {
    const [l, i] = [Number(node.dataset.layer), Number(node.dataset.unit)];
    const onPath = (l === L - 1 && i === J) || (l === L && i === I) || (l > L && i > 0);
    mark(node, kind === "chain" ? onPath : l === layer && i > 0 && l > 0);
    const hasValue = l === 0 || (kind !== "" && (kind !== "forward" || l <= layer));
    const hasDelta = !["", "forward", "cost"].includes(kind) && (kind !== "backward" || l >= layer);
    node.querySelector(".value")?.classList.toggle("away", !hasValue);
    node.querySelector(".delta")?.classList.toggle("away", !hasDelta);
  }
  one("network").classList.toggle("busy", all(".edge.on").length > 0);
  one("direction").textContent = DIRECTIONS[kind] ?? "";
}

function move(by) {
  one("step").selectedIndex = Math.min(Math.max(one("step").selectedIndex + by, 0), steps.length - 1);
  choose("");
}

function choose(chosen) {
  weight = chosen;
  show();
  const { top } = one("panel").getBoundingClientRect();
  if (weight && (top < 0 || top > innerHeight - 120)) one("panel").scrollIntoView();
}

one("back").onclick = () => move(-1);
one("next").onclick = () => move(1);
one("step").onchange = () => move(0);
one("example").onchange = show;
document.onclick = ({ target }) => {
  const picked = target.closest(".edge, .sum button");
  if (picked || target.id === "close") choose(picked?.dataset.weight ?? "");
};
document.onkeydown = (event) => {
  if (event.altKey || event.ctrlKey || event.metaKey) return;
  const by = { ArrowLeft: -1, PageUp: -1, ArrowRight: 1, PageDown: 1, Home: -steps.length, End: steps.length, Escape: 0 };
  if (event.key in by) move(by[event.key]);
  else if (["Enter", " "].includes(event.key) && event.target.matches(".edge")) choose(event.target.dataset.weight);
  else return;
  event.preventDefault();
};
show();
