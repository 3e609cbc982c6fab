
// From light to dark, so that it reads the same in grey.
const RAMP = [[247, 251, 255], [158, 202, 225], [49, 130, 189], [8, 37, 87]];

function shade(share) {
  const at = Math.min(share * (RAMP.length - 1), RAMP.length - 1.000001);
  const [from, to] = RAMP.slice(Math.floor(at));
  return `rgb(${from.map((part, index) => Math.round(part + (to[index] - part) * (at % 1)))})`;
}

// Processes run down and threads across while the processes are few. Beyond that they run across,
// in as many bands as it takes, and cells shrink to a few pixels.
function layOut(processes, threads, available) {
  const across = processes > 32 && processes > threads;
  const [long, short] = across ? [processes, threads] : [threads, processes];
  const left = across ? 76 : Math.min(260, 16 + 7 * data.processes.reduce((most, [name]) => Math.max(most, name.length), 0));
  const room = Math.max(200, available - left - 20);
  const inOneBand = Math.floor(room / long);
  const inOneScreen = Math.floor(Math.sqrt((room * 400) / (long * short)));
  const width = inOneBand >= 8 ? Math.min(inOneBand, 96) : Math.max(2, inOneBand, Math.min(inOneScreen, 16));
  const height = Math.min(Math.max(width, long * width <= room ? Math.floor(160 / short) : 0), 26);
  const perBand = long * width <= room ? long : Math.floor(room / width / 10) * 10;
  const bands = Math.ceil(long / perBand);
  const top = 20;
  const bandHeight = short * height + (bands > 1 ? Math.min(height, 6) : 0);
  return {
    across, left, top, width, height, perBand, bands, bandHeight, long, short,
    size: [left + perBand * width + 2, top + bands * bandHeight + 2],
    corner(process, place) {
      const [along, down] = across ? [process, place] : [place, process];
      return [left + (along % perBand) * width, top + Math.floor(along / perBand) * bandHeight + down * height];
    },
    cellAt(x, y) {
      const [column, band] = [Math.floor((x - left) / width), Math.floor((y - top) / bandHeight)];
      const down = Math.floor((y - top - band * bandHeight) / height);
      if (column < 0 || column >= perBand) return [-1, -1];
      return across ? [band * perBand + column, down] : [down, band * perBand + column];
    },
  };
}

