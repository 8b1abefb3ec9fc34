const $ = id => document.getElementById(id);

function element(tag, text, className = "") {
  return Object.assign(document.createElement(tag), { textContent: text, className });
}

// call fetches a path beside the page, wherever that is mounted.
async function call(path, options = {}) {
  const key = $("key").value.trim();
  const headers = { ...options.headers, ...(key && { Authorization: "Bearer " + key }) };
  const response = await fetch(path, { ...options, headers });
  $("unlock").hidden = response.status !== 401;
  if (response.ok) return response;
  const messages = { 401: key ? "That is not the API key." : "Enter the API key above.", 429: "The server is busy. Try again in a moment." };
  const body = await response.json().catch(() => ({}));
  throw new Error(messages[response.status] ?? body.error ?? `The server answered ${response.status}.`);
}

// latest returns a function that starts work and stops the run before, whose
// answer could otherwise come last. What fails is shown in the place given.
function latest(place, work) {
  let running;
  return async (...args) => {
    running?.abort();
    const { signal } = running = new AbortController();
    place.textContent = "";
    try {
      await work(signal, ...args);
    } catch (error) {
      if (!signal.aborted) place.textContent = error instanceof TypeError ? "The connection to the server was lost." : error.message;
    }
  };
}

// Orange and blue stay apart for those who confuse red and green.
const polarities = { negative: "light-dark(#c8490b, #ff9552)", neutral: "light-dark(#69707b, #a0a6b0)", positive: "var(--accent)" };

function paint(node, label, labels, share = 1) {
  const name = label.toLowerCase();
  const colour = Object.hasOwn(polarities, name) ? polarities[name] : `oklch(.6 .15 ${100 + 360 * labels.indexOf(label) / labels.length})`;
  node.style.setProperty("--class", colour);
  node.style.setProperty("--share", `${100 * share}%`);
  return node;
}

const points = word => (word.contribution < 0 ? "−" : "+") + Math.abs(100 * word.contribution).toFixed(1);

function showAnswer(text, labels, { sentiment, probabilities, note, words }) {
  $("label").textContent = sentiment ?? "no answer";
  paint($("label"), sentiment ?? "neutral", labels);
  $("note").textContent = note;
  $("classes").replaceChildren(...(sentiment ? labels : []).flatMap(label => [
    element("span", label),
    paint(element("span", "", "bar"), label, labels, probabilities[label]),
    element("span", `${Math.round(100 * probabilities[label])}%`),
  ]));

  // Offsets count bytes of UTF-8.
  const bytes = new TextEncoder().encode(text), decoder = new TextDecoder("utf-8", { ignoreBOM: true });
  const deepest = Math.max(0.1, ...words.map(word => Math.abs(word.contribution)));
  const pieces = [];
  let done = 0;
  for (const word of words) {
    const mark = paint(element("mark", word.text), word.favours, labels, 0.55 * Math.abs(word.contribution) / deepest);
    mark.title = `${points(word)} points for ${sentiment}; favours ${word.favours}`;
    pieces.push(decoder.decode(bytes.subarray(done, word.start)), mark);
    done = word.end;
  }
  $("words").replaceChildren(...pieces, decoder.decode(bytes.subarray(done)));
  const strongest = words.filter(word => word.contribution >= 0.005).sort((a, b) => b.contribution - a.contribution).slice(0, 3);
  $("strongest").replaceChildren(...strongest.flatMap((word, i) => [
    i ? ", " : `Most for ${sentiment}, in points: `, element("q", word.text.slice(0, 40)), " ", Object.assign(element("bdi", points(word)), { dir: "ltr" }),
  ]));
  $("reasons").hidden = words.length === 0;
  $("answer").hidden = false;
  $("answer").classList.remove("stale");
}

const scoreText = latest($("text-error"), async (signal, pause = 0) => {
  const text = $("text").value;
  $("answer").classList.add("stale");
  if (!text.trim()) return $("answer").hidden = true;
  await new Promise(resolve => setTimeout(resolve, pause));
  // The words of a long text take a while, so its answer is fetched first.
  for (const explain of text.length > 300 ? [false, true] : [true]) {
    const body = JSON.stringify({ texts: [text], explain });
    const response = await call("v1/sentiment", { method: "POST", headers: { "Content-Type": "application/json" }, body, signal });
    const { labels, results } = await response.json();
    showAnswer(text, labels, { words: [], ...results[0] });
  }
});

$("text").addEventListener("input", () => scoreText(200));
for (const example of $("examples").children) {
  example.addEventListener("click", () => {
    $("text").value = example.textContent;
    scoreText();
  });
}

// receive collects a reply. In a format of lines, those tell how far it has got.
async function receive(response, rows, hasLines) {
  const reader = response.body.getReader(), chunks = [];
  for (let lines = 0, chunk; chunk = (await reader.read()).value;) {
    chunks.push(chunk);
    if (hasLines && rows) $("progress").value = (lines = chunk.reduce((n, byte) => n + (byte === 10), lines)) / rows;
  }
  return new Blob(chunks);
}

let chosen;
const scoreFile = latest($("file-error"), async (signal, file) => {
  const download = $("download"), status = $("file-status");
  URL.revokeObjectURL(download.href);
  download.hidden = true;
  $("working").hidden = !file;
  $("progress").removeAttribute("value");
  status.textContent = file ? `Reading ${file.name}…` : "";
  if (!file) return;
  chosen = file;
  $("again").disabled = false;
  const query = new URLSearchParams([["name", file.name], ...new FormData($("options"))].filter(([, value]) => value));
  try {
    const response = await call("v1/file?" + query, { method: "POST", body: file, signal });
    const rows = Number(response.headers.get("X-Rows")), notes = JSON.parse(decodeURIComponent(response.headers.get("X-Notes")));
    const format = response.headers.get("Content-Disposition").match(/\.(\w+)"?$/)[1];
    const count = `${rows.toLocaleString("en")} ${rows === 1 ? "row" : "rows"}`;
    status.textContent = [`Scoring ${count}…`, ...notes].join("\n");
    download.href = URL.createObjectURL(await receive(response, rows, format !== "xlsx" && format !== "parquet"));
    download.download = `${file.name.replace(/(\.\w+)?(\.gz|\.zst)?$/i, "")}.scored.${format}`;
    download.textContent = "Download " + download.download;
    download.hidden = false;
    status.textContent = [`Scored ${count}.`, ...notes].join("\n");
  } catch (error) {
    if (!signal.aborted) {
      status.textContent = "";
      $("settings").open = true;
    }
    throw error;
  } finally {
    if (!signal.aborted) $("working").hidden = true;
  }
});

function choose(files) {
  if (files.length > 1) $("file-error").textContent = "Drop one file at a time.";
  else if (files.length) scoreFile(files[0]);
}

$("file").addEventListener("change", () => {
  choose($("file").files);
  $("file").value = ""; // so that the same file can be chosen again
});
// A file that misses the box must not replace the page.
for (const name of ["dragover", "dragleave", "drop"]) {
  addEventListener(name, event => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    $("drop").classList.toggle("over", name === "dragover");
    if (name === "drop") choose(event.dataTransfer.files);
  });
}
$("cancel").addEventListener("click", () => scoreFile());
$("options").addEventListener("submit", event => {
  event.preventDefault();
  scoreFile(chosen);
});

const connect = latest($("text-error"), async signal => {
  const info = await (await call("info", { signal })).json();
  $("model").textContent = `Model: ${info.model_id}.`;
  scoreText();
});
$("unlock").addEventListener("submit", event => {
  event.preventDefault();
  connect();
});
connect();
