// All that the page knows, and all that can change it. Nothing here touches the document.
//
// A reply is stored in the query that asked for it, and a query in its photo. The page draws only the current
// photo's current query, so a late reply or error about anything else has nowhere to show.
import { ApiError, api } from "./api.js";

export const state = {
  tasks: [], // what the server can do: "open", "choice"
  task: "open", // the tab in front
  photo: null, // see pickPhoto
  step: 0, // which view of the result is shown
  picked: null, // the name of the highlighted object
  pointedAt: null, // likewise, while the pointer or the focus is on its name in the list
  showDepth: false,
  tagField: "choice-question", // the id of the field where a tag goes
  error: "",
};

let draw = () => {};

export function drawWith(render) {
  draw = render;
  draw();
}

export function update(changes = {}) {
  Object.assign(state, changes);
  draw();
}

export const currentQuery = () => state.photo?.queries[state.task] ?? null;

// At the start, and when the address gains a token.
export async function connect() {
  try {
    await readAbout();
    update({ error: "" });
    if (state.photo && !state.photo.scene) await look(state.photo);
  } catch (error) {
    update({ error: error.message });
  }
}

async function readAbout() {
  const about = await api("GET", "about");
  update({ tasks: about.tasks, task: about.tasks.includes(state.task) ? state.task : about.tasks[0] });
  return about;
}

export function pickPhoto(file) {
  const photo = {
    file,
    scene: null, // what the server saw
    sending: null, // the upload under way
    previous: state.photo?.scene ? state.photo : state.photo?.previous, // to go back to, if this one is refused
    queries: { open: null, choice: null }, // what each tab shows
    history: [], // answered open questions, newest first
  };
  update({ photo, step: 0, picked: null, pointedAt: null, error: "" });
  look(photo);
}

async function look(photo) {
  try {
    await send(photo);
  } catch (error) {
    if (photo !== state.photo) return;
    const isRefused = error.status === 400 || error.status === 413;
    update({ error: error.message, photo: isRefused ? (photo.previous ?? null) : photo });
  }
}

// Questions asked meanwhile all wait for the same upload.
function send(photo) {
  photo.sending ??= upload(photo).finally(() => {
    photo.sending = null;
    update();
  });
  update();
  return photo.sending;
}

async function upload(photo) {
  const { name, size } = photo.file;
  const limit = (await readAbout()).max_upload_bytes;
  if (size > limit) throw new ApiError(`${name}: over the limit of ${limit >> 20} MB`, 413);
  // A copy in memory, which can be sent again even if the file is moved.
  photo.copy ??= await photo.file.arrayBuffer().then(
    (bytes) => new Blob([bytes]),
    () => Promise.reject(new ApiError(`${name}: cannot be read`, 400)),
  );
  const form = new FormData();
  form.append("image", photo.copy, name);
  photo.scene = await api("POST", "scenes", form);
  if (photo !== state.photo) return forget(photo);
  const { previous } = photo;
  if (previous?.scene.picture === photo.scene.picture) photo.history = previous.history; // the same photo again
  if (previous) forget(previous);
  photo.previous = null;
}

function forget(photo) {
  api("DELETE", `scenes/${photo.scene.scene}`).catch(() => {}); // the server forgets it in time anyway
}

// `task` is "open" or "choice", and `body` is the request's JSON.
export async function ask(task, body) {
  const { photo } = state;
  const key = JSON.stringify(body);
  const waiting = photo.queries[task];
  if (waiting?.key === key && !waiting.reply) return;
  const query = { key, question: body.question, reply: null, scene: null };
  photo.queries[task] = query;
  update({ step: 0, picked: null, error: "" });
  try {
    query.reply = await askAbout(photo, task === "open" ? "ask" : "choose", { ...body, reasons: true });
    query.scene = photo.scene; // the reply's region numbers are this scene's
    if (task === "open") photo.history = [query, ...photo.history.filter((other) => other.key !== key)];
  } catch (error) {
    if (photo.queries[task] !== query) return;
    photo.queries[task] = null;
    if (photo === state.photo) state.error = error.message;
  }
  update();
}

async function askAbout(photo, verb, body) {
  if (photo.sending || !photo.scene) await send(photo);
  const { scene } = photo;
  try {
    return await api("POST", `scenes/${scene.scene}/${verb}`, body);
  } catch (error) {
    if (error.status !== 404 || photo !== state.photo) throw error;
    if (photo.scene === scene) await send(photo); // the server has restarted, or forgotten the scene
    return api("POST", `scenes/${photo.scene.scene}/${verb}`, body);
  }
}

// Shows an earlier query again or, with null, clears a result that no longer fits its form.
export function showQuery(task, query) {
  if (state.photo) state.photo.queries[task] = query;
  update({ step: 0 });
}
