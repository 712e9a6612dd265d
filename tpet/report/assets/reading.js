// Help with reading the page: on a narrow screen, by its links, and on paper.

const byId = (id) => document.getElementById(id);
const all = (selector) => [...document.querySelectorAll(selector)];

const overflowWatch = new ResizeObserver((entries) => {
  for (const { target } of entries) target.previousElementSibling.hidden = target.scrollWidth <= target.clientWidth + 1;
});
all(".scrolls").forEach((each) => overflowWatch.observe(each));

for (const link of all('a[href^="#signal-"], a[href^="#candidate-"]')) {
  link.addEventListener("click", () => (byId(link.getAttribute("href").slice(1)).open = true));
}

let openedForPrint = [];
addEventListener("beforeprint", () => {
  openedForPrint = all("details.signal:not([open]), details.more:not([open])");
  for (const each of openedForPrint) each.open = true;
});
addEventListener("afterprint", () => openedForPrint.forEach((each) => (each.open = false)));
