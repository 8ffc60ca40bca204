"use strict";
const melodies = JSON.parse(document.getElementById("data").textContent);
const $ = (id) => document.getElementById(id);
const MARKS = { hit: ["●", "#007a4d"], miss: ["▼", "#0b3d91"], "false alarm": ["✖", "#c1121f"] };
let wanted, shown, audio, playing;

function shape(parent, name, attributes, text) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", name);
  for (const [key, value] of Object.entries(attributes)) element.setAttribute(key, value);
  if (text !== undefined) element.textContent = text;
  return parent.appendChild(element);
}

function describe(lane, stretch) {
  const name = `${lane.kind === "phrases" ? "phrase" : "theme"} ${stretch.label}`.trim();
  const sure = stretch.confidence === null ? "" : `, confidence ${stretch.confidence.toFixed(2)}`;
  return `${name}, notes ${stretch.span[0]} to ${stretch.span[1] - 1} (${lane.by})${sure}`;
}

function playable(element, lane, stretch) {
  shape(element, "title", {}, describe(lane, stretch));
  element.addEventListener("click", () => play(...stretch.span, describe(lane, stretch)));
}

function stop() {
  if (!playing) return;
  clearInterval(playing.timer);
  playing.output.disconnect();
  for (const element of document.querySelectorAll(".sounding")) element.classList.remove("sounding");
  playing = null;
  delete document.body.dataset.playing;
  $("status").textContent = "Stopped.";
}

// Notes are handed to the audio clock a second ahead, so a long melody costs no more than a short one.
function play(start, end, name) {
  stop();
  audio ??= new AudioContext();
  audio.resume();
  const { pitch, starts, stops, elements } = shown;
  const output = new GainNode(audio, { gain: 0.25 });
  output.connect(audio.destination);
  const zero = audio.currentTime + 0.08 - starts[start];
  let next = start, lit = start;
  const tick = () => {
    const now = audio.currentTime - zero;
    for (; next < end && starts[next] < now + 1.2; next++) {
      const tone = new OscillatorNode(audio, { type: "triangle", frequency: 440 * 2 ** ((pitch[next] - 69) / 12) });
      const envelope = new GainNode(audio, { gain: 0 });
      envelope.gain.setTargetAtTime(1, zero + starts[next], 0.005);
      envelope.gain.setTargetAtTime(0, zero + Math.max(stops[next] - 0.05, starts[next] + 0.02), 0.015);
      tone.connect(envelope).connect(output);
      tone.start(zero + starts[next]);
      tone.stop(zero + stops[next] + 0.1);
    }
    for (let note = lit; note < next; note++) {
      for (const element of elements[note]) element.classList.toggle("sounding", starts[note] <= now && now < stops[note]);
      if (note === lit && now >= stops[note]) lit++;
    }
    if (now > stops[end - 1] + 0.1) stop();
  };
  playing = { output, timer: setInterval(tick, 30) };
  document.body.dataset.playing = `${start}-${end}`;
  $("status").textContent = `Playing ${name}`;
  tick();
}

function drawRoll({ pitch, onset, offset, bars, lanes, elements }, phraseOf) {
  const low = pitch.reduce((a, b) => Math.min(a, b)), high = pitch.reduce((a, b) => Math.max(a, b));
  const left = 120, step = 6, top = (high - low + 3) * step, length = offset.at(-1) - onset[0];
  const width = Math.max($("roll").clientWidth - left - 12, pitch.length * 7);
  const x = (time) => left + ((time - onset[0]) / length) * width;
  $("roll").replaceChildren();
  const svg = shape($("roll"), "svg", { width: left + width + 8, height: top + 24 * lanes.length + 4 });
  for (const bar of bars.filter((time) => time >= onset[0] && time <= offset.at(-1))) {
    shape(svg, "line", { x1: x(bar), x2: x(bar), y1: 0, y2: top - 4, stroke: "#e2e2e2" });
  }
  const box = (first, last) => ({ x: x(onset[first]), width: Math.max(x(offset[last]) - x(onset[first]) - 1, 1) });
  pitch.forEach((number, note) => {
    const fill = phraseOf[note]?.colour ?? "#444";
    elements[note].push(shape(svg, "rect", { ...box(note, note), y: (high - number + 1) * step, height: step, fill }));
  });
  lanes.forEach((lane, row) => {
    const y = top + 24 * row;
    shape(svg, "text", { x: left - 6, y: y + 14, "text-anchor": "end" }, lane.by.slice(0, 20));
    for (const stretch of lane.stretches) {
      const place = box(stretch.span[0], stretch.span[1] - 1);
      const fill = stretch.colour + (lane.kind === "phrases" ? "55" : "cc");
      const bar = shape(svg, "rect", { ...place, y, height: 20, rx: 3, fill, class: `stretch ${lane.kind}`, tabindex: 0, role: "button" });
      playable(bar, lane, stretch);
      bar.addEventListener("keydown", (event) => event.key === "Enter" && bar.dispatchEvent(new Event("click")));
      shape(svg, "text", { x: place.x + 8, y: y + 14 }, stretch.label);
    }
    for (const [end, verdict] of lane.verdicts.filter(([, verdict]) => verdict in MARKS)) {
      const [sign, fill] = MARKS[verdict];
      shape(svg, "text", { x: x(onset[end + 1]), y: y + 14, fill, "text-anchor": "middle" }, sign);
    }
  });
  if (lanes.some((lane) => lane.verdicts.some(([, verdict]) => verdict in MARKS))) {
    Object.entries(MARKS).forEach(([name, [sign, fill]], row) => shape(svg, "text", { x: 4, y: 14 + 14 * row, fill }, `${sign} ${name}`));
  }
}

