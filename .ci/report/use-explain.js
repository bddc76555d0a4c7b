// Appended to the page of the long kernel that `run` makes. It clicks as a reader would, and leaves its result in the page.
(() => {
  const faults = [];
  const all = (selector) => [...document.querySelectorAll(selector)];
  const named = (selector, text) => all(selector).find((found) => found.textContent.startsWith(text));
  const expect = (what, got, wanted) => got === wanted || faults.push(`${what}: ${got}, not ${wanted}`);
  const chosen = (column) => all("#rows .row.chosen")[0].children[column].textContent;
  const click = (target, place = {}) => target.dispatchEvent(new MouseEvent("click", { bubbles: true, ...place }));
  const picture = () => all("#chart")[0].toDataURL();
  function isInView(selector, pane) {
    const [box, frame] = [selector, pane].map((it) => all(it)[0].getBoundingClientRect());
    return box.top >= frame.top && box.bottom <= frame.bottom + 1;
  }
  window.onerror = (message) => faults.push(message);
  try {
    expect("title", `${all("h1")[0].textContent} ${all("img").length}`, "\x3cimg> 0");
    expect("few elements", all("*").length < 3000, true);
    expect("it opens at the peak", `${chosen(1)} ${chosen(5)}`, "2 v_mov_b32_e32 v9, 0");

    let before = picture();
    const node = all(".node")[60];
    click(node);
    expect("graph to listing", chosen(0), node.textContent.split(" ")[0]);
    expect("graph to chart", picture() !== before, true);

    const chart = all("#chart")[0].getBoundingClientRect();
    click(all("#chart")[0], { clientX: chart.right });
    expect("chart to listing", `${chosen(5)} ${isInView("#rows .chosen", "#listing")}`, "s_endpgm true");
    expect("chart to graph", all(".node").at(-1).matches(".chosen") && isInView(".node.chosen", "#pane"), true);

    before = picture();
    click(all("#rows a").findLast((found) => found.textContent === "v9"));
    const uses = all("#register button").slice(0, -1).map((found) => found.textContent.split(" ")[1]);
    expect("writes and reads", uses.join(), "v_mov_b32_e32,ds_write_b32");
    expect("register to chart", picture() !== before, true);
    click(all("#register button")[0]);
    expect("to the write", chosen(4), "W");
    expect("listing to graph", all(".node")[0].matches(".chosen"), true);

    click(all("#lists button").find((found) => /^error \S+ at/.test(found.textContent)));
    expect("a finding of lint", `${chosen(4)} ${chosen(5).split(" ")[0]}`, "R ds_write_b32");
    dispatchEvent(new KeyboardEvent("keydown", { key: "Escape" }));
    expect("its mark", chosen(4), "error");

    click(named("#lists h2", "Loops").nextSibling);
    expect("list to listing", all("#rows .row.chosen")[0].matches(".first.looping"), true);
  } catch (error) {
    faults.push(error);
  }
  document.body.append(Object.assign(document.createElement("output"), { textContent: faults.join("; ") || "passed" }));
})();
