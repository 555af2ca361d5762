// Stations by status. Without tiles, a grid of degrees, the routes and the names give the bearings.
(() => {
  const element = document.getElementById("map");
  if (!element) return;
  // Read once: asking for a style between two of a thousand marks would lay the page out again.
  const style = getComputedStyle(element);
  const colours = Object.fromEntries(
    ["unchecked", "sunken", "neighbour", "line"].map((name) => [name, style.getPropertyValue(`--${name}`)]),
  );
  const okColour = () => style.getPropertyValue("--passed") || style.getPropertyValue("--ok");
  const TROUBLE = ["maintenance", "suspect", "silent", "faulty"];
  const LONGEST_NAME = 18;
  const MOST_NAMES = 40;
  const MOST_IN_VIEW_TO_NAME_ALL = 40;
  const tiles = element.dataset.tiles;

  const map = L.map(element, {
    preferCanvas: true,
    attributionControl: false,
    scrollWheelZoom: false,
    // One finger scrolls the page, and two move the map.
    dragging: !L.Browser.mobile,
    zoomSnap: tiles ? 1 : 0.1,
    maxZoom: 17,
  });
  L.control.scale().addTo(map);
  if (tiles) L.tileLayer(tiles).addTo(map);
  const grid = L.layerGroup().addTo(map);
  const marks = L.layerGroup().addTo(map);
  const names = L.layerGroup().addTo(map);
  let stations = [];

  // Leaflet takes a string for HTML, so a station's words reach it only inside an element.
  const text = (words) => Object.assign(document.createElement("span"), { textContent: words });

  function pin(station, size) {
    const html = `<svg class="mark ${station.status}" aria-hidden="true"><use href="#mark-${station.status}"/></svg>`;
    const icon = L.divIcon({ html, className: "pin", iconSize: [size, size] });
    return L.marker(station.at, { icon, keyboard: false, zIndexOffset: 1000 * (station.rank + 1) });
  }

  function dot(station, radius) {
    const fill = station.status === "ok" ? { fillColor: colours.ok, color: colours.sunken } : { fillColor: colours.sunken, color: colours.unchecked };
    return L.circleMarker(station.at, { radius, weight: 1.2, fillOpacity: 1, ...fill });
  }

  function visit(station) {
    const asked = new CustomEvent("station", { detail: station.id, cancelable: true });
    if (document.dispatchEvent(asked)) location.href = `/ui/stations/${encodeURIComponent(station.id)}`;
  }

  function drawStations() {
    stations = JSON.parse(document.getElementById("places").textContent)
      .map(([id, status, name, lat, lon, route, milepost]) => (
        { id, name: name ?? id, at: L.latLng(lat, lon), status, route, milepost, rank: TROUBLE.indexOf(status) }
      ))
      .sort((a, b) => b.rank - a.rank);
    colours.ok = okColour();
    const crowded = stations.length > 300;
    marks.clearLayers();
    if (!tiles) drawRoutes();
    for (const station of stations) {
      const size = station.size = station.rank < 0 ? 11 : crowded ? 12 : stations.length > 60 ? 15 : 18;
      const mark = station.rank >= 0 || station.status === "reference" ? pin(station, size) : dot(station, crowded ? 2.5 : 4);
      mark.bindTooltip(() => text(`${station.name}: ${station.status === "ok" ? "OK" : station.status}`), { direction: "top" });
      mark.on("click", () => visit(station)).addTo(marks);
    }
  }

  function drawRoutes() {
    const routes = new Map();
    for (const station of stations.filter((one) => one.route && one.milepost !== null)) {
      if (!routes.has(station.route)) routes.set(station.route, []);
      routes.get(station.route).push(station);
    }
    for (const stops of routes.values()) {
      const line = stops.sort((a, b) => a.milepost - b.milepost).map((stop) => stop.at);
      L.polyline(line, { color: colours.neighbour, weight: 1.5, opacity: 0.7, interactive: false }).addTo(marks);
    }
  }

  function drawGrid() {
    const view = map.getBounds().pad(0.2);
    const step = [30, 10, 5, 2, 1, 0.5, 0.2, 0.1, 0.05].find((size) => size * 4 < view.getNorth() - view.getSouth()) ?? 0.01;
    const between = (low, high) => Array.from({ length: (high - low) / step + 1 }, (_, n) => (Math.ceil(low / step) + n) * step);
    const lines = [
      ...between(view.getSouth(), view.getNorth()).map((lat) => [[lat, view.getWest()], [lat, view.getEast()]]),
      ...between(view.getWest(), view.getEast()).map((lon) => [[view.getSouth(), lon], [view.getNorth(), lon]]),
    ];
    grid.clearLayers();
    L.polyline(lines, { color: colours.line, weight: 1, interactive: false }).addTo(grid).bringToBack();
  }

  /** The worst stations are named first, each on a side where it covers no mark, no other name and the fewest dots. */
  function drawNames() {
    const view = L.bounds([0, 0], map.getSize());
    const inView = stations
      .map((station) => ({ ...station, point: map.latLngToContainerPoint(station.at) }))
      .filter((station) => view.contains(station.point));
    const troubled = inView.filter((station) => station.rank >= 0);
    const few = inView.length <= MOST_IN_VIEW_TO_NAME_ALL;
    const around = ({ point }, radius) => L.bounds(point.subtract([radius, radius]), point.add([radius, radius]));
    const taken = (few ? inView : troubled).map((station) => around(station, station.size / 2));
    const dots = few ? [] : inView.map((station) => around(station, 4));
    taken.push(L.bounds([0, 0], [48, 80]), L.bounds([0, view.max.y - 45], [110, view.max.y]));
    const ruler = document.createElement("canvas").getContext("2d");
    ruler.font = `600 11px ${style.fontFamily}`;
    names.clearLayers();
    if (troubled.length > 2 * MOST_NAMES) return;
    for (const station of (few ? inView : troubled).slice(0, MOST_NAMES)) {
      const label = station.name.length > LONGEST_NAME ? station.id : station.name;
      const width = Math.ceil(ruler.measureText(label).width);
      const [right, left] = [station.size / 2 + 2, -station.size / 2 - 2 - width];
      const [above, below] = [-station.size / 2 - 15, station.size / 2 + 1];
      const free = [[right, -7], [left, -7], [-width / 2, above], [-width / 2, below], [0, above], [0, below], [-width, above], [-width, below]]
        .map((corner) => station.point.add(corner).round())
        .map((corner) => L.bounds(corner, corner.add([width, 14])))
        .filter((one) => view.contains(one) && !taken.some((other) => other.overlaps(one)));
      const covered = (one) => dots.filter((other) => other.overlaps(one)).length;
      const [box] = free.sort((a, b) => covered(a) - covered(b));
      if (!box) continue;
      taken.push(L.bounds(box.min.subtract([4, 1]), box.max.add([4, 1])));
      const className = station.rank >= 0 ? "place-name troubled" : "place-name";
      const icon = L.divIcon({ html: text(label), className, iconSize: [width, 14], iconAnchor: station.point.subtract(box.min) });
      L.marker(station.at, { icon, interactive: false, keyboard: false }).addTo(names);
    }
  }

  map.on("zoomstart", () => names.clearLayers());
  map.on("moveend", () => {
    if (!tiles) drawGrid();
    drawNames();
  });
  drawStations();
  map.fitBounds(L.latLngBounds(stations.map((station) => station.at)), { paddingTopLeft: [56, 24], paddingBottomRight: [24, 40], maxZoom: 11 });
  // A font for accented letters loads only once a name needs it, and changes that name's width.
  document.fonts.addEventListener("loadingdone", drawNames);
  document.fonts.ready.then(drawNames);
  document.addEventListener("refreshed", (event) => {
    if (event.target.id !== "places" && okColour() === colours.ok) return;
    drawStations();
    drawNames();
  });
})();
