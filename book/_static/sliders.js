// Moves a figure's sliders over the frames that stabkit.notebook drew at build time.
function connectSliders(figure) {
  const source = figure.querySelector("script[type='application/json']");
  if (!source) return;
  const frames = JSON.parse(source.textContent);
  const inputs = [...figure.querySelectorAll("input[type=range]")];
  const images = [...figure.querySelectorAll("img")];

  // Frames load at the first touch: the page stays light, and dragging stays smooth.
  let preloaded;
  function preload() {
    preloaded ??= [...new Set(frames.flat())].map((src) =>
      Object.assign(new Image(), { src }),
    );
  }

  function redraw() {
    let frame = 0;
    for (const input of inputs) {
      const captions = JSON.parse(input.dataset.captions);
      const caption = captions[input.valueAsNumber];
      frame = frame * captions.length + input.valueAsNumber;
      input.setAttribute("aria-valuetext", caption);
      input.parentElement.querySelector("output").textContent = caption;
    }
    images.forEach((image, panel) => (image.src = frames[frame][panel]));
    preload();
  }

  figure.addEventListener("input", redraw);
}

document.addEventListener("DOMContentLoaded", () =>
  document.querySelectorAll(".stabkit-figure").forEach(connectSliders),
);
