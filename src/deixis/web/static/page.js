import { $, bars, element, percent } from "./dom.js";
import { showAttention, showMessages, showNames, showScene } from "./viewer.js";

const token = new URLSearchParams(location.hash.slice(1)).get("token");
let scene;
let uploads = 0;
let typingIn = $("choice-question");

async function api(path, body, method = body ? "POST" : "GET") {
  const headers = token ? { Authorization: `Bearer ${token}` } : {};
  if (body && !(body instanceof FormData)) {
    headers["Content-Type"] = "application/json";
    body = JSON.stringify(body);
  }
  const response = await fetch(`api/${path}`, { method, headers, body });
  const result = await response.json().catch(() => ({}));
  if (!response.ok) throw new Error(result.detail ?? response.statusText);
  return result;
}

async function attempt(status, work) {
  $("error").textContent = "";
  $("status").textContent = status;
  try {
    await work();
  } catch (error) {
    $("error").textContent = error.message;
  }
  $("status").textContent = "";
}

function upload(file) {
  if (!file) return;
  const turn = ++uploads;
  attempt(`Looking at ${file.name}…`, async () => {
    const form = new FormData();
    form.append("image", file);
    const perceived = await api("scenes", form);
    if (turn !== uploads) return; // a newer photo has taken its place
    if (scene) api(`scenes/${scene.scene}`, null, "DELETE");
    scene = perceived;
    $("result").hidden = true;
    $("history").replaceChildren();
    $("choice").replaceChildren();
    await showScene(scene, tag);
    $("questions").hidden = false;
    ($("asking").hidden ? typingIn : $("question")).focus();
  });
}

// Drops the reply if the photo changed while it was on its way.
function aboutScene(verb, body, show) {
  const asked = scene;
  attempt("", async () => {
    const result = await api(`scenes/${asked.scene}/${verb}`, body);
    if (asked === scene) show(result);
  });
}

function showAnswer(answer) {
  $("result").hidden = false;
  $("asked").textContent = answer.question;
  $("answer").textContent = `${answer.answer} (${percent(answer.confidence)})`;
  $("top").replaceChildren(...bars(answer.top.map((row) => row.answer), answer.top.map((row) => row.confidence), 0));
  const steps = [...answer.rounds.map((round, index) => [`Round ${index + 1}`, round]), ["Attention", null]];
  const buttons = steps.map(([name, round]) => element("button", { onclick: ({ target }) => showStep(answer, round, target) }, name));
  $("steps").replaceChildren(...buttons);
  buttons.at(-1).click();
}

function showStep(answer, round, pressed) {
  for (const button of $("steps").children) button.ariaPressed = button === pressed;
  $("words").replaceChildren(
    ...(round?.words ?? []).map((weight, index) => {
      const word = element("span", { title: weight.toFixed(2) }, answer.words[index]);
      word.style.background = `rgb(255 212 59 / ${weight})`;
      return word;
    }),
  );
  const name = (index) => scene.regions[index].name;
  const listed = round?.messages.map((message) => `${name(message.sender)} → ${name(message.receiver)} ${message.weight.toFixed(2)}`);
  $("legend").textContent = round
    ? `Yellow words steer this round. Its strongest messages: ${listed.join(", ") || "none"}.`
    : "Orange regions are those that the answer was read from.";
  round ? showMessages(round.messages) : showAttention(answer.attention);
}

function setMode(choosing) {
  $("asking").hidden = choosing;
  $("choosing").hidden = !choosing;
  $("mode-ask").ariaPressed = !choosing;
  $("mode-choose").ariaPressed = choosing;
  if (scene) showNames();
}

function tag(region) {
  if ($("mode-choose").hidden) return;
  setMode(true);
  typingIn.setRangeText(`[${region.name}]`, typingIn.selectionStart, typingIn.selectionEnd, "end");
  typingIn.focus();
}

$("ask").onsubmit = (event) => {
  event.preventDefault();
  aboutScene("ask", { question: $("question").value }, (answer) => {
    showAnswer(answer);
    const again = element("button", { onclick: () => showAnswer(answer) }, `${answer.question} — ${answer.answer}`);
    $("history").prepend(element("li", {}, again));
    $("question").select();
  });
};

$("choose").onsubmit = (event) => {
  event.preventDefault();
  const [answers, rationales] = ["answers", "rationales"].map((id) => $(id).value.split("\n").filter((line) => line.trim()));
  aboutScene("choose", { question: $("choice-question").value, answers, rationales }, (choice) => {
    $("choice").replaceChildren(element("h3", {}, "Answer"), ...bars(answers, choice.answer_probabilities, choice.answer));
    if (choice.rationale !== null) {
      $("choice").append(element("h3", {}, "Because"), ...bars(rationales, choice.rationale_probabilities, choice.rationale));
    }
  });
};

for (const id of ["choice-question", "answers", "rationales"]) $(id).oninput = $(id).onclick = () => (typingIn = $(id));
$("mode-ask").onclick = () => setMode(false);
$("mode-choose").onclick = () => setMode(true);
$("show-depth").onchange = ({ target }) => ($("depth").hidden = !target.checked);
$("file").onchange = ({ target }) => upload(target.files[0]);
document.addEventListener("paste", (event) => upload(event.clipboardData.files[0]));
document.addEventListener("dragover", (event) => event.preventDefault());
document.addEventListener("drop", (event) => {
  event.preventDefault();
  upload(event.dataTransfer.files[0]);
});

attempt("", async () => {
  const kinds = await api("models");
  $("mode-ask").hidden = !kinds.includes("stcgn");
  $("mode-choose").hidden = !kinds.includes("pptmco");
  setMode(!kinds.includes("stcgn"));
});
