import { autocompletion } from "@codemirror/autocomplete";
import { setDiagnostics, type Diagnostic } from "@codemirror/lint";
import { EditorState, Transaction, type Text } from "@codemirror/state";
import { EditorView } from "@codemirror/view";
import { useEffect, useEffectEvent, useLayoutEffect, useRef } from "react";
import type { Schema } from "../api/client";
import type { CodeProps } from "./CodeEditor";
import { completions } from "./completion";
import { languages, setup } from "./setup";

/** underline marks the word at a diagnostic's place. */
function underline(doc: Text, { line, column, message, severity }: Schema["Diagnostic"]): Diagnostic {
  const at = doc.line(Math.min(Math.max(line, 1), doc.lines));
  const from = Math.min(at.from + Math.max(column - 1, 0), at.to);
  const word = /^[^\s,\]}]*/.exec(doc.sliceString(from, at.to))?.[0] ?? "";
  return { from, to: from + word.length, message, severity: severity === "error" ? "error" : "warning" };
}

export default function Mirror({ label, value, onChange, onBlur, language, vocabulary, diagnostics }: CodeProps) {
  const host = useRef<HTMLDivElement>(null);
  const view = useRef<EditorView>(null);
  const changed = useEffectEvent((text: string) => onChange?.(text));
  const initial = useEffectEvent(() => value);
  const words = useEffectEvent(() => vocabulary);
  const readOnly = !onChange;
  useLayoutEffect(() => {
    // In a shadow root CodeMirror adopts its style sheet, where in the page it would add one that the policy refuses.
    const root = host.current?.shadowRoot ?? host.current?.attachShadow({ mode: "open" });
    const editor = new EditorView({
      root,
      parent: root,
      doc: initial(),
      extensions: [
        setup,
        language ? languages[language] : [],
        autocompletion({ override: completions(() => words(), language === "sql"), icons: false }),
        EditorState.readOnly.of(readOnly),
        EditorView.contentAttributes.of({ "aria-label": label }),
        EditorView.updateListener.of(({ transactions, state }) => {
          if (transactions.some((tr) => tr.docChanged && !tr.annotation(Transaction.remote)))
            changed(state.doc.toString());
        }),
      ],
    });
    view.current = editor;
    return () => editor.destroy();
  }, [label, language, readOnly]);
  useLayoutEffect(() => {
    const doc = view.current?.state.doc;
    if (doc && doc.toString() !== value)
      view.current?.dispatch({
        changes: { from: 0, to: doc.length, insert: value },
        annotations: [Transaction.remote.of(true), Transaction.addToHistory.of(false)],
      });
  }, [value]);
  useEffect(() => {
    const editor = view.current;
    if (editor && diagnostics)
      editor.dispatch(
        setDiagnostics(
          editor.state,
          diagnostics.map((d) => underline(editor.state.doc, d)),
        ),
      );
  }, [diagnostics]);
  return <div ref={host} onBlur={onBlur} />;
}
