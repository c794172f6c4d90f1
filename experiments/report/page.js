async function drawCharts() {
  for (const chart of document.querySelectorAll(".chart")) {
    const spec = JSON.parse(chart.nextElementSibling.textContent);
    // `ast` interprets expressions, where Vega would compile them: the page allows no eval.
    await vegaEmbed(chart, spec, { actions: false, renderer: "svg", ast: true }).catch(console.error);
    await new Promise((resume) => setTimeout(resume));
  }
  document.body.dataset.drawn = "true";
}

for (const code of navigator.clipboard ? document.querySelectorAll(".code") : []) {
  const button = code.appendChild(document.createElement("button"));
  button.textContent = "Copy";
  button.onclick = async () => {
    await navigator.clipboard.writeText(code.firstElementChild.textContent);
    button.textContent = "Copied";
    setTimeout(() => (button.textContent = "Copy"), 1500);
  };
}

addEventListener("beforeprint", () => {
  const folded = document.querySelectorAll("details:not([open])");
  const show = (open) => folded.forEach((details) => (details.open = open));
  show(true);
  addEventListener("afterprint", () => show(false), { once: true });
});

drawCharts();
