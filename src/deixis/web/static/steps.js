// The views of one reply: the reason for each choice made, then what each round of message passing computed.
// A step has the `name` of its button, `marks` and `arrows` for the photo, and `describe` for the text beside it.
import { element, percent } from "./dom.js";

const LISTED_WORDS = 5;

export function stepsOf({ reply, scene }) {
  const reasons = reply.reasons.map((reason) => reasonStep(reason, scene));
  const rounds = (reply.rounds ?? []).map((round, index) => roundStep(round, index, reply.words, scene));
  return [...reasons, ...rounds];
}

function reasonStep(reason, scene) {
  return {
    name: reason.subtask === "rationale" ? "Rationale's evidence" : "Evidence",
    marks: reason.regions.map(({ region, weight }) => ({
      region: scene.regions[region],
      text: `${scene.regions[region].plain_name} ${percent(weight)}`,
      kind: "evidence",
      weight,
    })),
    arrows: [],
    describe: () => [...wordList("Words that mattered:", reason.words), ...reason.options.map(bar)],
  };
}

function roundStep(round, index, words, scene) {
  const arrows = round.messages.map(({ sender, receiver, weight }) => ({
    from: scene.regions[sender],
    to: scene.regions[receiver],
    weight,
  }));
  const ends = new Set(arrows.flatMap(({ from, to }) => [from, to]));
  const heaviest = round.words
    .map((weight, position) => ({ word: words[position], weight }))
    .sort((a, b) => b.weight - a.weight)
    .slice(0, LISTED_WORDS);
  const messages = arrows.map(({ from, to, weight }) =>
    element("li", {}, `${from.plain_name} → ${to.plain_name} ${percent(weight)}`),
  );
  return {
    name: `Round ${index + 1}`,
    marks: [...ends].map((region) => ({ region, text: region.plain_name, kind: "plain", weight: 0 })),
    arrows,
    describe: () => [
      element("p", { className: "hint" }, "What message passing computed in this round."),
      ...wordList("Words it weighed most:", heaviest),
      element("p", {}, messages.length ? "Strongest messages:" : "Each region listened only to itself."),
      element("ul", {}, ...messages),
    ],
  };
}

function wordList(title, words) {
  if (!words.length) return [];
  const chips = words.map(({ word, weight }) => element("span", {}, `${word} ${percent(weight)}`));
  return [element("p", { className: "words" }, title, ...chips)];
}

function bar({ text, confidence, chosen }) {
  const row = element("div", { className: chosen ? "bar best" : "bar" }, element("span", {}, text));
  if (confidence === null) return row; // the model was never calibrated
  row.append(
    element("progress", { value: confidence, ariaHidden: "true" }),
    element("span", { className: "share" }, percent(confidence)),
  );
  return row;
}
