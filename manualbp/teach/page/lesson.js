// Shows and hides what is already in the page. It computes none of the numbers.
const one = (id) => document.getElementById(id);
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const main = document.querySelector("main");
const steps = all(".step");

// All that is shown follows from one place, which the address holds: #step-7/example-2/weight-1-2-0/equation-11.
// The step and the example count from 1. A weight's chain rule covers the step, and an equation covers both.
const START = { ...JSON.parse(main.dataset.start), equation: "" };
const IN_NOTEBOOK = location.protocol === "about:"; // the address and the history are then the notebook's
let place = START;

function placeIn(hash) {
  const part = (key) => hash.match(new RegExp(`[#/]${key}-([\\d-]+)`))?.[1] ?? "";
  const upTo = (last, key) => Math.min(Math.max(parseInt(part(key)) || START[key], 1), last);
  if (!hash) return START;
  return {
    step: upTo(steps.length, "step"),
    example: upTo(one("example").length, "example"),
    weight: one(`chain-${part("weight")}`) ? part("weight") : "",
    equation: one(`equation-${part("equation")}`) ? part("equation") : "",
  };
}

function hashOf(where) {
  const parts = ["step", "example", "weight", "equation"].filter((key) => where[key]);
  return "#" + parts.map((key) => `${key}-${where[key]}`).join("/");
}

function go(changes) {
  const next = { ...place, ...changes };
  if (hashOf(next) === hashOf(place)) return;
  if (!IN_NOTEBOOK) history.pushState(null, "", hashOf(next));
  if (!next.equation && !("example" in changes)) scrollTo(0, 0);
  moveTo(next);
}

function goToStep(step) {
  go({ step: Math.min(Math.max(step, 1), steps.length), weight: "", equation: "" });
}

function close() {
  go(place.equation ? { equation: "" } : { weight: "" });
}

// Several things lead to one weight or equation. This holds which of them was last used, by their selector.
const lastUsed = new Map();
const openers = ({ weight, equation }) => (equation ? `a[href="#equation-${equation}"]` : `[data-weight="${weight}"]`);

function openFrom(element, changes) {
  lastUsed.set(openers(changes), all(openers(changes)).indexOf(element));
  go(changes);
}

// The focus returns to what opened a thing that has closed. Else it stays in the bar, or moves to what has opened.
function moveTo(next) {
  const left = place;
  const view = show(next);
  const hasClosed = left.step === next.step && (left.equation ? !next.equation : left.weight && !next.weight);
  const choices = hasClosed ? all(openers(left)) : [];
  const opener = [choices[lastUsed.get(openers(left))], ...choices].find((each) => each?.getClientRects().length);
  if (next.equation) revealEquation();
  else if (opener) opener.focus();
  else if (!document.activeElement.closest("nav")) view.querySelector("h2").focus({ preventScroll: true });
}

function revealEquation() {
  one(`equation-${place.equation}`).focus({ preventScroll: true });
  one(`equation-${place.equation}`).scrollIntoView({ block: "center" });
}

function show(next) {
  place = next;
  let view = steps[place.step - 1];
  if (place.weight) view = fillChain();
  if (place.equation) view = one("equations");
  for (const section of all("main > section")) section.hidden = section !== view;
  main.dataset.kind = view.dataset.kind;
  one("step").selectedIndex = place.step - 1;
  one("example").selectedIndex = place.example - 1;
  one("count").textContent = `step ${place.step} of ${steps.length}`;
  one("back").setAttribute("aria-disabled", view === steps[0]);
  one("next").setAttribute("aria-disabled", view === steps.at(-1));
  for (const each of all("[data-example]")) each.classList.toggle("away", +each.dataset.example !== place.example);
  for (const each of all(".edge")) each.classList.toggle("chosen", each.dataset.weight === place.weight);
  for (const each of all(".derived")) each.classList.toggle("chosen", each.id === `equation-${place.equation}`);
  draw(view.dataset.kind, Number(view.dataset.layer));
  return view;
}

function fillChain() {
  const copy = (id) => one(id).content.cloneNode(true);
  const chain = one("chain");
  chain.replaceChildren(copy(`chain-${place.weight}`));
  chain.querySelector("slot").replaceWith(copy(`paths-${place.weight.replace(/-\d+$/, "")}`));
  chain.querySelector(".which").textContent = `example ${place.example}`;
  chain.querySelector("[role=columnheader]").textContent = `Example ${place.example}`;
  return chain;
}

function draw(kind, layer) {
  const [L, I, J] = place.weight.split("-").map(Number);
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
    const hasValue = l === 0 || (kind !== "given" && (kind !== "forward" || l <= layer));
    const hasDelta = !["given", "forward", "cost"].includes(kind) && (kind !== "backward" || l >= layer);
    for (const value of all(".value", node)) value.classList.toggle("away", !hasValue);
    for (const delta of all(".delta", node)) delta.classList.toggle("away", !hasDelta);
  }
  one("network").classList.toggle("busy", all(".edge.on").length > 0);
  one("direction").textContent = { forward: "↑ Values flow up.", backward: "↓ δ flows down." }[kind] ?? "";
}

