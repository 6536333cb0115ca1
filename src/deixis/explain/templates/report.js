// Filters and pages through the mistakes that mistakes.py lists. Text is only ever set as text.
const PAGE_SIZE = 24;
const MOST_OPTIONS = 300; // in a filter's list; searching finds the rest
const FILTERS = ["kind", "question", "expected", "said"];
const $ = (id) => document.getElementById(id);
const count = (number) => number.toLocaleString("en");

function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

function readMistakes() {
  const { texts, rows, pictures } = JSON.parse($("data").textContent);
  return rows.map(([row, picture, confidence, ...numbers]) => {
    const [kind, source, file, question, said, expected] = numbers.map((number) => texts[number]);
    return { row, picture: pictures[picture], confidence, kind, source, file, question, said, expected };
  });
}

function offerValues(mistakes, field) {
  const counts = new Map();
  for (const mistake of mistakes) counts.set(mistake[field], (counts.get(mistake[field]) ?? 0) + 1);
  const commonest = [...counts].sort((a, b) => b[1] - a[1]).slice(0, MOST_OPTIONS);
  const options = commonest.map(([value, times]) => element("option", { value }, `${value} (${count(times)})`));
  $(field).append(element("option", { value: "" }, "Any"), ...options);
}

function matching(mistakes) {
  const chosen = FILTERS.map((field) => [field, $(field).value]).filter(([, value]) => value);
  const sought = $("search").value.trim().toLowerCase();
  const isSought = ({ row, file, question, said, expected }) =>
    sought === `${row}` || sought === `row ${row}` || [file, question, said, expected].join("\n").toLowerCase().includes(sought);
  const found = mistakes.filter((one) => chosen.every(([field, value]) => one[field] === value) && (!sought || isSought(one)));
  return $("order").value === "row" ? found.sort((a, b) => a.source.localeCompare(b.source) || a.row - b.row) : found;
}

function caption({ row, confidence, kind, source, file, question, said, expected }) {
  return element(
    "figcaption",
    {},
    element("b", {}, question),
    element("span", {}, `said ${said}${confidence === null ? "" : ` (${confidence}%)`}`),
    element("span", {}, `expected ${expected}`),
    element("span", {}, `${source} row ${row}, ${kind}`),
    element("small", { className: "muted" }, file),
  );
}

function card(mistake) {
  if (!mistake.picture) return element("figure", {}, caption(mistake));
  const picture = () => element("img", { src: mistake.picture, alt: mistake.file });
  const enlarge = () => {
    $("enlarged").querySelector("figure").replaceChildren(picture(), caption(mistake));
    $("enlarged").showModal();
  };
  return element("figure", {}, element("button", { onclick: enlarge }, picture()), caption(mistake));
}

function show(found, start) {
  const page = found.slice(start, start + PAGE_SIZE);
  $("gallery").replaceChildren(...page.map(card));
  $("shown").textContent = page.length ? `${count(start + 1)}–${count(start + page.length)} of ${count(found.length)}` : "None match.";
  Object.assign($("previous"), { disabled: start === 0, onclick: () => turnTo(found, start - PAGE_SIZE) });
  Object.assign($("next"), { disabled: start + PAGE_SIZE >= found.length, onclick: () => turnTo(found, start + PAGE_SIZE) });
}

function turnTo(found, start) {
  show(found, start);
  $("listing").scrollIntoView();
}

if ($("data")) {
  const mistakes = readMistakes();
  for (const field of FILTERS) offerValues(mistakes, field);
  $("filters").oninput = () => show(matching(mistakes), 0);
  $("enlarged").onclick = () => $("enlarged").close();
  show(mistakes, 0);
}
