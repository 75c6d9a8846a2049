// Marks every answer afresh whenever one changes.
const key = JSON.parse(document.getElementById("key").textContent);
const SLIPS = [...FORWARD_SLIPS, ...BACKWARD_SLIPS.filter((slip) => slip.id in key.descriptions)];
const UNSEEN = /[\s\p{Cc}\p{Cf}\p{Default_Ignorable_Code_Point}]/gu;
const MINUS = /[\p{Dash}\u02D7\u2043\u2796]/gu;

// Takes a decimal comma, and what comes with a pasted number. An empty box gives null, and anything else NaN.
function read(text) {
  const plain = text.normalize("NFKC").replace(UNSEEN, "").replace(MINUS, "-").replace(",", ".");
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

// Gives each blank's value by the student's own earlier answers, and which of them it used. Gaps are worked through.
function follower(answers, slip = {}) {
  const steps = { ...RIGHT, ...slip };
  const known = new Map();
  return function follow(id) {
    if (known.has(id)) return known.get(id);
    const used = new Set();
    const get = (...parts) => {
      const source = parts.join("-");
      const found = answers.has(source) ? { value: answers.get(source), used: [source] } : follow(source);
      found.used.forEach((each) => used.add(each));
      return found.value;
    };
    known.set(id, { value: workOut(id, get, key.case, steps), used: [...used] });
    return known.get(id);
  };
}

// Of the catalogue's mistakes that give this answer and those that it used, the ones that best fit the rest.
function mistakesBehind(id, used, answers) {
  const gives = (mistake, id) => id in mistake.gives && isNear(id, answers.get(id), mistake.gives[id]);
  const spoiled = (mistake, ids) => ids.filter((each) => each in mistake.gives);
  const fit = (mistake) => sum(spoiled(mistake, [...answers.keys()]).map((each) => (gives(mistake, each) ? 1 : -1)));
  const found = key.mistakes.filter((mistake) => [id, ...spoiled(mistake, used)].every((each) => gives(mistake, each)));
  const best = Math.max(...found.map(fit));
  return found.filter((mistake) => fit(mistake) === best);
}

// As in "z⁽¹⁾[1] and a⁽¹⁾[2] of example 1, and z⁽¹⁾[1] of example 2".
function nameAll(ids) {
  const blanks = [...new Set(ids)].map((id) => key.blanks[id]);
  const names = (e) => blanks.filter((blank) => blank.example === e).map((blank) => blank.name).join(" and ");
  if (key.case.X.length === 1) return names(1);
  return upTo(key.case.X.length).filter(names).map((e) => `${names(e)} of example ${e}`).join(", and ");
}

function describe(mistakes) {
  const words = mistakes.map(({ id, what }) => what ?? `${key.descriptions[id]} (${id})`);
  return [...new Set(words)].join(" Or: ");
}

function marker(answers) {
  const rightly = follower(answers);
  const slips = SLIPS.map((slip) => ({ ...slip, follow: follower(answers, slip) }));
  const wrongAmong = (ids) => ids.filter((id) => !isRight(id, answers.get(id)));

  return function verdict(id, { value, decimals }) {
    if (!Number.isFinite(value)) return ["unread", "Type one number, such as 0.1234 or −0,1234."];
    if (isRight(id, value)) return ["right", "✓ Right"];
    const own = rightly(id);
    if (wrongAmong(own.used).length && isNear(id, value, own.value)) {
      return ["follows", `✗ Wrong, but it follows rightly from your ${nameAll(wrongAmong(own.used))}.`];
    }
    if (decimals < 4 && Math.abs(value - key.blanks[id].value) <= 0.5 * 10 ** -decimals && value !== 0) {
      return ["coarse", "Close, but keep four decimals."];
    }
    const explains = (slipped) => Number.isFinite(slipped) && isNear(id, value, slipped) && !isNear(id, slipped, own.value);
    const found = slips.filter((slip) => explains(slip.follow(id).value));
    const earlier = wrongAmong(found.flatMap((slip) => slip.follow(id).used));
    if (earlier.length) return ["mistake", `✗ From your ${nameAll(earlier)}, one more slip gives this. ${describe(found)}`];
    found.push(...mistakesBehind(id, own.used, answers));
    return found.length ? ["mistake", `✗ A known mistake gives this. ${describe(found)}`] : ["wrong", "✗ Wrong"];
  };
}

function markAll() {
  const typed = new Map(inputs.map((input) => [input.id, read(input.value)]));
  const numbers = [...typed].filter(([, entry]) => Number.isFinite(entry?.value));
  const verdict = marker(new Map(numbers.map(([id, entry]) => [id, entry.value])));
  for (const { id, parentElement: blank } of inputs) {
    const [mark, words] = typed.get(id) ? verdict(id, typed.get(id)) : [null, ""];
    if (mark) blank.dataset.mark = mark;
    else delete blank.dataset.mark;
    const output = blank.querySelector("output");
    if (output.textContent !== words) output.textContent = words; // or a screen reader would read them all again
  }
  const right = document.querySelectorAll("[data-mark=right]").length;
  document.getElementById("score").textContent = `${right} of ${inputs.length} right`;
}

document.onchange = markAll;
markAll();
