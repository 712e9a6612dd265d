// Tie the controls to the replay, the timeline and the map.

const OPENING_METRES = 600;
const inWords = (name) => (name === "file-plan" ? "your own plan" : name);

function startPlayer() {
  const [play, scrub, zoom, picker, scenarios, rivals] = ["play", "scrub", "zoom", "signal", "scenario", "rival"].map(byId);
  let scene, time, painters = [], animation = null;

  function show(second) {
    time = Math.min(scene.end, Math.max(scene.start, second));
    scrub.value = Math.floor(time);
    byId("clock").value = `${Math.floor(time)} s`;
    for (const [reading, paint] of painters) reading.textContent = paint(time);
  }

  function pick(signal) {
    picker.value = signal;
    layOut();
  }

  function layOut() {
    if (!scene || !all(".replay")[0].clientWidth) return; // as in a frame that is not shown
    const chosen = Number(picker.value), signal = scene.signals[chosen], fullScale = delayScale(scene);
    const takes = [scene.takes[0], scene.takes[rivals.value]];
    all(".take").forEach((name, n) => (name.textContent = n % 2 ? inWords(takes[1].name) : `${byId("player").dataset.role}, ${takes[0].name}`));
    painters = takes.flatMap((take, side) => {
      const [replay, timeline, map] = [".replay", ".timeline", ".map"].map((kind) => all(kind)[side]);
      const near = viewOf(replay, scene.filmed, signal.place, zoom.value / 100), whole = viewOf(map, scene.whole);
      drawMap(whole, scene, take, chosen, fullScale);
      const minutes = Math.round(take.signalWaits[chosen] / 60).toLocaleString("en");
      all(".map-reading")[side].textContent = `${minutes} vehicle-min at this signal`;
      replay.onclick = (click) => pick(signalNear(near, scene, click.offsetX, click.offsetY));
      map.onclick = (click) => pick(signalNear(whole, scene, click.offsetX, click.offsetY));
      timeline.onclick = (click) => show(scene.start + (click.offsetX / timeline.clientWidth) * (scene.end - scene.start));
      return [
        [all(".replay-reading")[side], replayOf(near, scene, take, chosen)],
        [all(".timeline-reading")[side], timelineOf(timeline, scene, take, chosen)],
      ];
    });
    byId("chosen").textContent = signal.id;
    byId("queue-scale").textContent = longestQueue(scene, chosen);
    byId("delay-scale").textContent = `${(fullScale / 60).toLocaleString("en")}+`;
    show(time);
  }

  function pause() {
    cancelAnimationFrame(animation);
    [animation, play.textContent] = [null, "Play"];
  }

  function advance(now, before = now) {
    // A hidden tab gets no frames, and should not skip ahead when it comes back.
    show(time + Math.min(0.25, (now - before) / 1000) * byId("speed").value);
    if (time >= scene.end) pause();
    else animation = requestAnimationFrame((next) => advance(next, now));
  }

  async function load() {
    const number = scenarios.selectedIndex, loaded = await readScene(all(".scene")[number].textContent);
    if (number !== scenarios.selectedIndex) return load(); // as when Back restores a choice, with no event
    pause();
    [scene, time] = [loaded, Math.floor((loaded.start + loaded.end) / 2)]; // the start may be empty
    Object.assign(scrub, { min: scene.start, max: scene.end });
    const options = scene.signals.map(({ id }, signal) => new Option(id, signal));
    picker.replaceChildren(...options.sort((a, b) => a.text.localeCompare(b.text, "en", { numeric: true })));
    rivals.replaceChildren(...scene.takes.map(({ name }, take) => new Option(inWords(name), take)).slice(1).reverse());
    for (const name of all(".shown")) name.textContent = scenarios.selectedOptions[0].text;
    byId("cuts").textContent = scenarios.selectedOptions[0].dataset.note;
    const span = Math.max(scene.filmed.height, scene.filmed.width / 2, OPENING_METRES);
    zoom.value = (100 * Math.log(span / OPENING_METRES)) / Math.log(span / CLOSEST_METRES);
    byId("player").hidden = false;
    pick(0);
  }

  play.onclick = () => {
    if (animation !== null) return pause();
    if (time >= scene.end) time = scene.start;
    play.textContent = "Pause";
    animation = requestAnimationFrame(advance);
  };
  scrub.oninput = () => show(Number(scrub.value));
  zoom.oninput = picker.onchange = rivals.onchange = layOut;
  scenarios.onchange = load;
  addEventListener("resize", layOut);
  byId("ramp").style.background = `linear-gradient(to right, ${RAMP})`;
  load();
}

if (byId("player")) startPlayer();
