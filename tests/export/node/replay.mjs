// Answer a contract's example rows with its graph, and print the outputs as JSON.
import { readFile } from "node:fs/promises";
import * as ort from "onnxruntime-web";

ort.env.wasm.numThreads = 1;
const answers = [];
for (const path of process.argv.slice(2)) {
  const contract = JSON.parse(await readFile(`${path}.json`, "utf8"));
  const session = await ort.InferenceSession.create(await readFile(path));
  const feeds = {};
  for (const { name, type } of contract.inputs) {
    const rows = contract.examples.map((example) => example.inputs[name]);
    const shape = [];
    for (let part = rows; Array.isArray(part); part = part[0]) shape.push(part.length);
    const cells = rows.flat(Infinity).map((cell) => cell ?? NaN);
    feeds[name] = new ort.Tensor(type, cells, shape);
  }
  const outputs = Object.entries(await session.run(feeds));
  const plain = (cell) => (typeof cell === "bigint" ? Number(cell) : cell);
  answers.push(Object.fromEntries(outputs.map(([name, { data }]) => [name, Array.from(data, plain)])));
}
console.log(JSON.stringify(answers));
