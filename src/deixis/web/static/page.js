// Turns what the user does into changes of the state.
import { $ } from "./dom.js";
import { render } from "./render.js";
import { ask, connect, drawWith, pickPhoto, showQuery, state, update } from "./state.js";

const TAG_FIELDS = ["choice-question", "answers", "rationales"].map($);
const hasScreenKeyboard = matchMedia("(pointer: coarse)").matches;

// Photos

function takePhoto(file) {
  if (!file) return;
  pickPhoto(file);
  if (!hasScreenKeyboard) $(state.task === "open" ? "question" : state.tagField).focus({ preventScroll: true });
}

$("file").onchange = ({ target }) => {
  takePhoto(target.files[0]);
  target.value = ""; // or picking the same file again would be no change
};
document.addEventListener("dragover", (event) => event.preventDefault());
document.addEventListener("drop", (event) => {
  const [file] = event.dataTransfer.files;
  if (file || !isField(event.target)) event.preventDefault();
  takePhoto(file);
});
document.addEventListener("paste", (event) => {
  // A spreadsheet puts a picture of the copied cells on the clipboard too.
  const { types, files } = event.clipboardData;
  const isText = types.includes("text/plain") && (isField(event.target) || types.includes("text/html"));
  if (!isText) takePhoto(files[0]);
});

const isField = (node) => node.matches?.("textarea, input:not([type])");

// Questions

// A row of pasted cells comes with tabs between them.
const entries = (id) => $(id).value.split(/[\n\t]/).filter((entry) => entry.trim());

function onSubmit(form, submit) {
  form.querySelector(".go").onclick = (event) => {
    if (event.detail > 1) event.preventDefault(); // the second half of a double click
  };
  form.onsubmit = (event) => {
    event.preventDefault();
    if (hasScreenKeyboard) document.activeElement.blur(); // it would cover the result
    submit();
  };
}

onSubmit($("ask"), () => {
  const answers = entries("own-answers");
  $("question").setSelectionRange(0, $("question").value.length); // ready for the next question
  ask("open", { question: $("question").value, answers: answers.length ? answers : null });
});
onSubmit($("choose"), () => {
  ask("choice", { question: $("choice-question").value, answers: entries("answers"), rationales: entries("rationales") });
});
$("own-answers").oninput = () => showQuery("open", null);
$("choose").oninput = () => showQuery("choice", null);

// Objects

function pickObject(name) {
  if (state.task === "open") return update({ picked: state.picked === name ? null : name });
  const field = TAG_FIELDS.find((other) => other === document.activeElement) ?? $(state.tagField);
  const { selectionStart, selectionEnd, value } = field;
  const isAllSelected = selectionEnd - selectionStart === value.length; // as Tab leaves it; not a wish to replace it
  field.setRangeText(`[${name}]`, isAllSelected ? selectionEnd : selectionStart, selectionEnd, "end");
  field.focus();
  update({ picked: name, tagField: field.id });
  showQuery("choice", null);
}

$("viewer").onclick = ({ target }) => {
  if (target.dataset.name) pickObject(target.dataset.name);
};
$("viewer").onmousedown = (event) => {
  if (event.target.dataset.name) event.preventDefault(); // the cursor stays in its field
};

for (const [start, end] of [["pointerover", "pointerout"], ["focusin", "focusout"]]) {
  $("objects").addEventListener(start, ({ target }) => update({ pointedAt: target.dataset.name }));
  $("objects").addEventListener(end, () => update({ pointedAt: null }));
}

for (const field of TAG_FIELDS) {
  const takeTags = () => update({ tagField: field.id });
  field.addEventListener("input", takeTags);
  field.addEventListener("click", takeTags);
  field.addEventListener("focus", ({ relatedTarget }) => {
    // Shift+Tab passes through the earlier fields on its way to the list of objects. That does not count.
    const isPassing = relatedTarget && field.compareDocumentPosition(relatedTarget) & Node.DOCUMENT_POSITION_FOLLOWING;
    if (!isPassing) takeTags();
  });
}

// The rest

$("mode-ask").onclick = () => showTask("open");
$("mode-choose").onclick = () => showTask("choice");
$("show-depth").onclick = () => update({ showDepth: !state.showDepth });

function showTask(task) {
  if (task !== state.task) update({ task, step: 0, picked: null });
}

addEventListener("hashchange", connect);
new ResizeObserver(render).observe($("frame"));
drawWith(render);
connect();
