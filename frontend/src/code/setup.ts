import { defaultKeymap, history, historyKeymap } from "@codemirror/commands";
import { StandardSQL } from "@codemirror/lang-sql";
import { yaml } from "@codemirror/lang-yaml";
import { bracketMatching, HighlightStyle, StreamLanguage, syntaxHighlighting } from "@codemirror/language";
import { python } from "@codemirror/legacy-modes/mode/python";
import { shell } from "@codemirror/legacy-modes/mode/shell";
import { searchKeymap } from "@codemirror/search";
import { EditorState, type Extension } from "@codemirror/state";
import { EditorView, keymap, lineNumbers } from "@codemirror/view";
import { tags } from "@lezer/highlight";
import { t, type Text } from "../i18n";
import type { Language } from "./CodeEditor";

export const languages: Record<Language, Extension> = {
  yaml: yaml(),
  sql: StandardSQL.language,
  shell: StreamLanguage.define(shell),
  python: StreamLanguage.define(python),
};

const colours = HighlightStyle.define([
  { tag: [tags.keyword, tags.standard(tags.variableName)], color: "var(--busy)" },
  { tag: [tags.propertyName, tags.definition(tags.variableName)], color: "var(--accent)" },
  { tag: tags.string, color: "var(--good)" },
  { tag: [tags.number, tags.atom, tags.labelName], color: "var(--warn)" },
  { tag: tags.comment, color: "var(--muted)", fontStyle: "italic" },
]);

const theme = EditorView.theme({
  "&": { height: "100%", maxHeight: "var(--code-height)" },
  "&.cm-focused": { outline: "none" },
  ".cm-scroller": { font: "12px/1.6 var(--mono)" },
  ".cm-content": { minHeight: "var(--code-least)", padding: "8px 0", caretColor: "var(--text)" },
  ".cm-gutters": { border: "0", paddingLeft: "4px", background: "var(--ground)", color: "var(--muted)" },
  ".cm-tooltip, .cm-panels": { borderColor: "var(--line)", background: "var(--surface)", color: "var(--text)" },
  ".cm-tooltip.cm-tooltip-autocomplete > ul > li[aria-selected]": {
    background: "var(--accent)",
    color: "var(--surface)",
  },
  // The usual squiggle is a data: image, which the page's policy refuses.
  ".cm-lintRange.cm-lintRange": { backgroundImage: "none", textDecoration: "underline wavy var(--warn)" },
  ".cm-lintRange.cm-lintRange-error": { textDecorationColor: "var(--bad)" },
  ".cm-button, .cm-textfield": { background: "var(--surface)", color: "var(--text)" },
});

const searchWords: Text[] = [
  "Find",
  "Replace",
  "next",
  "previous",
  "all",
  "match case",
  "regexp",
  "by word",
  "replace",
  "replace all",
];

/** Tab is left to the browser, so that the keyboard is never trapped. */
export const setup: Extension = [
  lineNumbers(),
  history(),
  bracketMatching(),
  EditorView.lineWrapping,
  keymap.of([...defaultKeymap, ...historyKeymap, ...searchKeymap]),
  EditorState.phrases.of(Object.fromEntries(searchWords.map((word) => [word, t(word)]))),
  syntaxHighlighting(colours),
  theme,
];
