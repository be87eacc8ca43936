const [picture, button, slider, counter] = document.querySelectorAll("img, .player > *");
const last = frames.length - 1;
let timer = null;

function show(number) {
  slider.value = number; // The slider keeps it within the range.
  const frame = frames[slider.valueAsNumber];
  picture.src = "data:image/png;base64," + frame.png;
  picture.alt = frame.label;
  slider.setAttribute("aria-valuetext", frame.label);
  counter.textContent = `${slider.valueAsNumber + 1} / ${frames.length}`;
}

function pause() {
  clearTimeout(timer);
  timer = null;
  button.textContent = "Play";
}

function play(number) {
  show(number);
  if (number === last) return pause();
  button.textContent = "Pause";
  timer = setTimeout(play, frames[number].ms, number + 1);
}

function toggle() {
  if (timer === null) play((slider.valueAsNumber + 1) % frames.length);
  else pause();
}

function scrub(number) {
  pause();
  show(number);
}

button.onclick = toggle;
slider.oninput = () => scrub(slider.valueAsNumber);
document.onkeydown = (event) => {
  const here = slider.valueAsNumber;
  const target = { ArrowLeft: here - 1, ArrowRight: here + 1, Home: 0, End: last }[event.key];
  // A button that has the focus takes the space bar by itself.
  const toggles = event.key === " " && event.target !== button;
  if (event.altKey || event.ctrlKey || event.metaKey || !(toggles || target !== undefined)) return;
  event.preventDefault();
  if (toggles) toggle();
  else scrub(target);
};
if (matchMedia("(prefers-reduced-motion: reduce)").matches) show(0);
else play(0);
