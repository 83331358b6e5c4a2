// Cuts a topic that is too long for one slide into several. Type never shrinks,
// but a slide with room to spare gets larger type.

function overflows(box) {
  return box.scrollHeight > box.clientHeight;
}

// Moves the last children of `element` to a copy of it, until `box` holds the rest.
// A first child that is too tall even by itself is cut in the same way.
function cutOff(element, box) {
  const rest = element.cloneNode(false);
  rest.removeAttribute("id");
  while (overflows(box) && element.children.length > 1) rest.prepend(element.lastElementChild);
  const only = element.firstElementChild;
  if (overflows(box) && only?.matches(".statement, .passage")) {
    const tail = cutOff(only, box);
    if (tail.children.length) rest.prepend(tail);
  }
  return rest;
}

// A new slide after this one, with the same heading and the given parts.
function continueOn(slide, parts) {
  const next = slide.cloneNode(true);
  next.classList.add("continued");
  next.querySelector(".parts").replaceWith(parts);
  slide.after(next);
  return next;
}

// Passes parts on while that evens two slides out, so that no line is left by itself.
function balance(box, nextBox) {
  const filled = (parts) => [...parts.children].reduce((sum, part) => sum + part.offsetHeight, 0);
  while (box.children.length > 1) {
    const last = box.lastElementChild;
    if (filled(box) - filled(nextBox) <= last.offsetHeight) return;
    nextBox.prepend(last);
    if (overflows(nextBox)) return box.append(last);
  }
}

function paginate(slide) {
  const box = slide.querySelector(".parts");
  const rest = cutOff(box, box);
  if (!rest.children.length) return;
  paginate(continueOn(slide, rest));
  balance(box, rest);
}

// Plain prose is cut finer than a result and its notation, which should be seen together.
function layOutSlides() {
  const each = (selector, action) => document.querySelectorAll(selector).forEach(action);
  each(".topic", paginate);
  each(".text:not(:has(.statement))", (slide) => {
    slide.classList.add("roomy");
    paginate(slide);
  });
  each(".topic:not(.title)", enlargeType);
}

function enlargeType(slide) {
  slide.classList.add("roomy");
  slide.classList.toggle("roomy", !overflows(slide.querySelector(".parts")));
}
