"use strict";
// Unpack what scene.py packed. Places become metres from the worst signal.

async function readScene(base64) {
  const bytes = Uint8Array.from(atob(base64), (letter) => letter.charCodeAt(0));
  const text = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
  const scene = await new Response(text).json();
  const metres = (steps) => steps / scene.stepsPerMetre;
  const summed = (steps, total = 0) => Float32Array.from(steps, (step) => metres((total += step)));
  scene.lanes = scene.lanes.map((line) => line.map(metres));
  for (const signal of scene.signals) signal.place = signal.place.map(metres);
  for (const { tracks } of scene.takes) [tracks.x, tracks.y] = [summed(tracks.x), summed(tracks.y)];
  scene.whole = boundsOf(scene.lanes, Infinity);
  scene.filmed = boundsOf(scene.lanes, scene.reach ?? Infinity);
  return scene;
}

function boundsOf(lanes, reach) {
  const low = [0, 0], high = [0, 0];
  for (const line of lanes) {
    line.forEach((value, index) => {
      low[index % 2] = Math.max(-reach, Math.min(low[index % 2], value));
      high[index % 2] = Math.min(reach, Math.max(high[index % 2], value));
    });
  }
  const [width, height] = [0, 1].map((axis) => Math.max(50, high[axis] - low[axis]));
  return { x: (low[0] + high[0]) / 2, y: (low[1] + high[1]) / 2, width, height };
}

const STOPPED_SPEED = 0.15;

// Return each vehicle on the map at a time, between the frames either side of it.
function vehiclesAt(scene, take, time) {
  const { firstFrames, lengths, x, y } = take.tracks;
  const frame = (time - scene.start) / scene.frameSeconds, found = [];
  for (let track = 0, offset = 0; track < lengths.length; offset += lengths[track++]) {
    const age = frame - firstFrames[track], last = lengths[track] - 1;
    if (age < 0 || age > last || last === 0) continue;
    const from = offset + Math.min(Math.floor(age), last - 1), part = offset + age - from;
    const east = x[from + 1] - x[from], north = y[from + 1] - y[from];
    const stopped = Math.hypot(east, north) < STOPPED_SPEED * scene.frameSeconds;
    found.push({ x: x[from] + east * part, y: y[from] + north * part, stopped });
  }
  return found;
}

function lightsAt(take, signal, time) {
  const [, phase, colours, turns] = take.lights[signal].findLast(([second]) => second <= time) ?? [0, -1, "", ""];
  return { phase, colours, turns };
}
