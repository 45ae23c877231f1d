/** Shape is the part of JSON Schema that pipeline and project files use. */
export interface Shape {
  $ref?: string;
  description?: string;
  type?: string[];
  enum?: string[];
  pattern?: string;
  required?: string[];
  properties?: Record<string, Shape>;
  additionalProperties?: Shape | false;
  items?: Shape;
  anyOf?: Shape[];
  oneOf?: Shape[];
  /** The property that is meant by a value written in place of the whole map. */
  "x-shorthand"?: string;
  definitions?: Record<string, Shape>;
}

/** A reference may stand for many kinds of value, and needs no control of its own. */
const isReference = (shape: Shape) => shape.pattern === String.raw`\$\{`;

/** formsOf lists the ways in which a value may be written. */
export function formsOf(root: Shape, shape?: Shape): Shape[] {
  if (shape?.$ref) return formsOf(root, root.definitions?.[shape.$ref.split("/").at(-1) ?? ""]);
  return shape?.anyOf?.flatMap((form) => formsOf(root, form)) ?? (shape && !isReference(shape) ? [shape] : []);
}

/** A use of a template stands among the tasks, as if it were one more type. */
export const taskShape = (root: Shape, type?: string) => root.definitions?.[type === "use" ? "Use" : "Task"] ?? {};
export const taskTypes = (root: Shape) => [
  "use",
  ...(taskShape(root).oneOf?.flatMap((choice) => choice.required ?? []) ?? []),
];

export const typesOf = (root: Shape, shape?: Shape) => formsOf(root, shape).flatMap((form) => form.type ?? []);

/** optionsOf gives the form of a value that is a map of named options, if it has one. */
export const optionsOf = (root: Shape, shape?: Shape) => formsOf(root, shape).find((form) => form.properties);
