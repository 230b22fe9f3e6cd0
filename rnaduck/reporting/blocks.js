// Reads the compressed blocks of rows that blocks.py wrote.

async function rowsOf(block) {
  const text = atob(document.getElementById(`block-${block}`).textContent);
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  const inflated = new Response(bytes).body.pipeThrough(new DecompressionStream("gzip"));
  const columns = Object.entries(await new Response(inflated).json()).map(([name, column]) => [
    name,
    column.codes ? column.codes.map((code) => column.texts[code]) : column,
  ]);
  return columns[0][1].map((_, place) => {
    const row = {};
    for (const [name, values] of columns) row[name] = values[place];
    return row;
  });
}
