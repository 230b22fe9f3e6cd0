// Puts figures on the page. What they look like is defined in rnaduck/plots.

// Strings among the children become text, never markup.
function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function sqlBox(sql) {
  return element("details", { className: "sql" }, element("summary", {}, "SQL"), element("pre", {}, sql));
}

// Each canvas holds on to its rows until it is finalised.
const views = new WeakMap();

// Replaces the figures of a section at once, and returns a function for each that draws it.
// A gene is its `id`, and its `rank` among those whose rows the file carries.
function placeFigures(section, figures, { gene, onGene } = {}) {
  const holder = section.querySelector(".figures");
  for (const old of holder.querySelectorAll(".drawing")) views.get(old)?.finalize();
  holder.replaceChildren();
  const genes = gene && `['${gene.id.replaceAll("'", "''")}']`;
  return figures.map((figure) => {
    const drawing = element("div", { className: "drawing" });
    const sql = figure.queries.map((query) => query.sql.join(genes)).join("\n\n");
    const caption = element("figcaption", {}, figure.caption);
    holder.append(element("figure", {}, element("h3", {}, figure.title), drawing, caption, sqlBox(sql)));
    return async () => {
      const absence = drawing.isConnected && (await draw(drawing, figure, gene, onGene));
      if (absence) {
        drawing.append(element("p", { className: "quiet" }, absence));
        caption.remove();
      }
    };
  });
}

// Returns the reason if there is nothing to draw.
async function draw(drawing, figure, gene, onGene) {
  if (gene && gene.rank >= figure.genes) {
    return (
      `To stay small, this file carries this figure for the ${figure.genes.toLocaleString("en")} leading genes. ` +
      `For this gene, run the SQL below, or rnaduck.plots.${figure.function}() in Python.`
    );
  }
  const datasets = {};
  for (const { name, sql, block } of figure.queries) {
    const ofGene = sql.length > 1;
    const rows = await rowsOf(block + (ofGene ? Math.floor(gene.rank / page.genesPerBlock) : 0));
    datasets[name] = ofGene ? rows.filter((row) => row.gene_id === gene.id) : rows;
  }
  if (!datasets.rows.length) return figure.ifEmpty;
  const target = drawing.appendChild(element("div"));
  const embedded = await vegaEmbed(target, { ...figure.spec, datasets }, {
    // Thousands of SVG elements would slow the whole page.
    renderer: datasets.rows.length > 1000 ? "canvas" : "svg",
    actions: { export: true, source: false, compiled: false, editor: false },
    downloadFileName: figure.title.replace(/\W+/g, " ").trim(),
    scaleFactor: { png: 3 },
  });
  views.set(drawing, embedded);
  embedded.view.addEventListener("click", (_, item) => item?.datum?.gene_id && onGene?.(item.datum.gene_id));
}

// One at a time, so that the page is painted and answers in between.
async function drawInTurn(section, drawers) {
  const turn = (section.turn = Symbol());
  section.ariaBusy = "true";
  for (const drawOne of drawers) {
    await new Promise((resume) => requestAnimationFrame(() => setTimeout(resume)));
    await drawOne();
  }
  if (section.turn === turn) section.ariaBusy = "false";
}
