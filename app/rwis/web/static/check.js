// report.html: the search box, which a click on the map fills.
(() => {
  const search = document.querySelector("#search input");
  const findings = [...document.querySelectorAll("details.finding")];

  const plain = (text) => text.normalize("NFD").replace(/\p{M}/gu, "").toLowerCase();

  function show(wanted) {
    for (const finding of findings) finding.hidden = !wanted(finding);
    for (const list of document.querySelectorAll(".list:has(.finding)")) {
      const count = list.querySelectorAll("details:not([hidden])").length;
      list.hidden = !count;
      list.parentElement.querySelector(".number").textContent = count.toLocaleString("en-US");
    }
  }

  search?.addEventListener("input", () => {
    const text = plain(search.value.trim());
    show((finding) => plain(finding.querySelector("summary").textContent).includes(text));
  });
  document.addEventListener("station", (event) => {
    event.preventDefault();
    if (!search) return;
    search.value = event.detail;
    show((finding) => finding.dataset.station === event.detail);
    search.scrollIntoView();
  });
})();
