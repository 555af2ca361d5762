// Nothing typed into a form is lost: each tab keeps its drafts until their own form has taken effect.
(() => {
  const state = { drafts: {}, ...JSON.parse(sessionStorage.getItem("forms")) };
  const save = () => sessionStorage.setItem("forms", JSON.stringify(state));
  const forms = (root) => [...root.querySelectorAll("form[method=post]:not([data-sign-in])")];
  const fields = (form) => [...form.elements].filter((one) => one.name && !["hidden", "submit", "file"].includes(one.type));
  const property = (field) => (["checkbox", "radio"].includes(field.type) ? "checked" : "value");
  const nameOf = (field) => (field.type === "radio" ? `${field.name}=${field.value}` : field.name);
  // Forms that share an action differ in their subject, which is a hidden field.
  const keyOf = (form) => [
    location.pathname,
    form.getAttribute("action"),
    ...[...form.querySelectorAll("[type=hidden]")].filter((one) => !["key", "showing", "back"].includes(one.name)).map((one) => one.value),
  ].join(" ");

  function notice(kind, words) {
    return Object.assign(document.createElement("p"), { className: `notice ${kind}`, role: "alert", textContent: words });
  }

  function unfold(element) {
    for (let fold = element.closest("details"); fold; fold = fold.parentElement.closest("details")) fold.open = true;
  }

  function restore(root) {
    for (const form of forms(root)) {
      const draft = state.drafts[keyOf(form)] ?? {};
      for (const field of fields(form).filter((one) => nameOf(one) in draft && one[property(one)] !== draft[nameOf(one)])) {
        field[property(field)] = draft[nameOf(field)];
        unfold(field);
      }
    }
  }

  /** Show why the form was refused, and the notes whose forms are gone, as after closing their alert. */
  function settle() {
    const { sent, refusal } = state;
    const present = new Map(forms(document).map((form) => [keyOf(form), form]));
    const top = document.getElementById("notices");
    if (sent && !refusal && document.querySelector(".notice.done")) delete state.drafts[sent];
    if (refusal) {
      const form = present.get(sent);
      const reason = notice("danger", `Nothing was changed. ${refusal}`);
      if (form) form.prepend(reason);
      else top.after(reason);
      unfold(reason);
      reason.scrollIntoView({ block: "center" });
    }
    for (const [key, draft] of Object.entries(state.drafts)) {
      if (!key.startsWith(`${location.pathname} `) || present.has(key) || !present.size) continue;
      if (draft.note?.trim()) top.after(notice("warning unsaved", `You had typed this note, which is not saved:\n${draft.note}`));
      delete state.drafts[key];
    }
    state.sent = state.refusal = undefined;
    save();
  }

  document.addEventListener("input", ({ target: { form } }) => {
    if (!forms(document).includes(form)) return;
    state.drafts[keyOf(form)] = Object.fromEntries(fields(form).map((field) => [nameOf(field), field[property(field)]]));
    save();
  });
  document.addEventListener("submit", ({ target: form }) => {
    if (!forms(document).includes(form)) return;
    state.sent = keyOf(form);
    if (form.getAttribute("action") === "/ui/sign-out") state.drafts = {};
    save();
  });
  // The second half of a double click may land on the next page, where the service cannot know it for one.
  document.addEventListener("click", (event) => {
    if (event.detail > 1 && event.target.closest("form[method=post] button")) event.preventDefault();
  });
  document.addEventListener("refreshed", (event) => restore(event.target));

  const back = document.querySelector("a[data-refused]");
  if (back && state.sent) {
    state.refusal = document.getElementById("problem").textContent;
    save();
    location.replace(back.href);
  } else if (document.getElementById("notices")) {
    settle();
    restore(document);
  }
})();
