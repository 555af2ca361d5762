// report.html: the search box, which a click on the map fills.
(() => {
  const search = document.querySelector("#search input");
  const findings = [...document.querySelectorAll("details.finding")];

  function show(wanted) {
    for (const finding of findings) finding.hidden = !wanted(finding);
    for (const list of document.querySelectorAll(".list")) {
      const count = list.querySelectorAll("details:not([hidden])").length;
      list.hidden = !count;
      list.parentElement.querySelector(".number").textContent = count.toLocaleString("en-US");
    }
  }

  search?.addEventListener("input", () => {
    const text = search.value.trim().toLowerCase();
    show((finding) => finding.querySelector("summary").textContent.toLowerCase().includes(text));
  });
  document.addEventListener("station", (event) => {
    event.preventDefault();
    if (!search) return;
    search.value = event.detail;
    show((finding) => finding.dataset.station === event.detail);
    search.scrollIntoView();
  });
})();
