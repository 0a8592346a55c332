// Draws each figure from the page's JSON, and lets it be saved.
(async () => {
  const PNG_SCALE = 3;
  // `ast` interprets expressions, since the page's security policy forbids `eval`.
  const options = { renderer: "svg", mode: "vega-lite", actions: false, ast: true };

  for (const { name, spec } of JSON.parse(document.getElementById("figures").textContent)) {
    const figure = document.getElementById(`figure-${name}`);
    try {
      const { view } = await vegaEmbed(figure.querySelector(".chart"), spec, options);
      for (const button of figure.querySelectorAll("button")) {
        button.addEventListener("click", async () => {
          const href = await view.toImageURL(button.value, button.value === "png" ? PNG_SCALE : 1);
          const download = `${name}.${button.value}`;
          Object.assign(document.createElement("a"), { href, download }).click();
        });
      }
    } catch (error) {
      figure.querySelector(".chart").textContent = "This figure could not be drawn.";
      console.error(error);
    }
    // Lets the browser show what is ready.
    await new Promise((resume) => setTimeout(resume));
  }
  document.body.dataset.drawn = "";
})();
