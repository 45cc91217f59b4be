// What the style sheet cannot do alone: fit a narrow screen, follow links into dropdowns, print,
// and hand out notebooks whose links work anywhere.
(() => {
  const all = (selector, within = document) => [...within.querySelectorAll(selector)];
  const overflows = (element) => element.scrollWidth > element.clientWidth + 1;
  const SMALLEST_MATHS = 0.75; // Of its usual size, which is a quarter above that of the text.

  // An equation that is too wide puts its number on a line below, and then shrinks a little.
  // If that is not enough, it says that it scrolls.
  function fitEquation(equation) {
    equation.style.fontSize = "";
    equation.classList.remove("km-tight", "km-scrolls");
    if (!overflows(equation)) return;
    equation.classList.add("km-tight");
    if (overflows(equation)) {
      const share = (equation.clientWidth - 6) / equation.scrollWidth;
      equation.style.fontSize = `${Math.max(share, SMALLEST_MATHS)}em`;
    }
    equation.classList.toggle("km-scrolls", overflows(equation));
  }

  // A table that is too wide becomes one card a row, in which each cell repeats its heading.
  function fitTable(table) {
    table.classList.remove("km-stacked");
    if (table.offsetWidth <= table.parentElement.clientWidth + 1 && !overflows(table)) return;
    table.classList.add("km-stacked");
    if (table.querySelector(".km-column")) return;
    const headings = [...(table.tHead?.rows[0]?.cells ?? [])].flatMap((heading) =>
      Array(heading.colSpan).fill(heading),
    );
    for (const row of all("tbody tr", table)) {
      // A row lacks its first cells where one above spans several rows.
      const skipped = headings.length - row.cells.length;
      [...row.cells].forEach((cell, i) => {
        const [label, value] = [document.createElement("div"), document.createElement("div")];
        label.className = "km-column";
        label.append(...(headings[i + skipped]?.cloneNode(true).childNodes ?? []));
        value.append(...cell.childNodes);
        cell.append(label, value);
      });
    }
  }

  // Each line of printed text wraps by itself, so that an indent can mark where it goes on.
  function separateLines(printed) {
    if (printed.querySelector("span:not(:empty)")) return; // It has colours to keep.
    const lines = printed.textContent.trimEnd().split("\n");
    printed.replaceChildren(
      ...lines.map((line) =>
        Object.assign(document.createElement("span"), { className: "km-line", textContent: `${line}\n` }),
      ),
    );
  }

  function fitOnResize(selector, fit) {
    const widths = new Map();
    for (const element of all(selector)) {
      // The width also changes when a dropdown around the element opens.
      new ResizeObserver(([{ contentRect }]) => {
        if (widths.get(element) === contentRect.width) return;
        widths.set(element, contentRect.width);
        requestAnimationFrame(() => fit(element));
      }).observe(element.parentElement.closest("p, div, li, td, th, section"));
    }
  }

  function showTarget() {
    const target = document.getElementById(decodeURIComponent(location.hash.slice(1)));
    if (!target) return;
    for (const dropdown of all("details")) dropdown.open ||= dropdown.contains(target);
    target.scrollIntoView({ behavior: "instant" });
  }

  // Paper is white, and has no dropdowns to click. Solutions stay as the reader left them.
  let restoreScreen = null;
  function setPrinting(printing) {
    if (!printing) {
      restoreScreen?.();
      restoreScreen = null;
    } else if (!restoreScreen) {
      const { dataset } = document.documentElement;
      const dark = dataset.theme === "dark";
      const shut = all(".km-dropdown:not(.km-solution, [open])");
      dataset.theme = "light";
      for (const dropdown of shut) dropdown.open = true;
      restoreScreen = () => {
        if (dark) dataset.theme = "dark";
        for (const dropdown of shut) dropdown.open = false;
      };
    }
  }

  // A notebook links to its neighbours by relative paths. Alone in a folder, it needs the site's.
  function addressOnSite(path) {
    const file = all("a.download").find((link) => link.href.endsWith(`/${path.split("/").pop()}`));
    return file?.href ?? new URL(path.replace(/\.(ipynb|md)(?=#|$)/, ".html"), location.href).href;
  }

  async function downloadNotebook(event) {
    if (location.protocol === "file:") return; // Here a script may not read the file.
    event.preventDefault();
    const source = event.currentTarget.href;
    const notebook = await (await fetch(source)).json();
    const relativeLink = /(?<=\]\()(?!\w+:)[\w./-]+\.[a-z]+(#[\w-]+)?(?=\))/g;
    for (const cell of notebook.cells.filter((cell) => cell.cell_type === "markdown")) {
      cell.source = cell.source.map((line) => line.replace(relativeLink, addressOnSite));
    }
    const file = new Blob([JSON.stringify(notebook, null, 1)], { type: "application/x-ipynb+json" });
    const download = source.split("/").pop();
    Object.assign(document.createElement("a"), { href: URL.createObjectURL(file), download }).click();
  }

  addEventListener("beforeprint", () => setPrinting(true));
  addEventListener("afterprint", () => setPrinting(false));
  matchMedia("print").addEventListener("change", (query) => setPrinting(query.matches));
  addEventListener("hashchange", showTarget);
  addEventListener("load", async () => {
    for (const link of all('a[href*="_sources/"][href$=".ipynb"]')) {
      link.addEventListener("click", downloadNotebook);
    }
    all(".cell_output pre").forEach(separateLines);
    await window.MathJax?.startup?.promise;
    fitOnResize("article .math", fitEquation);
    fitOnResize("article table", fitTable);
    // The browser went to the link's target before the maths and the fitting moved it.
    requestAnimationFrame(() => requestAnimationFrame(() => requestAnimationFrame(showTarget)));
  });
})();
