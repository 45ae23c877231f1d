// The text that follows from a form's edit, and from a merge. Only the last test needs a server.
import { expect } from "@playwright/test";
import assert from "node:assert";
import { parse as load } from "yaml";
import { plain, savedLike } from "../src/code/lineEnds";
import { mergeCleanly } from "../src/code/merge";
import { change } from "../src/form/source";
import { appendItem, removeAt, renameKey, setText, writeOut } from "../src/form/yaml";
import { removeTasks, renameTask, setNeeds, tasksOf } from "../src/pages/editor/tasks";
import { test } from "./server";

function dice(seed) {
  const next = () => (seed = (Math.imul(seed, 1664525) + 1013904223) >>> 0) / 2 ** 32;
  for (let i = 0; i < 5; i++) next();
  return { chance: (p) => next() < p, pick: (items) => items[Math.floor(next() * items.length)] };
}

const texts = [
  ...[
    "null",
    "~",
    "NULL",
    "08",
    "1.10",
    "true",
    "no",
    "<<",
    "*star",
    "&amp",
    "!bang",
    "#hash",
    "a #b",
    "a: b",
    "a:",
    "- a",
  ],
  ...["[a", "{a}", "a, b", "'", '"', "@at", "%", "?", "0 0 2 L * ?", "? a", "a?b", ":a", "a:b", "|", ">", "---", "\\n"],
  ...[
    " lead",
    "trail ",
    " ",
    "\t",
    "two\nlines",
    "end\n",
    "end\n\n",
    "\nstart",
    "  in\nout",
    "\n",
    "日本語",
    "a\u00a0b",
  ],
];

/** meaning loads a text with the library's own handling of aliases and merges, and gives each value a place of its own. */
const meaning = (source) =>
  JSON.parse(
    JSON.stringify(load(source, { schema: "failsafe", customTags: ["null"], merge: true, maxAliasCount: -1 })),
  );

function randomFile({ chance, pick }) {
  const shared = { lists: [], maps: [], tasks: [] };
  const share = (kind, make) => {
    if (shared[kind].length > 0 && chance(0.5)) return `*${pick(shared[kind])}`;
    const name = `${kind}${shared[kind].length}`;
    return chance(0.6) && shared[kind].push(name) ? `&${name} ${make}` : make;
  };
  const lines = ["# A file.", "x-usual: &usual {retries: 2, timeout: 1h, env: {A: a}}", "tasks:"];
  shared.tasks.push("usual");
  for (let i = 0; i < 5; i++) {
    const merged = [pick(shared.tasks), pick(shared.tasks)];
    const fields = [
      chance(0.7) && `<<: ${chance(0.7) ? `*${merged[0]}` : `[*${merged[0]}, *${merged[1]}]`}`,
      `name: t${i}`,
      chance(0.6) && `shell: ${pick(["echo hi", "'echo ${t0:rows} $${t0:rows}'"])}`,
      i > 1 && chance(0.6) && `needs: ${chance(0.3) ? "t0" : share("lists", "[t0, t1]")}`,
      i > 0 && chance(0.3) && `when: 'succeeded("t0") && failed( "t1")'`,
      chance(0.5) && `env: ${share("maps", "{A: b, B: 08}")}`,
      chance(0.4) && `timeout: ${pick(["2h", '"3h"', "~"])}`,
    ].filter(Boolean);
    const anchor = chance(0.5) && shared.tasks.push(`t${i}`) ? `&t${i}` : "";
    if (chance(0.4)) lines.push(`  - ${anchor} {${fields.join(", ")}}`);
    else lines.push(`  - ${anchor}`, ...fields.map((field) => `    ${field}${chance(0.2) ? "   # why" : ""}`));
  }
  const source = `${lines.join("\n")}\n`;
  return chance(0.2) ? JSON.stringify(meaning(source), null, pick([0, 2, "\t"])) : source;
}

const list = (value) => [value ?? []].flat();