function showHeatMap() {
  const canvas = byId("map");
  const pen = canvas.getContext("2d", { willReadFrequently: true });
  const grid = data.processes.map(() => []);
  data.threads.forEach((thread, index) => thread[ROLE] !== "helper" && grid[thread[PROCESS]].push(index));
  const places = grid.reduce((most, row) => Math.max(most, row.length), 0);
  if (!chosenMeasure() || places === 0) return byId("heat").setAttribute("hidden", "");
  const shades = Array.from({ length: 101 }, (_, index) => shade(index / 100));
  let [layout, picture, least, greatest] = [];
  let cursor = [grid.findIndex((row) => row.length > 0), 0];

  // Helpers take numbers too, so the threads in one place need not have the same.
  function placeName(place) {
    const numbers = new Set(grid.filter((row) => place < row.length).map((row) => data.threads[row[place]][NUMBER]));
    const [number] = numbers;
    return numbers.size === 1 && number !== null ? `thread ${number}` : `place ${place}`;
  }

  function drawLabels() {
    const { across, left, top, width, height, perBand, bands, bandHeight, short } = layout;
    pen.fillStyle = "#57606a";
    pen.textAlign = "left";
    let free = 0;
    for (let column = 0; column < perBand; column++) {
      const [x, name] = [left + column * width, across ? data.processes[column][0] : placeName(column)];
      if (x < free || (width < 24 && column % (width < 8 ? 50 : 10) !== 0)) continue;
      const text = bands > 1 ? `+${column}` : name;
      pen.fillText(text, x + 1, top / 2);
      free = x + pen.measureText(text).width + 8;
    }
    pen.textAlign = "right";
    free = 0;
    for (let band = 0; band < bands; band++) {
      for (let row = 0; row < (across && bands > 1 ? 1 : short); row++) {
        const y = top + band * bandHeight + row * height;
        if (y < free) continue;
        const start = band * perBand;
        const text = across
          ? (bands > 1 ? data.processes[start][0] : placeName(row))
          : data.processes[row][0] + (bands > 1 ? `, ${start}` : "");
        pen.fillText(text, left - 6, y + Math.max(height, 10) / 2, left - 8);
        free = y + 14;
      }
    }
  }

  function drawCell(process, place, value, share) {
    const { width, height } = layout;
    const [x, y] = layout.corner(process, place);
    const gap = width > 6 ? 1 : 0;
    pen.fillStyle = value === null ? (gap ? "#fff" : "#e69f00") : shades[Math.round(share * 100)];
    pen.fillRect(x, y, width - gap, height - gap);
    if (width >= 52 || (value === null && gap)) {
      pen.fillStyle = share > 0.6 && value !== null ? "#fff" : "#1b1f24";
      pen.fillText(value === null ? "\u00d7" : formatValue(value), x + width / 2, y + height / 2 + 1, width - 2);
    }
  }

  function draw() {
    const { values } = chosenMeasure();
    [least, greatest] = [null, null];
    grid.forEach((row, process) => row.forEach((index, place) => {
      const value = values[index];
      if (value !== null && !(least?.value <= value)) least = { value, cell: [process, place] };
      if (value !== null && !(greatest?.value >= value)) greatest = { value, cell: [process, place] };
    }));
    const high = greatest?.value ?? 0;
    const low = Math.min(least?.value ?? 0, byId("from-zero").checked ? 0 : Infinity);
    byId("least").textContent = formatValue(low);
    byId("greatest").textContent = formatValue(high);

    layout = layOut(grid.length, places, byId("map-frame").clientWidth);
    // Browsers draw nothing on a canvas with a side past about 32,000 pixels.
    const density = Math.min(devicePixelRatio, 16000 / layout.size[1]);
    [canvas.width, canvas.height] = layout.size.map((side) => Math.ceil(side * density));
    [canvas.style.width, canvas.style.height] = layout.size.map((side) => `${side}px`);
    pen.scale(density, density);
    pen.font = "12px system-ui, sans-serif";
    pen.textBaseline = "middle";
    drawLabels();
    pen.textAlign = "center";
    grid.forEach((row, process) => row.forEach((index, place) => {
      drawCell(process, place, values[index], high > low ? (values[index] - low) / (high - low) : 0.5 * (high !== 0));
    }));
    picture = pen.getImageData(0, 0, canvas.width, canvas.height);
    point(greatest?.cell ?? cursor, false);
  }

  function point([process, place], follow) {
    const index = grid[process]?.[place];
    if (index === undefined) return;
    cursor = [process, place];
    const [x, y] = layout.corner(process, place);
    pen.putImageData(picture, 0, 0);
    pen.strokeStyle = "#e69f00";
    pen.lineWidth = 2;
    pen.strokeRect(x - 1, y - 1, layout.width + 1, layout.height + 1);
    const [thread, [name, host], value] = [data.threads[index], data.processes[process], chosenMeasure().values[index]];
    const which = thread[NUMBER] === null ? "several threads" : `thread ${thread[NUMBER]}`;
    byId("readout").textContent =
      `${name}, ${which} (${thread[ROLE]}) on ${host}: ${value === null ? "not measured" : formatValue(value)}`;
    const frame = byId("map-frame");
    if (follow && (y < frame.scrollTop || y + layout.height > frame.scrollTop + frame.clientHeight)) {
      frame.scrollTop = y - frame.clientHeight / 2;
    }
  }

  // The next cell in a direction on the screen, passing over places that a process has no thread in.
  function neighbour(right, down) {
    const { across, long, short, perBand } = layout;
    let [along, row] = across ? cursor : [cursor[1], cursor[0]];
    do {
      row += down;
      along += right + perBand * Math.floor(row / short);
      row = (row + short) % short;
      const cell = across ? [along, row] : [row, along];
      if (grid[cell[0]]?.[cell[1]] !== undefined) return cell;
    } while (along >= 0 && along < long);
    return cursor;
  }

  const keys = {
    ArrowLeft: () => neighbour(-1, 0),
    ArrowRight: () => neighbour(1, 0),
    ArrowUp: () => neighbour(0, -1),
    ArrowDown: () => neighbour(0, 1),
    Home: () => [0, 0],
    End: () => [grid.length - 1, grid.at(-1).length - 1],
    "+": () => greatest?.cell ?? cursor,
    "-": () => least?.cell ?? cursor,
  };
  canvas.addEventListener("keydown", (event) => {
    if (!Object.hasOwn(keys, event.key) || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    point(keys[event.key](), true);
  });
  canvas.addEventListener("pointermove", (event) => point(layout.cellAt(event.offsetX, event.offsetY), false));
  canvas.addEventListener("pointerdown", (event) => point(layout.cellAt(event.offsetX, event.offsetY), false));
  byId("measure").addEventListener("change", draw);
  byId("from-zero").addEventListener("change", draw);
  addEventListener("resize", draw);
  byId("ramp").style.background = `linear-gradient(to right, ${RAMP.map((colour) => `rgb(${colour})`)})`;
  draw();
}

showHeatMap();
