// Draws each figure from the page's JSON, and lets it be saved.
(async () => {
  const PNG_SCALE = 3;
  // `ast` interprets expressions, since the page's security policy forbids `eval`.
  const options = { renderer: "svg", mode: "vega-lite", actions: false, ast: true };

  for (const { name, spec } of JSON.parse(document.getElementById("figures").textContent)) {
    const figure = document.getElementById(`figure-${name}`);
    try {
      // The page has its own caption; a saved figure carries it as its title.
      await vegaEmbed(figure.querySelector(".chart"), { ...spec, title: undefined }, options);
      for (const button of figure.querySelectorAll("button")) {
        button.addEventListener("click", async () => {
          const { view, finalize } = await vegaEmbed(document.createElement("div"), spec, options);
          const href = await view.toImageURL(button.value, button.value === "png" ? PNG_SCALE : 1);
          finalize();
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
