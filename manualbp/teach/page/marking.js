// Marks every answer afresh whenever one changes.
const key = JSON.parse(document.getElementById("key").textContent);
const inputs = [...document.querySelectorAll("input")];

// Takes a decimal comma, a typeset minus, and spaces. An empty box gives null, and anything else NaN.
function read(text) {
  const plain = text.normalize("NFKC").replace(/\s/g, "").replace(/[−–—]/g, "-").replace(",", ".");
  if (!plain) return null;
  if (!/^[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?$/i.test(plain)) return { value: NaN };
  return { value: Number(plain), decimals: plain.match(/\.(\d+)$/)?.[1].length };
}

const isRight = (id, value) => Math.abs(value - key.blanks[id].value) <= key.blanks[id].allowed;

// What rounding allows was worked out for the right numbers. Larger ones carry larger errors.
function isNear(id, value, target) {
  const { allowed, value: right } = key.blanks[id];
  const growth = Math.max(1, Math.abs(target / right) || 1);
  return Math.abs(value - target) <= Math.min(allowed * growth, allowed + 0.005 * Math.abs(target));
}

// The blank's value by the student's own earlier answers, and those of them that are wrong. Gaps are worked through.
function followed(id, answers, known) {
  if (known.has(id)) return known.get(id);
  const wrong = new Set();
  const get = (...parts) => {
    const source = parts.join("-");
    if (answers.has(source)) {
      if (!isRight(source, answers.get(source))) wrong.add(source);
      return answers.get(source);
    }
    const gap = followed(source, answers, known);
    gap.wrong.forEach((each) => wrong.add(each));
    return gap.value;
  };
  known.set(id, { value: workOut(id, get, key.case), wrong });
  return known.get(id);
}

// Of the mistakes that give this answer, those that account for the most of the other answers too.
function mistakesBehind(id, answers) {
  const gives = (mistake, id) => id in mistake.gives && isNear(id, answers.get(id), mistake.gives[id]);
  const fit = (mistake) => sum([...answers.keys()].filter((each) => each in mistake.gives).map((each) => (gives(mistake, each) ? 1 : -1)));
  const found = key.mistakes.filter((mistake) => gives(mistake, id));
  const best = Math.max(...found.map(fit));
  return [...new Set(found.filter((mistake) => fit(mistake) === best).map((mistake) => mistake.id))];
}

function verdict(id, { value, decimals }, answers, known) {
  if (!Number.isFinite(value)) return ["unread", "Type one number, such as 0.1234 or −0,1234."];
  if (isRight(id, value)) return ["right", "✓ Right"];
  const own = followed(id, answers, known);
  if (own.wrong.size && isNear(id, value, own.value)) {
    const names = [...own.wrong].map((each) => key.blanks[each].name);
    return ["follows", `✗ Wrong, but it follows rightly from your ${[...new Set(names)].join(" and ")}.`];
  }
  if (decimals < 4 && Math.abs(value - key.blanks[id].value) <= 0.5 * 10 ** -decimals && value !== 0) {
    return ["coarse", "Close, but keep four decimals."];
  }
  const mistakes = mistakesBehind(id, answers).map((mistake) => `${key.descriptions[mistake]} (${mistake})`);
  if (!mistakes.length) return ["wrong", "✗ Wrong"];
  return ["mistake", `✗ A known mistake gives this. ${mistakes.join(" Or: ")}`];
}

function markAll() {
  const typed = new Map(inputs.map((input) => [input.id, read(input.value)]));
  const numbers = [...typed].filter(([, entry]) => Number.isFinite(entry?.value));
  const answers = new Map(numbers.map(([id, entry]) => [id, entry.value]));
  const known = new Map();
  for (const { id, parentElement: blank } of inputs) {
    const [mark, words] = typed.get(id) ? verdict(id, typed.get(id), answers, known) : [null, ""];
    if (mark) blank.dataset.mark = mark;
    else delete blank.dataset.mark;
    const output = blank.querySelector("output");
    if (output.textContent !== words) output.textContent = words; // or a screen reader would read them all again
  }
  const right = document.querySelectorAll("[data-mark=right]").length;
  document.getElementById("score").textContent = `${right} of ${inputs.length} right`;
}

document.onchange = markAll;
document.oninput = () => history.replaceState(inputs.map((input) => input.value), ""); // a reload loses no work
document.onkeydown = ({ key, target }) => {
  if (key === "Enter" && inputs.includes(target)) inputs[inputs.indexOf(target) + 1]?.focus();
};
inputs.forEach((input, k) => (input.value = history.state?.[k] ?? ""));
markAll();
