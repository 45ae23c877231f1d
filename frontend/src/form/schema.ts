/** Shape is the part of JSON Schema that pipeline and project files use. */
export interface Shape {
  $ref?: string;
  description?: string;
  type?: string[];
  enum?: string[];
  required?: string[];
  properties?: Record<string, Shape>;
  additionalProperties?: Shape | false;
  items?: Shape;
  anyOf?: Shape[];
  oneOf?: Shape[];
  definitions?: Record<string, Shape>;
}

/** formsOf lists the ways in which a value may be written. */
export function formsOf(root: Shape, shape?: Shape): Shape[] {
  if (shape?.$ref) return formsOf(root, root.definitions?.[shape.$ref.split("/").at(-1) ?? ""]);
  return shape?.anyOf?.flatMap((form) => formsOf(root, form)) ?? (shape ? [shape] : []);
}

export const taskShape = (root: Shape) => root.definitions?.Task ?? {};
export const taskTypes = (root: Shape) => taskShape(root).oneOf?.flatMap((choice) => choice.required ?? []) ?? [];

export const typesOf = (root: Shape, shape?: Shape) => formsOf(root, shape).flatMap((form) => form.type ?? []);

/** optionsOf gives the form of a value that is a map of named options, if it has one. */
export const optionsOf = (root: Shape, shape?: Shape) => formsOf(root, shape).find((form) => form.properties);
