// Draws the whole page from the state. It never writes to a field, so it cannot disturb anyone's typing.
import { $, element, fill, setPressed, setText } from "./dom.js";
import { currentQuery, showQuery, state, update } from "./state.js";
import { stepsOf } from "./steps.js";
import { drawPhoto } from "./viewer.js";

const FIELD_NAMES = { "choice-question": "the question", answers: "the answers", rationales: "the rationales" };
const stepsByQuery = new WeakMap();

export function render() {
  const query = currentQuery();
  if (query?.reply && !stepsByQuery.has(query)) stepsByQuery.set(query, stepsOf(query));
  const steps = query?.reply ? stepsByQuery.get(query) : [];
  const step = steps[state.step] ?? null;

  setText($("error"), state.error);
  setText($("status"), status(state.photo));
  drawViewer(state.photo?.scene, step);
  drawForms(query);
  drawSteps(query, steps, step);
  drawHistory(state.task === "open" ? (state.photo?.history ?? []) : []);
  const isNew = fill($("result"), [query, query?.reply], () => (query ? summary(query) : []));
  if (isNew && query?.reply) $("result").scrollIntoView({ block: "nearest" });
}

function status(photo) {
  if (!photo) return "or drop or paste one.";
  if (photo.sending) return `Looking at ${photo.file.name}…`;
  return photo.scene ? photo.file.name : `${photo.file.name} (not sent yet)`;
}

function drawViewer(scene, step) {
  $("viewer").hidden = !scene;
  if (!scene) return;
  const names = scene.regions.filter((region) => region.label).map((region) => region.name);
  fill($("objects"), [scene], () =>
    names.map((name) => {
      const button = element("button", {}, name);
      button.dataset.name = name;
      return button;
    }),
  );
  setPressed($("objects").children, names.indexOf(state.picked));
  $("show-depth").setAttribute("aria-pressed", state.showDepth);
  drawPhoto(scene, step, state.pointedAt ?? state.picked, state.showDepth);
}

function drawForms(query) {
  $("questions").hidden = !state.photo;
  $("modes").hidden = state.tasks.length < 2;
  for (const [task, tab, form] of [["open", "mode-ask", "ask"], ["choice", "mode-choose", "choose"]]) {
    $(tab).setAttribute("aria-pressed", state.task === task);
    $(form).hidden = state.task !== task;
    $(form).setAttribute("aria-busy", state.task === task && query !== null && !query.reply);
  }
  setText($("tag-hint"), `Click a box or its name to tag it in ${FIELD_NAMES[state.tagField]}.`);
}

function summary({ question, reply }) {
  const asked = element("p", { id: "asked" }, question);
  if (!reply) return [asked, element("p", { id: "busy" }, "Thinking…")];
  const reasons = reply.reasons.flatMap(({ subtask, headline, sentence }) => [
    element("h2", { id: subtask, className: reply.unsure ? "unsure" : "" }, headline),
    element("p", {}, sentence),
  ]);
  return [asked, ...reasons];
}

function drawSteps(query, steps, step) {
  $("steps").hidden = steps.length < 2;
  fill($("steps"), [query, steps.length], () =>
    steps.map(({ name }, index) => element("button", { onclick: () => showStep(index) }, name)),
  );
  setPressed($("steps").children, state.step);
  fill($("detail"), [step], () => step?.describe() ?? []);
}

function showStep(step) {
  update({ step });
  $("detail").scrollIntoView({ block: "nearest" });
}

function drawHistory(history) {
  fill($("history"), history, () =>
    history.map((query) => {
      const text = `${query.question} — ${query.reply.reasons[0].headline}`;
      return element("button", { onclick: () => showQuery("open", query) }, text);
    }),
  );
}
