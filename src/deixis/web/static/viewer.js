// The photo, and what is drawn over it. Positions are in pixels from the corner of the photo's frame.
import { $, element, fill, shape } from "./dom.js";

const LABEL_STEP = 6; // the spacing of the spots that a label may take
const NEAR = 60; // how far a box's bare name may move; with no room in that reach, it is left to the list of objects
const BARB = 12;
const THIN = 90; // labels would hide a photo with a side shorter than this, so they keep off it

const area = ({ box }) => (box[2] - box[0]) * (box[3] - box[1]);
const centre = ({ left, top, right, bottom }) => [(left + right) / 2, (top + bottom) / 2];
const squareAround = ([x, y], reach) => ({ left: x - reach, top: y - reach, width: 2 * reach, height: 2 * reach });

// `step` is a view of a result, or null to name every object.
export function drawPhoto(scene, step, picked, showDepth) {
  if ($("picture").getAttribute("src") !== scene.picture) $("picture").src = scene.picture;
  if ($("depth").getAttribute("src") !== scene.depth) $("depth").src = scene.depth;
  $("depth").hidden = !showDepth;
  $("stage").style.setProperty("--aspect", scene.size[0] / scene.size[1]);

  const [frame, stage] = [$("frame"), $("stage")].map((node) => node.getBoundingClientRect());
  const place = ({ box }) => {
    const x = (pixels) => stage.left - frame.left + (pixels / scene.size[0]) * stage.width;
    const y = (pixels) => stage.top - frame.top + (pixels / scene.size[1]) * stage.height;
    return { left: x(box[0]), top: y(box[1]), right: x(box[2]), bottom: y(box[3]) };
  };
  fill($("overlay"), [scene, step, picked, frame.width, frame.height], () => {
    const objects = scene.regions.filter((region) => region.label);
    const marks = marksFor(objects, step, picked);
    // Small boxes go on top, or they could not be clicked.
    const targets = objects.toSorted((a, b) => area(b) - area(a)).map((region) => target(region, place(region)));
    const outlines = marks.toReversed().map((mark) => outline(mark, place(mark.region)));
    const messages = step?.arrows ?? [];
    const arrows = messages.map(({ from, to, weight }) => arrow(place(from), place(to), weight));
    const keepClear = messages.map(({ to }) => squareAround(centre(place(to)), BARB));
    if (Math.min(stage.width, stage.height) < THIN) {
      keepClear.push({ left: stage.left - frame.left, top: stage.top - frame.top, width: stage.width, height: stage.height });
    }
    return [...targets, ...outlines, ...arrows, ...drawLabels(marks, place, frame, keepClear)];
  });
}

function marksFor(objects, step, picked) {
  const named = (region) => ({ region, text: region.name, kind: "plain", weight: 0, isOptional: true });
  const marks = [...(step?.marks ?? objects.map(named))];
  const region = objects.find(({ name }) => name === picked);
  if (!region) return marks;
  const index = marks.findIndex((mark) => mark.region.name === picked);
  if (index < 0) return [...marks, { ...named(region), kind: "picked", isOptional: false }];
  return marks.with(index, { ...marks[index], kind: `${marks[index].kind} picked`, isOptional: false });
}

function target({ name }, { left, top, right, bottom }) {
  const size = { x: left, y: top, width: right - left, height: bottom - top };
  return shape("rect", { ...size, class: "object", "data-name": name }, shape("title", {}, name));
}

function line(path, width, attributes) {
  const stroke = (part, strokeWidth) => shape("path", { d: path, class: part, "stroke-width": strokeWidth });
  return shape("g", attributes, stroke("edge", width + 2), stroke("core", width));
}

function outline({ region, kind, weight }, { left, top, right, bottom }) {
  const width = kind === "plain" ? 1 : 2 + 3 * Math.min(weight, 1);
  const inset = Math.min(width / 2 + 1, (right - left) / 4, (bottom - top) / 4); // keeps the photo's own edge in view
  const path = `M${left + inset},${top + inset}H${right - inset}V${bottom - inset}H${left + inset}Z`;
  return line(path, width, { class: `outline ${kind}`, "data-region": region.name });
}

function arrow(sender, receiver, weight) {
  const to = centre(receiver);
  let from = centre(sender);
  // Regions that share a centre, like the whole picture and its middle, would have an arrow of no length.
  if (Math.hypot(from[0] - to[0], from[1] - to[1]) < 2 * BARB) from = [sender.left, from[1]];
  const back = Math.atan2(from[1] - to[1], from[0] - to[0]);
  const barb = (turn) => [to[0] + BARB * Math.cos(back + turn), to[1] + BARB * Math.sin(back + turn)];
  return line(`M${from}L${to}M${barb(0.45)}L${to}L${barb(-0.45)}`, 2 + 2 * weight, { class: "message" });
}

// Puts each label above its box's corner, or at the nearest free spot. Returns lines back from those that moved.
function drawLabels(marks, place, frame, keepClear) {
  const labels = marks.map(({ region, text, kind }) => {
    const label = element("span", { className: kind }, text);
    if (region.label) label.dataset.name = region.name;
    return label;
  });
  $("captions").replaceChildren(...labels);
  const sizes = labels.map((label) => ({ width: label.offsetWidth + 1, height: label.offsetHeight + 1 }));
  const taken = [...keepClear];
  const leaders = [];
  marks.forEach(({ region, isOptional }, index) => {
    const corner = place(region);
    const spot = freeSpot(corner, sizes[index], taken, frame, isOptional ? NEAR : Math.max(frame.width, frame.height));
    if (!spot) return labels[index].remove();
    taken.push(spot);
    Object.assign(labels[index].style, { left: `${spot.left}px`, top: `${spot.top}px` });
    if (Math.hypot(spot.left - corner.left, spot.top + spot.height / 2 - corner.top) > spot.height) {
      const middle = [spot.left + spot.width / 2, spot.top + spot.height / 2];
      leaders.push(line(`M${corner.left},${corner.top}L${middle}`, 1, { class: "leader" }));
    }
  });
  return leaders;
}

function freeSpot(corner, { width, height }, taken, frame, reach) {
  const startLeft = Math.max(0, Math.min(corner.left, frame.width - width));
  const startTop = Math.max(0, Math.min(corner.top, frame.height) - height);
  const isFree = (left, top) =>
    left >= 0 && top >= 0 && left <= frame.width - width && top <= frame.height - height &&
    !taken.some((other) =>
      left < other.left + other.width && other.left < left + width && top < other.top + other.height && other.top < top + height);
  const steps = Math.floor(reach / LABEL_STEP);
  let best = null;
  for (let down = -steps; down <= steps; down++) {
    for (let across = -steps; across <= steps; across++) {
      const distance = Math.hypot(across, down);
      const [left, top] = [startLeft + across * LABEL_STEP, startTop + down * LABEL_STEP];
      if ((!best || distance < best.distance) && isFree(left, top)) best = { left, top, width, height, distance };
    }
  }
  return best;
}
