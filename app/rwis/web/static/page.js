// Keeps a page current, and the few things that HTML cannot do alone. Pages read well without it.
(() => {
  const PATIENCE_MS = 30_000;
  const notices = () => document.getElementById("notices");
  const regions = (page) => [...page.querySelectorAll("[data-live]")];
  // Each showing of a page marks its forms anew, which is no change to the reader.
  const content = (region) => region.outerHTML.replaceAll(/name="showing" value="\w+"/g, "");
  const shown = new Map(regions(document).map((region) => [region.id, content(region)]));
  const units = notices()?.dataset.units;
  let timer;

  function schedule() {
    const seconds = Number(notices()?.dataset.refresh);
    clearTimeout(timer);
    if (seconds) timer = setTimeout(refresh, 1000 * seconds);
  }

  async function refresh() {
    if (document.hidden) return;
    try {
      const response = await fetch(location.href, { headers: { "rwis-refresh": units }, signal: AbortSignal.timeout(PATIENCE_MS) });
      if (response.status === 401) return location.reload();
      if (!response.ok) throw new Error(response.statusText);
      adopt(new DOMParser().parseFromString(await response.text(), "text/html"));
      document.getElementById("offline").replaceChildren();
    } catch {
      warn();
    }
    document.getElementById("offline").dispatchEvent(new Event("refreshed", { bubbles: true }));
    schedule();
  }

  function adopt(page) {
    const fresh = regions(page);
    if (String(fresh.map((region) => region.id)) !== String([...shown.keys()])) return location.reload();
    for (const region of fresh.filter((one) => content(one) !== shown.get(one.id))) {
      const old = document.getElementById(region.id);
      const focused = old.contains(document.activeElement) && document.activeElement;
      if (focused && focused.matches("input, textarea, select")) continue;
      shown.set(region.id, content(region));
      old.replaceWith(region);
      if (focused) counterpart(focused, region)?.focus({ preventScroll: true });
      region.dispatchEvent(new Event("refreshed", { bubbles: true }));
    }
  }

  function counterpart(element, region) {
    const name = (one) => one.id || one.getAttribute("href") || one.getAttribute("aria-label");
    return [...region.querySelectorAll("a, button, [tabindex]")].find((one) => name(one) === name(element));
  }

  function warn() {
    const offline = document.getElementById("offline");
    if (offline.firstChild) return;
    const notice = Object.assign(document.createElement("p"), { className: "notice danger" });
    notice.textContent =
      `This page is stale: the service has not answered since ${notices().dataset.loaded}. It keeps trying.`;
    offline.append(notice);
  }

  /** All tabs share the cookie, so each puts its own units back before it loads a page. */
  function claimUnits() {
    const kept = document.cookie.match(/\brwis_units=(\w+)/)?.[1];
    if (units && kept && kept !== units) document.cookie = `rwis_units=${units}; path=/; max-age=31536000; samesite=lax`;
  }

  for (const name of ["pointerdown", "keydown", "beforeunload"]) addEventListener(name, claimUnits);
  schedule();
  document.addEventListener("visibilitychange", () => Number(notices()?.dataset.refresh) && refresh());
  document.querySelector("[data-print]")?.addEventListener("click", () => print());
  if (document.querySelector("[data-retry]")) setTimeout(() => location.reload(), PATIENCE_MS);

  // The link that a terminal shows holds its token after the #, which a browser sends to no server.
  const entrance = document.querySelector("form[data-sign-in]");
  if (entrance && location.hash.startsWith("#rwis_")) {
    entrance.elements.token.value = location.hash.slice(1);
    history.replaceState(null, "", location.pathname);
    entrance.submit();
  }
})();
