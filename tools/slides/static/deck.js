// Lays the slides out, starts reveal.js, and shares the keys between it and the sliders.
const SLIDER_KEYS = ["ArrowLeft", "ArrowRight", "ArrowUp", "ArrowDown", "Home", "End", "Tab", "Shift"];

function chooseSlider() {
  const sliders = [...Reveal.getCurrentSlide().querySelectorAll("input")];
  sliders[(sliders.indexOf(document.activeElement) + 1) % sliders.length]?.focus();
}

function enlargePicture() {
  Reveal.getCurrentSlide().querySelector(".picture")?.classList.toggle("enlarged");
}

function shareKeys(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || document.querySelector(".r-overlay")) return;
  const key = event.key.toLowerCase();
  if (key === "s") chooseSlider();
  else if (key === "z") enlargePicture();
  // reveal.js ignores keys while a slider has the focus, and Page Down would move the slider.
  else if (event.target.matches("input") && !SLIDER_KEYS.includes(event.key)) event.target.blur();
}

// Otherwise Tab and the arrows could reach a slider that is out of sight.
function disableOtherSlides() {
  for (const slide of Reveal.getSlides()) slide.inert = slide !== Reveal.getCurrentSlide() && !Reveal.isOverview();
}

addEventListener("load", async () => {
  await MathJax.startup.promise;
  layOutSlides();
  const counts = document.querySelectorAll(".count");
  counts.forEach((count, place) => (count.textContent = `${place + 1} / ${counts.length}`));

  addEventListener("keydown", shareKeys, { capture: true });
  await Reveal.initialize({
    width: 1280,
    height: 720,
    margin: 0,
    maxScale: 8,
    center: false,
    controls: false,
    hash: true,
    hashOneBasedIndex: true,
    transition: "none",
    scrollActivationWidth: null,
  });
  Reveal.registerKeyboardShortcut("S", "Choose a slider, for the arrows to move");
  Reveal.registerKeyboardShortcut("Z", "Enlarge the picture");
  for (const change of ["slidechanged", "overviewshown", "overviewhidden"]) Reveal.on(change, disableOtherSlides);
  disableOtherSlides();
});
