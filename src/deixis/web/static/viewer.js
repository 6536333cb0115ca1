// The photo, and what is drawn over it.
import { $, element, percent, shape } from "./dom.js";

const LABELLED_REGIONS = 5;
const marks = shape("g", {});
let scene;

const area = ({ box }) => (box[2] - box[0]) * (box[3] - box[1]);
const centre = ({ box }) => [(box[0] + box[2]) / 2, (box[1] + box[3]) / 2];
const rectangle = ({ box }, attributes) =>
  shape("rect", { x: box[0], y: box[1], width: box[2] - box[0], height: box[3] - box[1], ...attributes });

export async function showScene(perceived, onPick) {
  scene = perceived;
  $("picture").src = scene.picture;
  $("depth").src = scene.depth;
  $("stage").style.maxWidth = `max(12rem, ${(70 * scene.size[0]) / scene.size[1]}vh)`;
  $("overlay").setAttribute("viewBox", `0 0 ${scene.size.join(" ")}`);
  const objects = scene.regions.filter((region) => region.label);
  const boxes = new Map();
  // Small boxes go on top, or they could not be clicked.
  for (const region of objects.toSorted((a, b) => area(b) - area(a))) {
    const box = rectangle(region, { class: "object", "data-name": region.name });
    box.append(Object.assign(shape("title", {}), { textContent: region.name }));
    box.onclick = () => onPick(region);
    boxes.set(region, box);
  }
  $("overlay").replaceChildren(...boxes.values(), marks);
  $("objects").replaceChildren(
    ...objects.map((region) => {
      const light = (on) => () => boxes.get(region).classList.toggle("lit", on);
      const events = { onfocus: light(true), onblur: light(false), onmouseenter: light(true), onmouseleave: light(false) };
      return element("button", { onclick: () => onPick(region), ...events }, region.name);
    }),
  );
  $("viewer").hidden = false;
  await $("picture").decode();
  showNames();
}

export function showNames() {
  marks.replaceChildren();
  caption(scene.regions.filter((region) => region.label).map((region) => [region, region.name]));
}

export function showAttention(weights) {
  const strongest = [...weights.keys()].sort((a, b) => weights[b] - weights[a]).slice(0, LABELLED_REGIONS);
  const shown = strongest.filter((index) => weights[index] >= 0.005);
  marks.replaceChildren(
    ...shown.map((index) =>
      rectangle(scene.regions[index], {
        class: "weighted",
        "data-weight": weights[index],
        "fill-opacity": 0.35 * weights[index],
        "stroke-width": 1 + 5 * weights[index],
      }),
    ),
  );
  caption(shown.map((index) => [scene.regions[index], `${scene.regions[index].name} ${percent(weights[index])}`]));
}

export function showMessages(messages) {
  const barb = Math.max(...scene.size) / 35;
  marks.replaceChildren(
    ...messages.map(({ sender, receiver, weight }) => {
      const [from, to] = [sender, receiver].map((index) => centre(scene.regions[index]));
      const back = Math.atan2(from[1] - to[1], from[0] - to[0]);
      const tip = (turn) => [to[0] + barb * Math.cos(back + turn), to[1] + barb * Math.sin(back + turn)];
      return shape("path", { class: "message", d: `M${from}L${to}M${tip(0.45)}L${to}L${tip(-0.45)}`, "stroke-width": 2 + 5 * weight });
    }),
  );
  const involved = new Set(messages.flatMap(({ sender, receiver }) => [scene.regions[sender], scene.regions[receiver]]));
  caption([...involved].map((region) => [region, region.name]));
}

// A caption moves down to clear earlier ones. One with no room is left to the list of names below.
function caption(entries) {
  $("captions").replaceChildren();
  const frame = $("stage").getBoundingClientRect();
  const taken = [];
  for (const [{ box }, text] of entries) {
    const label = $("captions").appendChild(element("span", {}, text));
    const [width, height] = [label.offsetWidth / frame.width, label.offsetHeight / frame.height];
    const left = Math.max(0, Math.min(box[0] / scene.size[0], 1 - width));
    const start = Math.min(box[1] / scene.size[1], 1 - height);
    const isFree = (top) => !taken.some((t) => left < t.left + t.width && left + width > t.left && Math.abs(top - t.top) < height * 0.99);
    const top = [0, 1, -1, 2].map((step) => start + step * height).find((y) => y >= 0 && y <= 1 - height && isFree(y));
    if (top === undefined) {
      label.remove();
      continue;
    }
    taken.push({ left, top, width });
    Object.assign(label.style, { left: `${100 * left}%`, top: `${100 * top}%` });
  }
}
