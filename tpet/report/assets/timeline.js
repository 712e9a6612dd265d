// Draw one signal's phases and queues: a row for each phase.

const ROW = 48, LABEL = 18, AXIS = 20;

function longestQueue(scene, signal) {
  const queues = scene.takes.flatMap((take) => take.queues[signal]);
  return Math.max(1, ...queues.map((queue) => Math.max(...queue)));
}

// Return a function that marks a moment on the timeline, and says which phase is on show.
function timelineOf(canvas, scene, take, signal) {
  const { phases, phaseNumbers } = scene.signals[signal], changes = take.lights[signal];
  const view = penFor(canvas, phases.length * ROW + AXIS), { pen, width, height } = view;
  const across = (time) => ((time - scene.start) / Math.max(1, scene.end - scene.start)) * width;
  const band = ROW - LABEL, perVehicle = band / longestQueue(scene, signal);
  pen.font = `11px ${themed("sans")}`;
  phases.forEach((label, row) => {
    const floor = (row + 1) * ROW;
    pen.fillStyle = themed("muted");
    pen.fillText(`phase ${phaseNumbers[row]}: ${label}`, 0, floor - band - 3, width);
    pen.fillStyle = themed("paper");
    pen.fillRect(0, floor - band, width, band);
    pen.fillStyle = themed("green-band");
    changes.forEach(([second, phase], n) => {
      const until = changes[n + 1]?.[0] ?? scene.end;
      if (phase === row) pen.fillRect(across(second), floor - band, across(until) - across(second), band);
    });
    pen.beginPath();
    pen.moveTo(0, floor);
    take.queues[signal][row].forEach((queue, frame) => {
      pen.lineTo(across(scene.start + frame * scene.frameSeconds), floor - queue * perVehicle);
    });
    pen.lineTo(width, floor);
    pen.fillStyle = `${themed("queue")}b0`;
    pen.fill();
  });
  pen.fillStyle = themed("muted");
  const tick = scene.end - scene.start > 300 ? 120 : 60;
  for (let second = scene.start; across(second) < width - 45; second += tick) {
    pen.fillRect(across(second), height - AXIS, 1, 14);
    pen.fillText(`${second} s`, across(second) + 4, height - 6);
  }
  const clear = backdropOf(view);
  return (time) => {
    clear();
    pen.fillStyle = themed("ink");
    pen.fillRect(Math.min(width - 1.5, across(time)), LABEL, 1.5, height - AXIS - LABEL);
    const { phase } = lightsAt(take, signal, time);
    return phase < 0 ? "between these phases" : `phase ${phaseNumbers[phase]}`;
  };
}
