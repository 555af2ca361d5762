// Draws each figure[data-plot] (see plots.py): the reading among its band and neighbours, and its miss.
(() => {
  const MISSING = -(2 ** 30);
  const HOUR = 3600;
  const LEAST_SPAN = 6 * HOUR;
  const NEAR_SPANS = 3; // An impossible value this close to the rest is still drawn to scale.
  const colour = (name) => getComputedStyle(document.body).getPropertyValue(`--${name}`);
  const font = (ratio = 1) => `${12 * ratio}px ${getComputedStyle(document.body).fontFamily}`;
  const numeral = (value) => value.toLocaleString("en-US").replace("-", "−");
  const words = (name) => name.replaceAll("_", " ");

  function unitOf(plot) {
    return plot.unit && `, ${plot.angle ? "degrees" : plot.unit}`;
  }

  function make(tag, className, ...children) {
    const element = Object.assign(document.createElement(tag), { className });
    element.append(...children);
    return element;
  }

  /** Rows of numbers, with null for none: the reverse of `_packed`. */
  async function unpack({ values, hours, decimals }) {
    const packed = new Blob([Uint8Array.from(atob(values), (letter) => letter.charCodeAt(0))]);
    const stream = packed.stream().pipeThrough(new DecompressionStream("deflate"));
    const bytes = new Uint8Array(await new Response(stream).arrayBuffer());
    const count = bytes.length / 4;
    const rows = [];
    for (let i = 0, whole = 0; i < count; i++) {
      const zigzag = bytes[i] | (bytes[count + i] << 8) | (bytes[2 * count + i] << 16) | (bytes[3 * count + i] << 24);
      whole = (whole + ((zigzag >>> 1) ^ -(zigzag & 1))) | 0;
      if (i % hours === 0) rows.push([]);
      rows.at(-1).push(whole === MISSING ? null : whole / 10 ** decimals);
    }
    return rows;
  }

  function extent(rows, from, to, [least, most]) {
    let [low, high] = [Infinity, -Infinity];
    for (const row of rows) {
      for (let i = from; i <= to; i++) {
        if (row[i] !== null && row[i] >= least && row[i] <= most) [low, high] = [Math.min(low, row[i]), Math.max(high, row[i])];
      }
    }
    return [low, high];
  }

  /** Fits the sensor's own rows. A far-off impossible value or neighbour must not flatten them. */
  function fitted(own, others, possible, step) {
    return (chart) => {
      const [from, to] = chart.series[0].idxs;
      let [low, high] = extent(own, from, to, possible);
      if (low > high) [low, high] = extent([...own, ...others], from, to, [-Infinity, Infinity]);
      if (low > high) return [0, 1];
      const near = NEAR_SPANS * (high - low);
      const [least, most] = extent(own, from, to, [low - near, high + near]);
      [low, high] = [Math.min(low, least), Math.max(high, most)];
      const span = Math.max(high - low, 10 * step);
      const [lowest, highest] = extent(others, from, to, [low - span / 3, high + span / 3]);
      const room = (span - (high - low)) / 2;
      return [Math.min(low - room, lowest) - span * 0.06, Math.max(high + room, highest) + span * 0.14];
    };
  }

  function shade(plot, labelled) {
    return (chart) => {
      const { ctx, bbox } = chart;
      const ratio = uPlot.pxRatio;
      const x = (hour) => chart.valToPos((hour - 0.5) * HOUR, "x", true);
      const right = bbox.left + bbox.width;
      for (const { start, stop, label, status } of plot.shades) {
        const [from, to] = [Math.max(x(start), bbox.left), stop === null ? right : Math.min(x(stop), right)];
        if (to <= from) continue;
        ctx.save();
        Object.assign(ctx, { fillStyle: colour(status), globalAlpha: 0.08 });
        ctx.fillRect(from, bbox.top, to - from, bbox.height);
        ctx.globalAlpha = 1;
        if (from > bbox.left) ctx.fillRect(from, bbox.top, ratio, bbox.height);
        ctx.font = `600 ${12 * ratio}px ${getComputedStyle(document.body).fontFamily}`;
        Object.assign(ctx, { textAlign: "left", textBaseline: "top" });
        const name = `${status[0].toUpperCase()}${status.slice(1)}${label === status ? "" : `: ${words(label)}`}`;
        if (labelled && ctx.measureText(name).width + 10 * ratio < to - from) ctx.fillText(name, from + 6 * ratio, bbox.top + 8 * ratio);
        ctx.restore();
      }
    };
  }

  /** Arrows at the edge for the readings that lie beyond it, and the furthest of them in figures. */
  function markBeyond(chart) {
    const { ctx, bbox } = chart;
    const { min, max } = chart.scales.y;
    const size = 3 * uPlot.pxRatio;
    const [first, last] = chart.series[0].idxs;
    const row = chart.data.at(-1);
    ctx.save();
    Object.assign(ctx, { fillStyle: colour("ink"), font: font(uPlot.pxRatio), textAlign: "right", textBaseline: "middle" });
    for (const [sign, edge, y] of [[1, max, bbox.top], [-1, min, bbox.top + bbox.height]]) {
      let [drawn, furthest] = [-Infinity, edge];
      ctx.beginPath();
      for (let i = first; i <= last; i++) {
        if (row[i] === null || sign * (row[i] - edge) <= 0) continue;
        if (sign * (row[i] - furthest) > 0) furthest = row[i];
        const x = chart.valToPos(chart.data[0][i], "x", true);
        if (x - drawn < 4 * size) continue;
        ctx.moveTo((drawn = x), y);
        ctx.lineTo(x - size, y + 2 * sign * size);
        ctx.lineTo(x + size, y + 2 * sign * size);
      }
      ctx.fill();
      if (furthest !== edge) ctx.fillText(`Off the scale: ${numeral(furthest)}`, bbox.left + bbox.width - size, y + 10 * sign * size);
    }
    ctx.restore();
  }

  /** A ring for each flagged reading, at the edge if it lies beyond. */
  function markFlagged({ marks = [] }) {
    return (chart) => {
      const { ctx, scales: { x, y } } = chart;
      const radius = 4 * uPlot.pxRatio;
      ctx.save();
      ctx.setLineDash([]);
      ctx.lineWidth = 1.5 * uPlot.pxRatio;
      for (const { time, value, flag } of marks) {
        if (time < x.min - HOUR / 2 || time > x.max + HOUR / 2) continue;
        ctx.strokeStyle = colour(flag === "bad" ? "faulty" : "suspect");
        ctx.beginPath();
        ctx.arc(chart.valToPos(time, "x", true), chart.valToPos(Math.min(Math.max(value, y.min), y.max), "y", true), radius, 0, 2 * Math.PI);
        ctx.stroke();
      }
      ctx.restore();
    };
  }

  /** With several hours to a pixel, wide or dashed lines would merge into a blot, and be slow to draw. */
  function thin(chart) {
    const [first, last] = chart.series[0].idxs;
    const dense = last - first > 1.5 * chart.width;
    for (const series of chart.series.slice(1)) {
      series.usual ??= { width: series.width, dash: series.dash };
      Object.assign(series, dense ? { width: Math.min(series.usual.width, 0.6), dash: [] } : series.usual);
    }
  }

  /** A line would hide a reading that has none on either side. */
  function lonely(chart, series) {
    const [row, found] = [chart.data[series], []];
    for (let [i, last] = chart.series[0].idxs; i <= last; i++) {
      if (row[i] !== null && row[i - 1] == null && row[i + 1] == null) found.push(i);
    }
    return found;
  }

  function seriesOf(plot, neighbours, stepped) {
    const none = () => null;
    const dots = (name, size) => ({ paths: none, points: { show: true, size, width: 0, fill: () => colour(name) } });
    const line = (name, width, more) => ({
      stroke: () => colour(name), width, points: { show: false }, ...(stepped && { paths: uPlot.paths.stepped({ align: 1 }) }), ...more,
    });
    const edge = { stroke: "transparent", width: 0, points: { show: false } };
    const observed = line("ink", 1.75, { points: { show: false, filter: lonely, size: 3, width: 0, fill: () => colour("ink") } });
    return [
      {},
      edge,
      edge,
      ...neighbours.map(() => (plot.angle || plot.classes.length ? dots("neighbour", 2.5) : line("neighbour", 1))),
      stepped === null ? dots("expected", 3) : line("expected", 1.5, { dash: [4 * uPlot.pxRatio, 3 * uPlot.pxRatio] }),
      plot.angle ? dots("ink", 4) : observed,
    ];
  }

  function timeAxis(plot) {
    const format = (options) => new Intl.DateTimeFormat("en-GB", { timeZone: plot.zone, ...options });
    const [day, clock] = [format({ day: "numeric", month: "short" }), format({ timeStyle: "short" })];
    const month = format({ month: "short", year: "numeric" });
    const label = (time, step) => {
      if (step >= 28 * 24 * HOUR) return month.format(time);
      return step >= 24 * HOUR || clock.format(time) === "00:00" ? day.format(time) : clock.format(time);
    };
    return { size: 26, space: 66, values: (chart, ticks, axis, space, step) => ticks.map((tick) => label(tick * 1000, step)) };
  }

  /** Room for the widest label that either chart's axis can get, so that none is cut and the two line up. */
  function marginFor(plot, rows) {
    const ruler = Object.assign(document.createElement("canvas").getContext("2d"), { font: font() });
    const [low, high] = extent(rows, 0, plot.hours - 1, [-Infinity, Infinity]);
    const largest = low > high ? 1 : Math.max(-low, high, high - low);
    const labels = plot.classes.length ? plot.classes.map(words) : [`${numeral(-Math.ceil(largest))}${plot.decimals ? ".25" : "0"}`];
    return Math.ceil(Math.max(...labels.map((label) => ruler.measureText(label).width))) + 8;
  }

  function valueAxis(plot, fixed) {
    const values = (chart, ticks) => ticks.map((tick) => (plot.classes.length ? words(plot.classes[tick]) : numeral(tick)));
    return { size: plot.margin, space: 30, values, ...(fixed && { splits: () => fixed }) };
  }

  function legend(plot, hasBand, neighbours) {
    const item = (swatch, name) => make("span", "", make("i", swatch), name);
    const line = plot.angle ? "line dotted" : "line";
    return make(
      "p", "key",
      item(`${line} observed`, `Reading${unitOf(plot)}`),
      item(`${line} expected`, "Expected"),
      hasBand ? item("patch", "Healthy range") : "",
      neighbours.length ? item(plot.classes.length ? "line dotted neighbour" : `${line} neighbour`, "Neighbours") : "",
      ...["suspect", "bad"].filter((flag) => plot.marks?.some((mark) => mark.flag === flag)).map((flag) => item(`ring ${flag}-reading`, `Flagged ${flag}`)),
    );
  }

  function zoomButtons(chart, [first, last]) {
    function move(factor, shift) {
      const { min, max } = chart.scales.x;
      const span = Math.min(Math.max((max - min) * factor, LEAST_SPAN), last - first);
      const from = Math.min(Math.max((min + max - span) / 2 + shift * span, first), last - span);
      chart.setScale("x", { min: from, max: from + span });
    }
    const buttons = [["‹", "Earlier", 1, -0.5], ["›", "Later", 1, 0.5], ["+", "Zoom in", 0.5, 0], ["−", "Zoom out", 2, 0]];
    return make("div", "zoom", ...buttons.map(([sign, name, factor, shift]) =>
      Object.assign(make("button", "small", sign), { type: "button", title: name, ariaLabel: name, onclick: () => move(factor, shift) })));
  }

  async function draw(figure) {
    if (figure.drawn) return;
    figure.drawn = true;
    const plot = JSON.parse(figure.dataset.plot);
    const [observed, expected, low, high, ...neighbours] = await unpack(plot);
    const times = observed.map((_, hour) => (plot.start + hour * plot.step) * HOUR);
    const blank = observed.map(() => null);
    const step = 10 ** -plot.decimals;
    const hasBand = low.some((value) => value !== null);
    const full = new Intl.DateTimeFormat("en-GB", { timeZone: plot.zone, dateStyle: "medium", timeStyle: "short" });
    const [readout, charts] = [make("p", "readout"), []];
    const tools = make("div", "tools", legend(plot, hasBand, neighbours));
    figure.append(tools, readout);

    function flaggedNear(hour) {
      const near = (plot.marks ?? []).filter(({ time }) => time > hour - HOUR / 2 && time <= hour + HOUR / 2);
      if (!near.length) return "";
      const [{ value, flag, failed }, more] = [near[0], near.length > 1 ? ` and ${near.length - 1} more` : ""];
      return `; flagged ${flag}: ${plot.classes.length ? words(plot.classes[value]) : `${value} ${plot.unit}`} (${failed})${more}`;
    }

    function describe(chart) {
      const { min, max } = chart.scales.x;
      const at = charts.map((one) => one.cursor.idx).find((idx) => idx != null);
      const value = (row) => (row[at] === null ? "none" : plot.classes.length ? words(plot.classes[row[at]]) : `${row[at].toFixed(plot.decimals)} ${plot.unit}`);
      if (at != null) readout.textContent = `${full.format(times[at] * 1000)}${plot.step > 1 ? `, worst of ${plot.step} hours` : ""}: reading ${value(observed)}, expected ${value(expected)}${flaggedNear(times[at])}`;
      else if (min != null) readout.textContent = `${full.format(min * 1000)} to ${full.format(max * 1000)}`;
    }

    function follow(chart, scale) {
      if (scale !== "x") return;
      const { min, max } = chart.scales.x;
      for (const other of charts) {
        if (other.scales.x.min !== min || other.scales.x.max !== max) other.setScale("x", { min, max });
      }
      describe(chart);
    }

    function add(height, rows, series, range, ticks) {
      const look = { stroke: () => colour("muted"), font: font(), grid: { stroke: () => colour("line"), width: 1 }, ticks: { show: false }, gap: 6 };
      const options = {
        width: figure.clientWidth,
        height,
        padding: [6, 30, 0, 0],
        tzDate: (time) => uPlot.tzDate(new Date(time * 1000), plot.zone),
        legend: { show: false },
        cursor: { y: false, points: { show: false } },
        scales: { y: { range } },
        axes: [{ ...look, ...timeAxis(plot), grid: { show: false } }, { ...look, ...valueAxis(plot, ticks) }],
        series,
        bands: [{ series: [1, 2], fill: () => colour("band") }],
        hooks: { drawClear: [thin, shade(plot, !charts.length)], draw: [markBeyond, ...(charts.length ? [] : [markFlagged(plot)])], setScale: [follow], setCursor: [describe] },
      };
      charts.push(new uPlot(options, [times, ...rows], figure));
    }

    await document.fonts.ready;
    plot.margin = marginFor(plot, [observed, expected, low, high]);
    const height = figure.clientWidth < 500 ? 220 : 280;
    if (plot.classes.length) {
      // Each neighbour's dots sit a little below their class, where the reading does not hide them.
      const lowered = neighbours.map((row, n) => row.map((value) => (value === null ? null : value - 0.14 - 0.07 * n)));
      const rows = [blank, blank, ...lowered, expected, observed];
      add(height, rows, seriesOf(plot, neighbours, true), [-0.6, plot.classes.length - 0.3], [...plot.classes.keys()]);
    } else if (plot.angle) {
      add(height, [blank, blank, ...neighbours, expected, observed], seriesOf(plot, neighbours, null), [-8, 400], [0, 90, 180, 270, 360]);
    } else {
      const range = fitted([observed, expected, low, high], neighbours, plot.possible, step);
      add(height, [high, low, ...neighbours, expected, observed], seriesOf(plot, neighbours, false), range);
    }
    if (hasBand && observed.some((value) => value !== null)) {
      const apart = (value, from) => (plot.angle ? ((value - from + 540) % 360) - 180 : value - from);
      const less = (row) => row.map((value, i) => (value === null || expected[i] === null ? null : apart(value, expected[i])));
      const band = plot.angle ? [high, low].map((row) => row.map((value, i) => (value === null ? null : value - expected[i]))) : [less(high), less(low)];
      const possible = observed.map((value) => (value >= plot.possible[0] && value <= plot.possible[1] ? value : null));
      figure.append(make("p", "caption", `Reading minus expected${unitOf(plot)}`));
      const range = fitted([...band, less(possible)], [], [-Infinity, Infinity], step);
      add(height / 2 + 10, [...band, less(expected), less(observed)], seriesOf(plot, [], false), range);
    }
    tools.append(zoomButtons(charts[0], [times[0], times.at(-1)]));
    new ResizeObserver(() => {
      for (const chart of charts) {
        if (figure.clientWidth && chart.width !== figure.clientWidth) chart.setSize({ width: figure.clientWidth, height: chart.height });
      }
    }).observe(figure);
  }

  for (const figure of document.querySelectorAll("[data-plot]")) {
    const fold = figure.closest("details");
    if (fold && !fold.open) fold.addEventListener("toggle", () => draw(figure));
    else draw(figure);
  }
})();
