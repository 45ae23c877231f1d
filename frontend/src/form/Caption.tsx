import { labelOf } from "./labels";

/** Caption names a field in plain words, with its key in the file beside them. */
export function Caption({ name }: { name: string }) {
  const label = labelOf(name);
  return label ? (
    <>
      {label} <code className="key">{name}</code>
    </>
  ) : (
    name
  );
}
