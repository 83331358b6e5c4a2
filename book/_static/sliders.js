// Moves a figure's sliders over the frames that tools/frames.py drew at build time.
const LOADING = "Loading… The picture still shows";
const FAILED = "That picture could not be loaded. Check your connection. This one shows";

function caption(input) {
  return JSON.parse(input.dataset.captions)[input.valueAsNumber];
}

function load(src) {
  return new Promise((onload, onerror) => Object.assign(new Image(), { onload, onerror, src }));
}

function connectSliders(figure) {
  const source = figure.querySelector("script[type='application/json']");
  if (!source) return;
  const frames = JSON.parse(source.textContent);
  const inputs = [...figure.querySelectorAll("input[type=range]")];
  const images = [...figure.querySelectorAll("img")];
  const status = Object.assign(document.createElement("p"), { className: "stabkit-status" });
  status.setAttribute("role", "status");
  figure.querySelector(".stabkit-panels").append(status);
  figure.style.setProperty("--sliders", inputs.length);

  const setting = () => inputs.map((input) => `${input.getAttribute("aria-label")} ${caption(input)}`).join(", ");
  let onShow = setting();
  let latest = 0;
  let preloading;

  function report(state, message) {
    figure.dataset.state = state;
    figure.setAttribute("aria-busy", state === "loading");
    status.textContent = message ? `${message} ${onShow}.` : "";
  }

  // After the first touch, one at a time: a frame that is wanted never has to queue.
  async function preload() {
    for (const src of new Set(frames.flat())) await load(src);
  }

  async function redraw() {
    let frame = 0;
    for (const input of inputs) {
      frame = frame * (Number(input.max) + 1) + input.valueAsNumber;
      input.setAttribute("aria-valuetext", caption(input));
      input.parentElement.querySelector("output").textContent = caption(input);
    }
    const request = ++latest;
    report("loading", LOADING);
    const loaded = await Promise.all(frames[frame].map(load)).catch(() => null);
    if (request !== latest) return;
    if (!loaded) return report("failed", FAILED);
    images.forEach((image, panel) => (image.src = frames[frame][panel]));
    onShow = setting();
    report("ready");
    preloading ??= preload().catch(() => (preloading = undefined));
  }

  for (const input of inputs) ignoreVerticalSwipes(input, redraw);
  addEventListener("online", () => figure.dataset.state === "failed" && redraw());
}

// A browser moves the thumb as soon as a finger lands, before it knows that the finger
// is scrolling. So a touch counts only once it has gone sideways, or has lifted.
function ignoreVerticalSwipes(input, redraw) {
  let touch;
  input.addEventListener("pointerdown", (event) => {
    touch = event.pointerType === "touch" ? { x: event.clientX, y: event.clientY, value: input.value } : null;
  });
  input.addEventListener("pointermove", (event) => {
    if (touch && Math.abs(event.clientX - touch.x) > 8 + Math.abs(event.clientY - touch.y)) accept();
  });
  input.addEventListener("pointerup", () => touch && accept());
  input.addEventListener("pointercancel", () => touch && (touch.scrolling = true) && undo());
  input.addEventListener("keydown", () => (touch = null));
  input.addEventListener("input", () => {
    if (!touch) redraw();
    else if (touch.scrolling) undo();
  });
  for (const end of ["touchend", "touchcancel"]) input.addEventListener(end, () => (touch = null));

  function accept() {
    touch = null;
    redraw();
  }
  function undo() {
    input.value = touch.value;
  }
}

document.addEventListener("DOMContentLoaded", () =>
  document.querySelectorAll(".stabkit-figure").forEach(connectSliders),
);