// The engraving is verovio's drawing of notes alone, and holds none of the user's text.
function drawNotation({ svg, lines, lanes, elements }, main, phraseOf) {
  $("notation").innerHTML = svg || "This melody is too long to engrave.";
  const themes = lanes.findLast((lane) => lane.kind === "themes"), themeOf = byNote(themes);
  const drawn = [...$("notation").querySelectorAll("g.note")].map((element) => {
    const staff = [...element.closest(".staff").querySelectorAll(":scope > path")].at(-1).getBBox();
    return { element, staff, x: element.querySelector(".notehead").getBBox().x };
  });
  for (const [index, { element, staff, x }] of drawn.entries()) {
    const note = lines[/L(\d+)/.exec(element.id)[1]], next = drawn[index + 1];
    elements[note].push(element);
    if (themeOf[note]) {
      const goesOn = next?.staff.y === staff.y && themeOf[lines[/L(\d+)/.exec(next.element.id)[1]]] === themeOf[note];
      const band = { x, y: staff.y + 480, width: goesOn ? next.x - x + 10 : 260, height: 130, style: `stroke: none; fill: ${themeOf[note].colour}` };
      playable(shape(element.closest(".staff"), "rect", { ...band, class: "stretch" }), themes, themeOf[note]);
    }
    if (phraseOf[note]) {
      element.style.fill = element.style.color = phraseOf[note].colour;
      playable(element, main, phraseOf[note]);
    }
  }
}

function byNote(lane) {
  const stretches = [];
  for (const stretch of lane?.stretches ?? []) {
    for (let note = stretch.span[0]; note < stretch.span[1]; note++) stretches[note] = stretch;
  }
  return stretches;
}

async function show(melody) {
  wanted = melody;
  const bytes = Uint8Array.from(atob(melody.detail), (sign) => sign.charCodeAt(0));
  const detail = await new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
  if (wanted !== melody) return;
  stop();
  shown = { ...detail, elements: detail.pitch.map(() => []) };
  document.title = $("title").textContent = melody.title;
  $("id").textContent = melody.id;
  document.querySelector("tr[aria-current]")?.removeAttribute("aria-current");
  melody.row.setAttribute("aria-current", "true");
  const main = detail.lanes.find((lane) => lane.isMain), phraseOf = byNote(main);
  drawRoll(shown, phraseOf);
  drawNotation(shown, main, phraseOf);
}

for (const melody of melodies) {
  melody.row = $("index").insertRow();
  melody.row.tabIndex = 0;
  for (const cell of [melody.title, melody.notes, melody.phrases, melody.disagreement?.toFixed(2) ?? ""]) {
    melody.row.insertCell().textContent = cell;
  }
  melody.row.onclick = () => show(melody);
  melody.row.onkeydown = (event) => event.key === "Enter" && show(melody);
}
for (const button of document.querySelectorAll("th button")) {
  const key = button.dataset.key;
  let direction = key === "title" ? -1 : 1;
  button.onclick = () => {
    direction = -direction;
    const compare = (a, b) => (key === "title" ? a.title.localeCompare(b.title) : (a[key] ?? -1) - (b[key] ?? -1));
    for (const melody of [...melodies].sort((a, b) => direction * compare(a, b))) $("index").append(melody.row);
  };
}
$("filter").oninput = () => {
  const text = $("filter").value.toLowerCase();
  for (const melody of melodies) melody.row.hidden = !`${melody.title} ${melody.id}`.toLowerCase().includes(text);
};
$("play").onclick = () => play(0, shown.pitch.length, "the whole melody");
$("stop").onclick = stop;
document.querySelector("nav").hidden = melodies.length < 2;
show(melodies[0]);
