// Keeps the answers in the browser. Files on a disk may all share one store, so each entry names its exercise.
const inputs = [...document.querySelectorAll(".blank input")];
const keeping = document.getElementById("keeping");
const undo = document.getElementById("undo");
const entry = (input) => `manualbp/${keeping.dataset.exercise}/${input.id}`;

// Each box has an entry of its own, so that two tabs of one exercise do not write over each other.
function save(changed) {
  if (history.state) keepInTab();
  try {
    for (const input of changed) {
      if (input.value) localStorage.setItem(entry(input), input.value);
      else localStorage.removeItem(entry(input));
    }
  } catch {
    keepInTab();
  }
}

function restore() {
  try {
    fill(history.state ?? inputs.map((input) => localStorage.getItem(entry(input)) ?? ""));
    if (history.state) keepInTab();
  } catch {
    keepInTab();
  }
}

// For when the store is full or forbidden.
function keepInTab() {
  history.replaceState(inputs.map((input) => input.value), "");
  keeping.textContent = "This browser cannot store your answers. They last until you close this tab.";
}

function fill(values) {
  inputs.forEach((input, k) => (input.value = values[k]));
  document.dispatchEvent(new Event("change"));
}

function replaceAll(values) {
  fill(values);
  save(inputs);
}

document.getElementById("clear").onclick = () => {
  const cleared = inputs.map((input) => input.value);
  if (!cleared.some(Boolean)) return;
  replaceAll(inputs.map(() => ""));
  undo.hidden = false;
  undo.onclick = () => {
    replaceAll(cleared);
    undo.hidden = true;
    document.getElementById("clear").focus();
  };
};
document.oninput = ({ target }) => {
  save([target]);
  undo.hidden = true;
};
document.onkeydown = ({ key, target }) => {
  if (key === "Enter" && inputs.includes(target)) inputs[inputs.indexOf(target) + 1]?.focus();
};

// A page that opens the store, or listens to it, before a busy Chromium has taken note of the page gets one that
// silently keeps nothing. So it first waits for the browser's answer to a question. Any answer will do.
window.restored = Promise.allSettled([navigator.permissions?.query({ name: "persistent-storage" })]).then(() => {
  onstorage = onpageshow = restore;
  restore();
});
