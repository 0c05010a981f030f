// Marks the screens of a map whose names hold what is typed, and brings the first into view.
"use strict";

document.addEventListener("input", ({ target }) => {
  const card = target.closest(".find")?.closest(".card");
  if (!card) return;
  const wanted = target.value.trim().toLowerCase();
  const names = (node) => [...node.querySelectorAll(".peek > :is(b, code)")].map((it) => it.textContent).join(" ");
  const found = [...card.querySelectorAll(".node")].filter((node) =>
    node.classList.toggle("found", wanted !== "" && names(node).toLowerCase().includes(wanted)),
  );
  card.querySelector(".find output").textContent = wanted && `${found.length} found`;
  const tree = card.querySelector(".tree");
  const [first, frame] = [found[0] ?? tree, tree].map((it) => it.getBoundingClientRect());
  tree.scrollBy(first.left - frame.left - 20, first.top - frame.top - 20);
});