// Lines are thin and cross each other, so a pointer takes the nearest. A line's dot is its own, even under a unit's rim.
const REACH = 14;
const svg = document.querySelector("#network svg");

function edgeAt(event) {
  const dot = document.elementsFromPoint(event.clientX, event.clientY).find((each) => each.matches(".edge circle"));
  if (dot) return dot.parentElement;
  if (event.target.closest(".node")) return null;
  const point = new DOMPoint(event.clientX, event.clientY).matrixTransform(svg.getScreenCTM().inverse());
  const distances = all(".wire").map((wire) => distance(point, wire));
  const least = Math.min(...distances);
  return least < REACH ? all(".edge")[distances.indexOf(least)] : null;
}

function distance({ x, y }, line) {
  const [x1, y1, x2, y2] = ["x1", "y1", "x2", "y2"].map((end) => line[end].baseVal.value);
  const along = ((x - x1) * (x2 - x1) + (y - y1) * (y2 - y1)) / ((x2 - x1) ** 2 + (y2 - y1) ** 2);
  const t = Math.min(Math.max(along, 0), 1);
  return Math.hypot(x1 + t * (x2 - x1) - x, y1 + t * (y2 - y1) - y);
}

function pointAt(edge) {
  for (const each of all(".edge")) each.classList.toggle("pointed", each === edge);
}

// A line that is chosen stays where it is on the screen, as far as scrolling can keep it there.
function choose(element) {
  if (!element) return;
  const { top } = svg.getBoundingClientRect();
  openFrom(element, { weight: element.dataset.weight, equation: "" });
  if (svg.contains(element)) scrollBy(0, svg.getBoundingClientRect().top - top);
}

// Where the layout does change, as from a heat map, the second half of a double tap would land on something else.
const DOUBLE_TAP = { milliseconds: 500, pixels: 30 };
let lastTap = null;

function dropSecondTap(event) {
  if (!event.detail) return; // a key did this
  const isSoon = lastTap && event.timeStamp - lastTap.timeStamp < DOUBLE_TAP.milliseconds;
  if (isSoon && Math.hypot(event.x - lastTap.x, event.y - lastTap.y) < DOUBLE_TAP.pixels) {
    event.stopPropagation();
    event.preventDefault();
  } else lastTap = event.target.closest("#network svg, .heat button") ? event : null;
}

// Page Down first shows the rest of what is open. Then it goes on to the next step, as a presenter's remote expects.
function turnPage(by) {
  const card = document.querySelector("main > :not([hidden]) .card");
  const more = by > 0 ? card.getBoundingClientRect().bottom > innerHeight + 1 : scrollY > 0;
  if (more || place.weight || place.equation) scrollBy(0, by * 0.75 * innerHeight);
  else goToStep(place.step + by);
}

const KEYS = {
  ArrowLeft: () => (place.weight || place.equation ? close() : goToStep(place.step - 1)),
  ArrowRight: () => goToStep(place.step + 1),
  PageUp: () => turnPage(-1),
  PageDown: () => turnPage(1),
  Home: () => goToStep(1),
  End: () => goToStep(steps.length),
  Escape: close,
};

one("back").onclick = KEYS.ArrowLeft;
one("next").onclick = KEYS.ArrowRight;
one("step").onchange = () => goToStep(one("step").selectedIndex + 1);
one("example").onchange = () => go({ example: one("example").selectedIndex + 1 });
document.addEventListener("click", dropSecondTap, { capture: true });
svg.onclick = (event) => choose(edgeAt(event));
svg.onpointermove = (event) => pointAt(edgeAt(event));
svg.onpointerleave = () => pointAt(null);
main.onclick = (event) => {
  const link = event.target.closest("a");
  if (link) {
    event.preventDefault();
    openFrom(link, { equation: placeIn(link.getAttribute("href")).equation });
  } else if (event.target.closest(".close")) close();
  else choose(event.target.closest(".heat button"));
};
document.onkeydown = (event) => {
  if (event.altKey || event.ctrlKey || event.metaKey) return;
  if (event.key in KEYS) KEYS[event.key]();
  else if (["Enter", " "].includes(event.key) && event.target.matches(".edge")) choose(event.target);
  else return;
  event.preventDefault();
};
onpopstate = () => moveTo(IN_NOTEBOOK ? place : placeIn(location.hash));
onpageshow = () => {
  show(IN_NOTEBOOK ? place : placeIn(location.hash));
  if (place.equation) revealEquation();
};
show(placeIn(location.hash));