/** randomEdit gives an edit of a document, and the same edit of its plain value. */
function randomEdit({ pick }, value, fresh) {
  const i = pick([...value.tasks.keys()]);
  const [task, path, text] = [value.tasks[i], ["tasks", i], pick(texts)];
  const { name } = task;
  const [key, variable] = [pick(["shell", "timeout", "retries", "pool"]), pick(["A", "B", "C"])];
  const sketch = (d) => tasksOf(d, [])[i];
  const need = (k, needs) => (needs.length > 0 ? (k.needs = needs) : delete k.needs);
  return pick([
    [(d) => setText(d, [...path, key], text), () => (task[key] = text)],
    [(d) => setText(d, [...path, key], ""), () => Reflect.deleteProperty(task, key)],
    [(d) => setText(d, [...path, "env", variable], text), () => (task.env = { ...task.env, [variable]: text })],
    [(d) => removeAt(d, [...path, "env", variable]), () => delete task.env?.[variable]],
    [
      (d) => task.env?.A && renameKey(d, [...path, "env", "A"], fresh),
      () => task.env?.A && ((task.env[fresh] = task.env.A), delete task.env.A),
    ],
    [(d) => appendItem(d, [...path, "outputs"], text), () => (task.outputs = [...list(task.outputs), text])],
    [
      (d) => writeOut(d, [...path, "timeout"], "after"),
      () => typeof task.timeout === "string" && (task.timeout = { after: task.timeout }),
    ],
    [(d) => setNeeds(d, sketch(d), [...sketch(d).needs, fresh]), () => need(task, [...list(task.needs), fresh])],
    [(d) => setNeeds(d, sketch(d), sketch(d).needs.slice(1)), () => need(task, list(task.needs).slice(1))],
    [
      (d) => removeTasks(d, tasksOf(d, []), [name]),
      () => {
        value.tasks.splice(i, 1);
        for (const k of value.tasks)
          need(
            k,
            list(k.needs).filter((other) => other !== name),
          );
      },
    ],
    [
      (d) => renameTask(d, tasksOf(d, []), sketch(d), fresh),
      () => {
        const quoted = JSON.stringify(value.tasks).replaceAll(`"${name}"`, `"${fresh}"`);
        value.tasks = JSON.parse(
          quoted.replaceAll(`"${name}\\"`, `"${fresh}\\"`).replaceAll(` \${${name}:`, ` \${${fresh}:`),
        );
      },
    ],
  ]);
}

/** alike leaves out what the format reads the same: one need and a list of one, no needs and an empty list. */
const alike = (value) => ({ ...value, tasks: value.tasks.map((task) => ({ ...task, needs: list(task.needs) })) });

