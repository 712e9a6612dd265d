// Draw the network: the replay, and the map of delay.

const LANE_METRES = 4, CLOSEST_METRES = 160, WIDEST_JUNCTION = 25;
const LIGHTS = { g: "#35d49a", y: "#ffe94d", r: "#ff4d4d" };
const RAMP = ["#d5dde4", "#f6dc8c", "#f7b955", "#f08a3c", "#dd5330", "#b02436", "#6d1140"];
const pageStyle = getComputedStyle(document.documentElement);
const themed = (name) => pageStyle.getPropertyValue(`--${name}`);

// Size a canvas for the screen's density, and return a pen that works in CSS pixels.
function penFor(canvas, height) {
  const width = canvas.clientWidth, pen = canvas.getContext("2d");
  canvas.style.aspectRatio = `${width} / ${height}`; // so that paper, which is narrower, keeps its shape
  [canvas.width, canvas.height] = [width, height].map((size) => Math.max(1, Math.round(size * devicePixelRatio)));
  pen.scale(devicePixelRatio, devicePixelRatio);
  return { pen, width, height };
}

// A zoom of 0 shows all of the bounds, and 1 shows only the target.
function viewOf(canvas, bounds, target = [0, 0], zoom = 0) {
  const shape = Math.min(0.8, Math.max(0.5, bounds.height / bounds.width));
  const { pen, width, height } = penFor(canvas, Math.round(canvas.clientWidth * shape));
  const widest = 0.94 * Math.min(width / bounds.width, height / bounds.height);
  const scale = widest * Math.max(1, height / CLOSEST_METRES / widest) ** zoom;
  const pull = Math.min(1, 1.4 * (1 - widest / scale));
  const x = bounds.x + (target[0] - bounds.x) * pull, y = bounds.y + (target[1] - bounds.y) * pull;
  const at = (east, north) => [width / 2 + (east - x) * scale, height / 2 - (north - y) * scale];
  return { pen, width, height, scale, at };
}

function strokeLanes({ pen, at, scale }, lanes, colour, thinnest) {
  pen.beginPath();
  for (const line of lanes) {
    for (let n = 0; n < line.length; n += 2) pen[n ? "lineTo" : "moveTo"](...at(line[n], line[n + 1]));
  }
  Object.assign(pen, { strokeStyle: colour, lineWidth: Math.max(thinnest, LANE_METRES * scale + 0.5) });
  pen.stroke();
}

function fillDots({ pen, at }, places, radius, colour) {
  pen.fillStyle = colour;
  for (const place of places) {
    pen.beginPath();
    pen.arc(...at(...place), radius, 0, 2 * Math.PI);
    pen.fill();
  }
}

const stopLines = (scene, signal) => signal.approaches.map((lane) => scene.lanes[lane].slice(-2));

function junctionRadius(scene, signal) {
  const [x, y] = signal.place;
  const away = stopLines(scene, signal).map(([east, north]) => Math.hypot(east - x, north - y) || 0);
  return Math.min(WIDEST_JUNCTION, Math.max(0, ...away) + LANE_METRES / 2);
}

function drawRoads(view, scene, colour) {
  strokeLanes(view, scene.lanes, colour, 1);
  for (const signal of scene.signals) {
    fillDots(view, [signal.place], junctionRadius(scene, signal) * view.scale, colour);
  }
}

function ringSignal({ pen, at, scale }, scene, signal, colour) {
  pen.beginPath();
  pen.arc(...at(...signal.place), 6 + 1.3 * junctionRadius(scene, signal) * scale, 0, 2 * Math.PI);
  Object.assign(pen, { strokeStyle: colour, lineWidth: 1.5 });
  pen.stroke();
}

function drawScaleBar({ pen, width, height, scale }, colour) {
  const most = width / 5 / scale, power = 10 ** Math.floor(Math.log10(most));
  const metres = power * ([5, 2].find((step) => step * power <= most) ?? 1);
  Object.assign(pen, { fillStyle: colour, font: `11px ${themed("sans")}` });
  pen.fillRect(10, height - 10, metres * scale, 1.5);
  pen.fillText(`${metres.toLocaleString("en")} m`, 10, height - 15);
}

