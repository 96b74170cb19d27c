"use strict";
const element = (id) => document.getElementById(id);
const clip = JSON.parse(element("clip").textContent);
const hiddenByShot = clip.shots.map(() => new Set());
let listedShot = null;
let litTube = null;
let timer = null;

const currentFrame = () => clip.frames[element("frame").valueAsNumber];
const tag = ({ id, name }) => `${id} ${name}`.trimEnd();
const topCount = () => Math.min(element("top").valueAsNumber, currentFrame().boxes.length);

function tubeRow(shot, rank) {
  const tube = clip.shots[shot].tubes[rank];
  const hidden = hiddenByShot[shot];
  const row = element("row").content.firstElementChild.cloneNode(true);
  row.querySelector(".swatch").style.background = `rgb(${tube.colour})`;
  row.querySelector(".name").textContent = `Tube ${tag(tube)}`;
  row.querySelector(".score").textContent = tube.score?.toFixed(2) ?? "";
  const checkbox = row.querySelector("input");
  checkbox.checked = !hidden.has(rank);
  checkbox.onchange = () => { checkbox.checked ? hidden.delete(rank) : hidden.add(rank); draw(); };
  row.onmouseenter = () => { litTube = rank; draw(); };
  row.onmouseleave = () => { litTube = null; draw(); };
  return row;
}

function listTubes() {
  listedShot = currentFrame().shot;
  const { first, last, tubes } = clip.shots[listedShot];
  element("tubes").replaceChildren(...Array.from({ length: topCount() }, (_, rank) => tubeRow(listedShot, rank)));
  element("top-count").value = `${topCount()} of ${tubes.length}`;
  if (clip.shots.length > 1) {
    element("shot").textContent = `Shot ${listedShot + 1} of ${clip.shots.length}: frames ${first} to ${last}.`;
  }
}

function tubeBox([x0, y0, x1, y1], rank, fontSize) {
  const group = element("box").content.querySelector("g").cloneNode(true);
  const [rect, text] = group.children;
  const tube = clip.shots[listedShot].tubes[rank];
  group.dataset.tube = tube.id;
  group.style.color = `rgb(${tube.colour})`;
  group.classList.toggle("lit", rank === litTube);
  for (const [name, value] of Object.entries({ x: x0, y: y0, width: x1 - x0, height: y1 - y0 })) {
    rect.setAttribute(name, value);
  }
  for (const [name, value] of Object.entries({ x: x0, y: y0, "font-size": fontSize })) text.setAttribute(name, value);
  text.textContent = tag(tube);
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

element("top").max = Math.max(1, ...clip.shots.map((shot) => shot.tubes.length));
element("top").oninput = () => { listTubes(); draw(); };
element("frame").oninput = draw;
element("frame").onkeydown = (event) => { if (event.key === " ") { event.preventDefault(); togglePlay(); } };
element("play").onclick = togglePlay;
element("frame").focus();
window.onresize = draw;
draw();
