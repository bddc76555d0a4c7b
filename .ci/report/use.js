// Appended to the page that `run` makes. It uses the controls as a reader would, and leaves its result in the page.
(async () => {
  const faults = [];
  const all = (selector) => [...document.querySelectorAll(selector)];
  const named = (selector, text) => all(selector).find((found) => (found.title || found.textContent).startsWith(text));
  const expect = (what, got, wanted) => got === wanted || faults.push(`${what}: ${got}, not ${wanted}`);
  const kernels = () => all("#summary")[0].textContent.split(" ")[0];
  const cell = (row, column) => all("#body .row").at(row).children[column].textContent;
  const type = (text) => Object.assign(all("#search")[0], { value: text }).dispatchEvent(new Event("input", { bubbles: true }));
  const clear = () => new Promise((done) => (named("form button", "Clear").click(), setTimeout(done, 10)));
  window.onerror = (message) => faults.push(message);
  try {
    expect("summary", all("#summary")[0].textContent, "100,000 kernels · 1 target · 100 libraries · 190.9 MiB of code · 10,000 with spills");
    expect("few elements", all("*").length < 3000, true);
    expect("largest kernel", cell(0, 0), "\x3c/script>\x3cimg src=x>\x3c!--");
    expect("images", all("img").length, 0);

    named("#head button", "VGPRs").click();
    expect("most VGPRs", cell(0, 2), "256");
    const [table] = all("#table");
    table.scrollTop = table.scrollHeight;
    table.dispatchEvent(new Event("scroll"));
    expect("last row", cell(-1, 2), "1");
    expect("last row in view", all("#body .row").at(-1).getBoundingClientRect().bottom <= table.getBoundingClientRect().bottom + 1, true);
    named("#head button", "VGPRs").click();
    expect("fewest VGPRs", cell(0, 2), "1");

    type("WORK 255>");
    expect("filter", kernels(), "100");
    all("#body .row")[0].click();
    expect("detail", all("#detail")[0].textContent, "void work<255>()\nin files/100.o");
    type("nothing");
    expect("no match", `${kernels()} ${all("#body .row").length}`, "0 0");
    await clear();

    named("#spills button", "4–15").click();
    expect("spilling", kernels(), "10,000");
    named("#occupancy button", "occupancy 10").click();
    expect("spilling at full occupancy", kernels(), "1,000");
    await clear();

    named("#treemap .group", "107.o").click();
    expect("one file", kernels(), "1,000");
    named("#treemap .leaf", "work").click();
    expect("one template", kernels(), "999");
    const area = (found) => found.getBoundingClientRect().width * found.getBoundingClientRect().height;
    const ratio = area(named("#treemap .leaf", "work<799>")) / area(named("#treemap .leaf", "work<399>"));
    expect("twice the code, twice the area", ratio.toFixed(1), "2.0");
    named("#treemap .leaf", "work<799>").click();
    expect("one kernel", `${kernels()} ${cell(0, 9)}`, "1 3200");
  } catch (error) {
    faults.push(error);
  }
  document.body.append(Object.assign(document.createElement("output"), { textContent: faults.join("; ") || "passed" }));
})();