test("what an edit does not name loads the same afterwards", () => {
  for (let seed = 1; seed <= Number(process.env.SEEDS ?? 150); seed++) {
    const random = dice(seed);
    let source = randomFile(random);
    const isJson = source.startsWith("{");
    const [mark, end] = [random.pick(["", "\ufeff"]), random.pick(["\n", "\r\n", "\r"])];
    const saved = (text) => mark + text.replaceAll("\n", end);
    for (let step = 0; step < 4; step++) {
      const expected = meaning(source);
      const [edit, same] = randomEdit(random, expected, `n${step}`);
      const next = change(source, edit);
      const story = `seed ${seed}: ${edit}\n${source}\n${next}`;
      // A file of one line has no line end to keep.
      if (step === 0 && source.includes("\n")) assert.strictEqual(change(saved(source), edit), saved(next), story);
      same();
      assert.deepStrictEqual(alike(meaning(next)), alike(expected), story);
      if (isJson) assert.doesNotThrow(() => JSON.parse(next), story);
      else assert.match(next, /^# A file\.\n/, story);
      source = next;
    }
  }
});

test("a rename follows switches and waits, and no text that only looks like the name", () => {
  const source = (name) => `tasks:
  - {name: ${name}, noop: {}, description: a}
  - name: route
    switch: {cases: [{if: 'skipped("${name}") || \${${name}:n} > "a"', then: ${name}}], default: [${name}, b]}
  - {name: own, wait_for: {any: [{task: ${name}}, {pipeline: other, task: a}]}}
  - {name: b, shell: 'echo \${a:-none} failed("a")'}
outputs: {n: "\${${name}:n}"}
`;
  const rename = (d) => renameTask(d, tasksOf(d, []), tasksOf(d, [])[0], "z");
  expect(change(source("a"), rename)).toBe(source("z"));
});

test("an edit keeps a file's line ends and its byte-order mark", () => {
  for (const file of ["# Why.\nname: a\npool: old\n", '{\n\t"name": "a",\n\t"pool": "old"\n}\n']) {
    const saved = `\ufeff${file.replaceAll("\n", "\r\n")}`;
    expect(change(saved, (d) => setText(d, ["pool"], "new"))).toBe(saved.replace("old", "new"));
  }
});

test("an edit keeps the gap before its line's comment", () => {
  const file = "pool: old    # why # twice\nname: a\t# other\n";
  expect(change(file, (d) => setText(d, ["pool"], "new"))).toBe(file.replace("old", "new"));
});

test("in a file of mixed line ends, each line keeps its own", () => {
  const saved = "\ufeffa\r\nb\nc\r\nd\ne\r\nf\r\ng";
  expect(savedLike(saved, plain(saved))).toBe(saved);
  expect(savedLike(saved, "new\na\nB\nd\ne\nf\ng\nh")).toBe("\ufeffnew\r\na\r\nB\nd\ne\r\nf\r\ng\r\nh");
});

test("a merge asks only where changes meet", () => {
  const file = (...lines) => `tasks:\n${lines.join("\n")}\n`;
  const base = file("a", "b", "c");
  expect(mergeCleanly(base, file("A", "b", "c"), file("a", "B", "c"))).toBe(file("A", "B", "c"));
  expect(mergeCleanly(base, file("a", "new", "b", "c"), file("a", "B", "c"))).toBe(file("a", "new", "B", "c"));
  expect(mergeCleanly(base, file("A", "b"), file("A", "b", "c"))).toBe(file("A", "b"));
  expect(mergeCleanly(base, file("a", "mine", "c"), file("a", "theirs", "c"))).toBeUndefined();
  expect(mergeCleanly(base, file("a", "b", "  of b", "c"), file("a", "c"))).toBeUndefined();
  expect(mergeCleanly(base, file("a", "b", "  of b", "c"), file("a", "other", "c"))).toBeUndefined();
  expect(mergeCleanly(base, file("a", "  of a", "b", "c"), file("a", "c"))).toBe(file("a", "  of a", "c"));
});

/** typedFile has tasks that end alike, under one of the indents that people use. */
function typedFile({ chance, pick }) {
  const dash = pick(["- ", "  - ", "-   ", "    - ", "  -   "]);
  const [inner, step] = [" ".repeat(dash.length), pick(["  ", "    "])];
  const task = (name) => [
    ...(chance(0.3) ? [""] : []),
    `${dash}name: ${name}`,
    ...pick([[`${inner}shell: echo`], [`${inner}shell: |`, `${inner}${step}one`, `${inner}${step}  two`]]),
    ...(chance(0.5) ? [`${inner}env:`, `${inner}${step}A: a`] : []),
    ...(chance(0.7) ? [`${inner}retries: 2${pick(["", "   # why"])}`] : []),
  ];
  return ["labels:", pick(["- x", "  - x"]), "tasks:", ...["a", "b", "c", "d"].flatMap(task), ""].join("\n");
}

/** editOf changes one task, or adds another after it. */
function editOf({ pick }, name) {
  const at = (d) => tasksOf(d, []).find((task) => task.name === name).path;
  const added = { name: `after_${name}`, shell: "echo", retries: "2" };
  return pick([
    (d) => setText(d, [...at(d), "retries"], "5"),
    (d) => setText(d, [...at(d), "retries"], ""),
    (d) => setText(d, [...at(d), "when"], "1 == 2"),
    (d) => setText(d, [...at(d), "env", "B"], "b"),
    (d) => setText(d, [...at(d), "shell"], "new\n  lines\n"),
    (d) => setText(d, [...at(d), "name"], `new_${name}`),
    (d) => removeAt(d, at(d)),
    (d) => d.get("tasks").items.splice(at(d)[1] + 1, 0, d.createNode(added)),
  ]);
}

test("two people's edits of different tasks merge by themselves, each into its own task", () => {
  for (let seed = 1; seed <= Number(process.env.SEEDS ?? 500); seed++) {
    const random = dice(seed);
    const base = typedFile(random);
    const one = random.pick([..."abcd"]);
    const edits = [one, random.pick([..."abcd".replace(one, "")])].map((name) => editOf(random, name));
    const [mine, theirs] = edits.map((edit) => change(base, edit));
    const merged = mergeCleanly(base, mine, theirs);
    const story = `seed ${seed}:\n${[base, mine, theirs, merged].join("---\n")}`;
    assert.deepStrictEqual(meaning(merged ?? "asks"), meaning(change(mine, edits[1])), story);
  }
});

test("a rename goes into an anchor, unless what shares it must differ", () => {
  const source = (name) => `x-after: &after {needs: [${name}], when: 'succeeded("${name}")'}
tasks:
  - {name: ${name}, noop: {}}
  - {<<: *after, name: b}
  - {<<: *after, name: c}
`;
  const rename = (d) => renameTask(d, tasksOf(d, []), tasksOf(d, [])[0], "z");
  expect(change(source("a"), rename)).toBe(source("z"));
  expect(meaning(change("tasks: [{name: &n a, description: *n}]", rename)).tasks).toEqual([
    { name: "z", description: "a" },
  ]);
});

test("the server reads each typed text as it was typed", async ({ server }) => {
  const project = await server.project();
  const files = ["params:\n  a: b\ntasks: [{name: a, noop: {}}]\n", "params: {a: b}\ntasks: [{name: a, noop: {}}]\n"];
  for (const file of [...files, JSON.stringify(meaning(files[0]), null, 2)]) {
    const typed = Object.fromEntries(texts.map((text, i) => [`p${i}`, text]));
    const source = change(file, (d) =>
      Object.entries(typed).forEach(([name, text]) => setText(d, ["params", name], text)),
    );
    const review = await server.call(`POST /projects/${project}/pipelines/typed/preview`, { source });
    expect(review.diagnostics ?? [], source).toEqual([]);
    expect(Object.fromEntries(review.outline.params.map((p) => [p.name, p.default]))).toEqual({ a: "b", ...typed });
  }
});
