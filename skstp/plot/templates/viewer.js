"use strict";
const element = (id) => document.getElementById(id);
const clip = JSON.parse(element("clip").textContent);
const hiddenByShot = clip.shots.map(() => new Set());
let listedShot = null;
let litTube = null;
let timer = null;

const currentFrame = () => clip.frames[element("frame").valueAsNumber];
const colour = (rank) => `rgb(${clip.colours[rank % clip.colours.length]})`;
const topCount = () => Math.min(element("top").valueAsNumber, currentFrame().boxes.length);

function tubeRow(shot, rank) {
  const { names, scores } = clip.shots[shot];
  const hidden = hiddenByShot[shot];
  const row = element("row").content.firstElementChild.cloneNode(true);
  row.querySelector(".swatch").style.background = colour(rank);
  row.querySelector(".name").textContent = names ? names[rank] : `Tube ${rank}`;
  row.querySelector(".score").textContent = scores[rank]?.toFixed(2) ?? "";
  const checkbox = row.querySelector("input");
  checkbox.checked = !hidden.has(rank);
  checkbox.onchange = () => { checkbox.checked ? hidden.delete(rank) : hidden.add(rank); draw(); };
  row.onmouseenter = () => { litTube = rank; draw(); };
  row.onmouseleave = () => { litTube = null; draw(); };
  return row;
}

function listTubes() {
  listedShot = currentFrame().shot;
  const { first, last, scores } = clip.shots[listedShot];
  element("tubes").replaceChildren(...Array.from({ length: topCount() }, (_, rank) => tubeRow(listedShot, rank)));
  element("top-count").value = `${topCount()} of ${scores.length}`;
  if (clip.shots.length > 1) {
    element("shot").textContent = `Shot ${listedShot + 1} of ${clip.shots.length}: frames ${first} to ${last}.`;
  }
}

function tubeBox([x0, y0, x1, y1], rank, fontSize) {
  const group = element("box").content.querySelector("g").cloneNode(true);
  const [rect, text] = group.children;
  group.dataset.tube = rank;
  group.style.color = colour(rank);
  group.classList.toggle("lit", rank === litTube);
  for (const [name, value] of Object.entries({ x: x0, y: y0, width: x1 - x0, height: y1 - y0 })) {
    rect.setAttribute(name, value);
  }
  for (const [name, value] of Object.entries({ x: x0, y: y0, "font-size": fontSize })) text.setAttribute(name, value);
  text.textContent = clip.shots[listedShot].names?.[rank] ?? rank;
  return group;
}

function draw() {
  const frame = currentFrame();
  if (frame.shot !== listedShot) listTubes();
  element("picture").setAttribute("href", frame.image);
  element("frame-number").value = `frame ${frame.number}`;
  const fontSize = 14 / element("stage").getScreenCTM().a;
  const boxes = [];
  frame.boxes.slice(0, topCount()).forEach((box, rank) => {
    element("tubes").children[rank].classList.toggle("absent", box === null);
    if (box && !hiddenByShot[frame.shot].has(rank)) boxes.unshift(tubeBox(box, rank, fontSize));  // the best on top
  });
  element("boxes").replaceChildren(...boxes);
}

function advance() {
  element("frame").value = (element("frame").valueAsNumber + 1) % clip.frames.length;
  draw();
}

function togglePlay() {
  clearInterval(timer);
  timer = timer === null ? setInterval(advance, 1000 / clip.fps) : null;
  element("play").textContent = timer === null ? "Play" : "Pause";
}

element("top").max = Math.max(1, ...clip.shots.map((shot) => shot.scores.length));
element("top").oninput = () => { listTubes(); draw(); };
element("frame").oninput = draw;
element("frame").onkeydown = (event) => { if (event.key === " ") { event.preventDefault(); togglePlay(); } };
element("play").onclick = togglePlay;
window.onresize = draw;
draw();
