// The table of genes: searched, filtered and sorted in memory, and shown a page at a time.

const ROWS_PER_PAGE = 10;
const VERDICTS = ["holds", "called", "doubtful", "hidden", "unchanged"];

const asCount = (count) => count.toLocaleString("en", { maximumFractionDigits: count < 100 ? 1 : 0 });
const asChange = (log2fc) => (log2fc > 0 ? "+" : "") + log2fc.toFixed(2);
const asChance = (p) => (p < 1e-300 ? "< 1e-300" : p < 0.001 ? p.toExponential(1) : p.toPrecision(2));
const verdictTag = (verdict) => element("span", { className: `verdict ${verdict}` }, verdict);
const labelOf = (gene) => gene.gene_name ?? gene.gene_id;

const NUMBERS = {
  mean_count: { heading: "Mean count", format: asCount, meaning: "The mean count over the samples." },
  log2fc: { heading: "log2 fold change", format: asChange, meaning: "+1 is twice as high, and -1 half as high." },
  padj: { heading: "Adjusted p", format: asChance, meaning: "The false discovery rate at which it is called." },
  corrected_log2fc: {
    heading: "Corrected change", format: asChange, meaning: "Allowing for degradation and shared reads.",
  },
  corrected_padj: { heading: "Corrected p", format: asChance, meaning: "The adjusted p-value after correction." },
};

class GeneTable {
  constructor(onGene) {
    const byId = (id) => document.getElementById(id);
    Object.assign(this, { onGene, table: byId("findings"), search: byId("search"), verdict: byId("verdict") });
    Object.assign(this, { shown: byId("shown"), previous: byId("previous"), next: byId("next"), genes: [] });
    this.verdict.onchange = () => this.select();
    this.search.oninput = () => {
      this.order = null;
      this.select();
    };
    this.previous.onclick = () => this.turnTo(this.first - ROWS_PER_PAGE);
    this.next.onclick = () => this.turnTo(this.first + ROWS_PER_PAGE);
  }

  fill(genes, verdict) {
    const has = (column) => genes.some((gene) => gene[column] != null);
    const corrected = genes.some((gene) => gene.corrected_log2fc != null && gene.corrected_log2fc !== gene.log2fc);
    const numbers = Object.entries(NUMBERS).filter(([key]) => has(key) && (corrected || !key.startsWith("corrected")));
    this.genes = genes;
    this.order = null;
    this.numbers = numbers.map(([key, column]) => ({ key, className: "number", ...column }));
    this.columns = [
      { heading: "Gene", value: labelOf, format: (label) => element("button", {}, label) },
      genes.some((gene) => labelOf(gene) !== gene.gene_id) && { key: "gene_id", heading: "Id", className: "quiet" },
      has("verdict") && { key: "verdict", heading: "Verdict", format: verdictTag },
      ...this.numbers,
      has("remarks") && { key: "remarks", heading: "Remarks", className: "remarks" },
    ].filter(Boolean).map((column) => ({ value: (gene) => gene[column.key], className: "", ...column }));
    const present = new Set(genes.map((gene) => gene.verdict));
    const choices = VERDICTS.filter((name) => present.has(name)).map((name) => new Option(name, name));
    this.verdict.replaceChildren(new Option("All verdicts", ""), ...choices);
    this.verdict.value = verdict;
    this.select();
  }

  sortBy(column) {
    this.order = { column, sign: this.order?.column === column ? -this.order.sign : 1 };
    this.select();
  }

  select() {
    const [words, verdict] = [this.search.value.trim().toLowerCase(), this.verdict.value];
    const names = (gene) => [gene.gene_id.toLowerCase(), labelOf(gene).toLowerCase()];
    // A gene's own name comes before longer ones, and those before the genes whose remarks mention it.
    const fit = (gene) =>
      names(gene).includes(words) ? 0
      : names(gene).some((name) => name.includes(words)) ? 1
      : gene.remarks?.toLowerCase().includes(words) ? 2
      : 3;
    const byFit = [[], [], [], []];
    for (const gene of this.genes) if (!verdict || gene.verdict === verdict) byFit[words ? fit(gene) : 0].push(gene);
    this.selected = byFit[0].concat(byFit[1], byFit[2]);
    if (this.order) {
      const { column: { value }, sign } = this.order;
      const compare = (a, b) => (a == null) - (b == null) || sign * ((a > b) - (a < b));
      this.selected.sort((one, other) => compare(value(one), value(other)));
    }
    this.table.tHead.replaceChildren(element("tr", {}, ...this.columns.map((column) => this.heading(column))));
    this.turnTo(0);
  }

  heading(column) {
    const ariaSort = this.order?.column === column ? (this.order.sign > 0 ? "ascending" : "descending") : null;
    const properties = { className: column.className, title: column.meaning ?? "", ariaSort };
    return element("th", { ...properties, onclick: () => this.sortBy(column) }, element("button", {}, column.heading));
  }

  turnTo(first) {
    const [genes, total] = [this.selected.slice(first, first + ROWS_PER_PAGE), this.selected.length];
    const cell = (gene, { value, format = String, className }) =>
      element("td", { className }, value(gene) == null ? "" : format(value(gene)));
    const row = (gene) =>
      element("tr", { onclick: () => this.onGene(gene.gene_id) }, ...this.columns.map((column) => cell(gene, column)));
    this.first = first;
    this.table.tBodies[0].replaceChildren(...genes.map(row));
    const range = `${asCount(first + 1)} to ${asCount(first + genes.length)} of ${asCount(total)}`;
    this.shown.textContent = total ? range : "No gene matches";
    this.previous.disabled = first === 0;
    this.next.disabled = first + genes.length >= total;
  }
}
