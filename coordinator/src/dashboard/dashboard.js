
// Keeps the page up to date by fetching it again and swapping the parts that changed.
(() => {
  const PERIOD_MS = 2000;
  const DEADLINE_MS = 20000;
  const trouble = document.getElementById("trouble");
  const liveParts = () => [...document.querySelectorAll("[data-live]")];
  // As the server sent each part, before the viewer marked what is chosen in it.
  const received = new Map(liveParts().map((part) => [part.id, part.innerHTML]));
  let findingsVersion = null;
  let isPressed = false;
  let isSignedOut = false;

  const parse = (html) => new DOMParser().parseFromString(html, "text/html");

  async function request(address, method = "GET") {
    // An address relative to a page opened as user:token@host would be refused.
    const url = new URL(address, location.origin);
    const response = await fetch(url, { method, signal: AbortSignal.timeout(DEADLINE_MS) }).catch(() => {
      throw new Error("the coordinator does not answer");
    });
    const text = await response.text();
    if (response.ok) return text;
    const page = parse(text);
    throw new Error((page.getElementById("problem") ?? page.body).textContent || response.statusText);
  }

  function fillOrigin() {
    for (const place of document.querySelectorAll(".origin")) place.textContent = location.origin;
  }

  // False if the part must stay as it is for now: a selection or a click in it would be lost.
  function swap(part, html) {
    if (received.get(part.id) === html) return true;
    const selection = getSelection();
    if (isPressed || (!selection.isCollapsed && selection.containsNode(part, true))) return false;
    received.set(part.id, html);
    const focused = part.contains(document.activeElement) ? document.activeElement : null;
    const scrolled = part.querySelector(".findings")?.scrollTop;
    part.innerHTML = html;
    fillOrigin();
    viewer.show();
    if (scrolled) part.querySelector(".findings")?.scrollTo(0, scrolled);
    const successor = focused && (document.getElementById(focused.id) ?? part.querySelector(".findings [aria-current]"));
    successor?.focus({ preventScroll: true });
    return true;
  }

  async function refreshFindings(page) {
    const { source, version } = page.getElementById("findings")?.dataset ?? {};
    const current = `${version} ${page.getElementById("state")?.textContent}`;
    if (!source || current === findingsVersion) return true;
    const isSwapped = swap(document.getElementById("findings"), await request(source));
    if (isSwapped) findingsVersion = current;
    return isSwapped;
  }

  async function refresh() {
    const page = parse(await request(location.pathname + location.search));
    const swapped = liveParts().map((part) => swap(part, page.getElementById(part.id)?.innerHTML ?? ""));
    return (await refreshFindings(page)) && swapped.every(Boolean);
  }

  async function follow(update) {
    if (isSignedOut) return;
    try {
      const isCurrent = document.hidden || (await update()) || isPressed;
      trouble.textContent = isCurrent ? "" : "Paused while text is selected.";
    } catch (error) {
      trouble.textContent = `Out of date: ${error.message}.`;
    }
    setTimeout(() => follow(refresh), PERIOD_MS);
  }

  async function cancel(address) {
    if (!confirm("Cancel this campaign? What it has found so far is kept.")) return;
    await request(address, "POST").catch((error) => alert(`It was not cancelled: ${error.message}.`));
  }

  // A browser keeps a password until it is given another for the same site.
  function signOut() {
    isSignedOut = true;
    const call = new XMLHttpRequest();
    call.open("GET", new URL("/sign-out", location.origin), true, "nobody", "signed-out");
    call.onloadend = () => {
      const done = "You are signed out. Load the page again to sign in.";
      document.querySelector("main").textContent = call.status === 200 ? done : "Close the browser to sign out.";
      document.querySelector(".caller").remove();
    };
    call.send();
  }

  document.addEventListener("pointerdown", () => (isPressed = true));
  for (const end of ["pointerup", "pointercancel", "contextmenu"]) {
    document.addEventListener(end, () => (isPressed = false));
  }
  document.addEventListener("click", ({ target }) => {
    if (target.id === "cancel") cancel(target.dataset.address);
    if (target.id === "sign-out") signOut();
  });

  fillOrigin();
  if (liveParts().length) follow(() => refreshFindings(document));
})();