// Return a function that repaints all that was drawn so far, much faster than drawing it again.
function backdropOf({ pen, width, height }) {
  const copy = new OffscreenCanvas(pen.canvas.width, pen.canvas.height);
  copy.getContext("2d").drawImage(pen.canvas, 0, 0);
  return () => {
    pen.clearRect(0, 0, width, height);
    pen.drawImage(copy, 0, 0, width, height);
  };
}

// Return a function that shows a moment of the replay, and says what is in it.
function replayOf(view, scene, take, chosen) {
  drawRoads(view, scene, themed("road"));
  ringSignal(view, scene, scene.signals[chosen], "#ffffff66");
  drawScaleBar(view, "#a9bac8");
  const clear = backdropOf(view), radius = Math.max(Math.min(1.8, 1 + 2 * view.scale), 1.9 * view.scale);
  return (time) => {
    clear();
    const vehicles = vehiclesAt(scene, take, time), stopped = vehicles.filter((each) => each.stopped);
    const places = (some) => some.map(({ x, y }) => [x, y]);
    fillDots(view, places(vehicles.filter((each) => !each.stopped)), radius, themed("moving"));
    fillDots(view, places(stopped), radius, themed("stopped"));
    if (view.scale > 0.25) drawLights(view, scene, take, time);
    drawTurns(view, scene.signals[chosen].arrows, lightsAt(take, chosen, time).turns);
    return `${stopped.length.toLocaleString("en")} of ${vehicles.length.toLocaleString("en")} stopped`;
  };
}

// Each light is a bar just past its lane's end.
function drawLights(view, scene, take, time) {
  scene.signals.forEach((signal, number) => {
    [...lightsAt(take, number, time).colours].forEach((colour, approach) => {
      const [fromX, fromY, x, y] = scene.lanes[signal.approaches[approach]].slice(-4);
      const metre = 1 / Math.hypot(x - fromX, y - fromY);
      const past = (metres) => [x + (x - fromX) * metre * metres, y + (y - fromY) * metre * metres];
      strokeLanes(view, [[...past(2), ...past(2 + Math.max(1.5, 2.5 / view.scale))]], LIGHTS[colour], 1);
    });
  });
}

// In a corner, an arrow for each turn of one signal: a lane that is shared has several lights.
function drawTurns({ pen, width, height }, arrows, colours) {
  const radius = Math.min(62, height / 4.5);
  pen.save();
  pen.translate(width - radius - 6, radius + 6);
  fillDots({ pen, at: () => [0, 0] }, [[]], radius, "#0b131be6");
  pen.scale(radius / 108, radius / 108);
  [...colours].forEach((colour, turn) => {
    if (!arrows[turn]) return;
    const [shaft, head] = arrows[turn].map((path) => new Path2D(path));
    Object.assign(pen, { strokeStyle: LIGHTS[colour], fillStyle: LIGHTS[colour], lineWidth: 7 });
    pen.stroke(shaft);
    pen.fill(head);
  });
  pen.restore();
}

// The colours are shared by both takes, and ignore the worst few lanes so that the rest show.
function delayScale(scene) {
  const waits = scene.takes.flatMap((take) => take.laneWaits).filter(Boolean).sort((a, b) => a - b);
  return Math.max(1, Math.ceil((waits[Math.floor(waits.length * 0.97)] ?? 0) / 60)) * 60;
}

function drawMap(view, scene, take, chosen, fullScale) {
  drawRoads(view, scene, RAMP[0]);
  const level = (wait) => Math.min(RAMP.length - 1, Math.round((wait / fullScale) * (RAMP.length - 1)));
  for (let step = 1; step < RAMP.length; step++) {
    strokeLanes(view, scene.lanes.filter((_, n) => level(take.laneWaits[n]) === step), RAMP[step], 2.5);
  }
  ringSignal(view, scene, scene.signals[chosen], themed("ink"));
  drawScaleBar(view, themed("muted"));
}

function signalNear(view, scene, x, y) {
  const away = scene.signals.map(({ place }) => view.at(...place)).map(([a, b]) => Math.hypot(a - x, b - y));
  return away.indexOf(Math.min(...away));
}
