// Shows one finding, and one step of it, at a time. Without this script the page lists them all.
"use strict";

const viewer = (() => {
  const all = (root, selector) => [...root.querySelectorAll(selector)];
  const links = () => all(document, ".findings a:not([hidden])");
  const shown = () => document.querySelector(".finding.shown");
  const articleOf = (link) => document.getElementById(link.hash.slice(1));
  const filters = document.querySelector(".filters");
  // By finding, so that a page that is refreshed in place keeps its step.
  const positions = new Map();
  let chosen = null;
  let playing = null;

  function showStep(finding, wanted) {
    const pairs = all(finding, ".pair");
    const position = Math.max(0, Math.min(wanted, pairs.length - 1));
    positions.set(finding.id, position);
    pairs.forEach((pair, index) => pair.classList.toggle("shown", index === position));
    all(finding, ".steps button").forEach((button, index) => {
      button.ariaCurrent = index === position ? "step" : null;
    });
    finding.querySelector("output").textContent = pairs[position]?.dataset.caption ?? "";
    const [previous, next] = all(finding, "[data-move]");
    previous.ariaDisabled = String(position === 0);
    next.ariaDisabled = String(position >= pairs.length - 1);
  }

  function moveStep(by) {
    const finding = shown();
    if (finding) showStep(finding, positions.get(finding.id) + by);
  }

  function stop() {
    clearInterval(playing);
    playing = null;
    all(document, ".play[aria-pressed=true]").forEach((button) => (button.ariaPressed = "false"));
  }

  function play() {
    if (playing) return stop();
    const finding = shown();
    const last = all(finding, ".pair").length - 1;
    if (positions.get(finding.id) === last) showStep(finding, 0);
    finding.querySelector(".play").ariaPressed = "true";
    playing = setInterval(() => {
      moveStep(1);
      if (positions.get(finding.id) === last) stop();
    }, 1200);
  }

  function toggle(name, button, on) {
    const pressed = shown().querySelector(button);
    pressed.ariaPressed = String(pressed.closest(".evidence").classList.toggle(name, on));
  }

  function show() {
    const named = location.hash.startsWith("#finding-") ? location.hash.toLowerCase() : null;
    const withHash = (hash) => links().find((link) => link.hash === hash);
    const notice = document.querySelector(".unknown-id");
    if (notice) notice.hidden = !named || all(document, ".findings a").some((link) => link.hash === named);
    const link = withHash(named) ?? withHash(location.hash && chosen) ?? links()[0];
    if (link?.hash !== chosen) stop();
    chosen = link?.hash;
    all(document, ".findings a").forEach((other) => (other.ariaCurrent = other === link ? "true" : null));
    shown()?.classList.remove("shown");
    if (!link) return;
    const finding = articleOf(link);
    finding.classList.add("shown");
    finding.querySelector(".link").textContent = new URL(link.hash, location.href);
    showStep(finding, positions.get(finding.id) ?? Infinity);
    // Only the list scrolls, so that the verdict stays in sight.
    const list = link.closest(".findings");
    const [row, frame] = [link, list].map((it) => it.getBoundingClientRect());
    if (row.top < frame.top + 40 || row.bottom > frame.bottom) list.scrollTop += row.top - frame.top - 40;
  }

  function choose(link) {
    if (link.hash !== location.hash) history.pushState(null, "", link.hash);
    show();
    link.focus({ preventScroll: true });
  }

  const rows = all(document, ".findings a");
  const orders = {
    rank: () => 0,
    seen: (a, b) => b.dataset.seen - a.dataset.seen,
    steps: (a, b) => a.dataset.steps - b.dataset.steps,
    date: (a, b) => b.dataset.date.localeCompare(a.dataset.date),
  };

  function narrow() {
    const { words, order, ...choices } = Object.fromEntries(new FormData(filters));
    const wanted = words.toLowerCase().split(/\s+/).filter(Boolean);
    for (const row of rows.toSorted(orders[order])) {
      const text = () => `${row.dataset.app} ${row.hash} ${articleOf(row).querySelector("textarea").value}`.toLowerCase();
      const fits = Object.entries(choices).every(([key, value]) => !value || row.dataset[key] === value);
      row.hidden = !fits || !wanted.every((word) => text().includes(word));
      row.parentNode.insertBefore(row, row.parentNode.querySelector(":scope > p"));
    }
    all(document, ".findings .group").forEach((group) => (group.hidden = !group.querySelector("a:not([hidden])")));
    const count = links().length;
    document.querySelector(".findings").classList.toggle("narrowed", count < rows.length || order !== "rank");
    filters.querySelector("output").textContent = count < rows.length ? `${count} of ${rows.length} shown` : "";
    show();
  }

  async function copy(button) {
    const source = button.previousElementSibling;
    const label = (button.dataset.label ??= button.textContent);
    try {
      await navigator.clipboard.writeText(source.textContent);
      button.textContent = "Copied";
    } catch {
      // Browsers keep the clipboard from pages served without TLS.
      source.hidden = false;
      if (source.select) source.select();
      else getSelection().selectAllChildren(source);
      button.textContent = "Selected";
    }
    setTimeout(() => (button.textContent = label), 1500);
  }

  // Marks are in display pixels, and only the picture knows whether the device lay sideways.
  function turnMarks(image) {
    const marks = image.nextElementSibling;
    if (!marks || !image.naturalWidth) return;
    const { width, height } = marks.viewBox.baseVal;
    const sideways = image.naturalWidth > image.naturalHeight;
    if (sideways !== width > height) marks.setAttribute("viewBox", `0 0 ${height} ${width}`);
  }

  document.addEventListener("click", (event) => {
    const target = event.target.closest(".findings a, .finding button, .finding .phone img");
    if (!target || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    if (target.matches("a")) choose(target);
    else if (target.matches(".copy")) copy(target);
    else if (target.matches(".play")) play();
    else if (target.matches(".zoom, img")) toggle("zoomed", ".zoom");
    else if (target.matches(".unmark")) toggle("unmarked", ".unmark");
    else if (target.dataset.move) moveStep(Number(target.dataset.move));
    else showStep(shown(), all(shown(), ".steps button").indexOf(target));
  });

  function moveFinding(by) {
    const next = links()[links().findIndex((link) => link.hash === chosen) + by];
    if (next) choose(next);
  }

  const keys = {
    ArrowLeft: () => moveStep(-1),
    ArrowRight: () => moveStep(1),
    k: () => moveFinding(-1),
    j: () => moveFinding(1),
    p: play,
    z: () => toggle("zoomed", ".zoom"),
    Escape: () => toggle("zoomed", ".zoom", false),
    "/": () => filters?.elements.words.focus(),
  };

  document.addEventListener("keydown", (event) => {
    const ownsKeys = event.target.closest("input, select, textarea, pre");
    if (ownsKeys || event.ctrlKey || event.metaKey || event.altKey || !shown() || !keys[event.key]) return;
    event.preventDefault();
    keys[event.key]();
  });

  filters?.addEventListener("input", narrow);
  filters?.addEventListener("submit", (event) => event.preventDefault());
  filters?.addEventListener("keydown", (event) => event.key === "Enter" && links()[0] && (event.preventDefault(), choose(links()[0])));
  addEventListener("beforeprint", () => {
    all(document, "#coverage details").forEach((details) => (details.open = true));
    all(document, ".pair:has(+ .legend) img").forEach((image) => (image.loading = "eager"));
  });
  document.addEventListener("load", ({ target }) => target.matches?.(".phone img") && turnMarks(target), true);
  addEventListener("popstate", show);
  addEventListener("hashchange", show);
  document.documentElement.classList.add("scripted");
  all(document, ".phone img").forEach(turnMarks);
  show();
  return { show };
})();
