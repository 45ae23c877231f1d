/** Namespace shows where a table is, without all the folders above a database that is a file. */
export function Namespace({ of }: { of: string }) {
  return <span title={of}>{of.replace(/^(\w+:)\/[^/].*(\/[^/]+\/[^/]+)$/, "$1…$2")}</span>;
}
