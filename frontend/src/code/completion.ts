import type { Completion, CompletionContext, CompletionResult, CompletionSource } from "@codemirror/autocomplete";
import { schemaCompletionSource } from "@codemirror/lang-sql";
import type { Vocabulary } from "./CodeEditor";

const reference = /\$\{[\p{L}\p{N}_.:-]*/u;

function references(context: CompletionContext, { references = [] }: Vocabulary): CompletionResult | null {
  const begun = context.matchBefore(reference);
  if (!begun) return null;
  const close = context.state.sliceDoc(context.pos, context.pos + 1) === "}" ? "" : "}";
  return { from: begun.from + 2, options: references.map((label) => ({ label, apply: label + close })) };
}

/** columns offers, without a table's name before them, those of each table that the script names. */
function columns(context: CompletionContext, { tables }: Vocabulary): CompletionResult | null {
  const word = context.matchBefore(/[\p{L}\p{N}_.]*/u);
  if (!word || word.text.includes(".") || (!word.text && !context.explicit)) return null;
  const named = new Set(
    context.state.doc
      .toString()
      .toLowerCase()
      .replace(/["`]/g, "")
      .split(/[^\p{L}\p{N}_.]+/u),
  );
  const options = (tables ?? [])
    .filter(({ name }) => named.has(name.toLowerCase()))
    .flatMap(({ name, columns }) => (columns ?? []).map((label): Completion => ({ ...quoted(label), detail: name })));
  return { from: word.from, options };
}

const quoted = (label: string) => ({
  label,
  apply: /^[\p{L}_][\p{L}\p{N}_]*$/u.test(label) ? label : `"${label}"`,
  boost: 1,
});

function tables(context: CompletionContext, { tables }: Vocabulary) {
  const schema = Object.fromEntries((tables ?? []).map(({ name, columns }) => [name, (columns ?? []).map(quoted)]));
  return schemaCompletionSource({ schema })(context);
}

/** completions offers references and, in SQL, tables and columns. It asks for the words each time, since they come later than the editor. */
export function completions(words: () => Vocabulary | undefined, sql: boolean): CompletionSource[] {
  const outside =
    (source: typeof tables): CompletionSource =>
    (context) =>
      context.matchBefore(reference) ? null : source(context, words() ?? {});
  return [(context) => references(context, words() ?? {}), ...(sql ? [outside(tables), outside(columns)] : [])];
}
