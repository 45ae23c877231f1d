import { Blocks, Database, Hourglass, Split, SquareTerminal, type LucideIcon } from "lucide-react";
import type { Text } from "../i18n";

export interface Family {
  name: Text;
  icon: LucideIcon;
  has: RegExp;
}

const tools: Family = { name: "Tools", icon: Blocks, has: /./ };

/** A task type belongs to the first family that has it. */
export const families: Family[] = [
  { name: "Scripts", icon: SquareTerminal, has: /^(shell|command|python|http|cmd)$/ },
  { name: "Databases", icon: Database, has: /^(sql|procedure|check|copy)$/ },
  { name: "Flow", icon: Split, has: /^(noop|use|switch|pipeline|approval|advance_date|fail)$/ },
  { name: "Waits", icon: Hourglass, has: /^wait_/ },
  tools,
];

export const familyOf = (type: string) => families.find((family) => family.has.test(type)) ?? tools;
