window.MathJax = {
  startup: { typeset: false },
  // The hidden copy of each formula, for screen readers, would be printed as text too.
  options: { enableMenu: false, menuOptions: { settings: { assistiveMml: false } } },
  // Measuring the text around each of thousands of formulas is slow.
  chtml: { matchFontHeight: false },
};

async function typeset() {
  await MathJax.startup.promise;
  // Sphinx tells MathJax to skip the sections that hold the formulas.
  await MathJax.typesetPromise([...document.querySelectorAll(".math")]);
  document.body.getBoundingClientRect(); // Fonts load only once a layout needs them.
  await document.fonts.ready;
}

function scaleChapters(scales) {
  for (const [anchor, scale] of Object.entries(scales)) {
    const chapter = document.getElementById(anchor);
    chapter.style.zoom = scale || 1;
    chapter.parentElement.hidden = !scale;
  }
}

function numberContents(numbers) {
  for (const line of document.querySelectorAll("#contents a")) {
    line.querySelector(".number").textContent = numbers[line.hash.slice(1)] ?? "0";
  }
}
