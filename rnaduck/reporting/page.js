// Joins the table, the figures and the gene view.

const page = JSON.parse(document.getElementById("page").textContent);
const [genesSection, dialog, chooser] = ["genes", "gene", "comparison"].map((id) => document.getElementById(id));
const table = new GeneTable(showGene);
let comparison, rankedGenes;

async function showComparison(place, verdict = "") {
  const wanted = page.comparisons[place];
  chooser.selectedIndex = place;
  if (wanted === comparison) return table.fill(table.genes, verdict);
  const genes = await rowsOf(wanted.block);
  if (chooser.length && chooser.selectedIndex !== place) return;
  comparison = wanted;
  table.fill(genes, verdict);
  document.getElementById("findings-sql").replaceChildren(sqlBox(comparison.sql));
  await drawInTurn(genesSection, placeFigures(genesSection, comparison.figures, { onGene: showGene }));
}

async function showGene(id) {
  rankedGenes ??= await rowsOf(page.genes);
  const gene = table.genes.find((row) => row.gene_id === id);
  const facts = table.numbers.filter(({ key }) => gene[key] != null);
  document.getElementById("gene-name").replaceChildren(
    labelOf(gene),
    labelOf(gene) === id ? "" : element("span", { className: "quiet" }, id),
    gene.verdict ? verdictTag(gene.verdict) : "",
  );
  document.getElementById("gene-facts").textContent = facts
    .map(({ key, heading, format }) => `${heading}: ${format(gene[key])}`)
    .join("  ·  ");
  Object.assign(document.getElementById("gene-remarks"), { textContent: gene.remarks, className: gene.verdict ?? "" });
  const partner = table.genes.find((row) => row.gene_id === gene.shares_with);
  Object.assign(document.getElementById("gene-partner"), {
    hidden: !partner,
    textContent: partner && `See ${labelOf(partner)}, which shares its reads`,
    onclick: () => showGene(partner.gene_id),
  });
  const rank = rankedGenes.findIndex((row) => row.gene_id === id);
  const drawers = placeFigures(dialog, comparison.geneFigures, { gene: { id, rank } });
  if (!dialog.open) dialog.showModal();
  // A modal dialog covers all that is outside it.
  dialog.append(tooltip);
  await drawInTurn(dialog, drawers);
}

const tooltip = document.body.appendChild(element("div", { id: "vg-tooltip-element", className: "vg-tooltip" }));
dialog.onclose = () => document.body.append(tooltip);
dialog.closedBy = "any";
chooser.onchange = () => showComparison(chooser.selectedIndex);
for (const card of document.querySelectorAll(".card")) {
  card.onclick = () => {
    table.search.value = "";
    genesSection.scrollIntoView();
    showComparison(Number(card.dataset.comparison), card.dataset.verdict);
  };
}

const waiting = ["samples", "degradation"].map((id) => {
  const section = document.getElementById(id);
  return [section, placeFigures(section, page[id])];
});
await showComparison(0);
for (const [section, drawers] of waiting) await drawInTurn(section, drawers);
document.body.dataset.drawn = "all";
