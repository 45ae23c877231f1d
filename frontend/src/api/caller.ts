import { createContext, use } from "react";
import type { Schema } from "./client";

export const roles = ["viewer", "operator", "editor", "owner"] as const;
export type Role = (typeof roles)[number];

export const Caller = createContext<Schema["Caller"]>({ user: "", admin: false, roles: {} });

/** useCaller tells who is signed in. Without a project, may asks about any project. */
export function useCaller() {
  const caller = use(Caller);
  const may = (role: Role, project?: string) =>
    Object.entries(caller.roles).some(
      ([where, held]) =>
        (!project || where === "*" || where === project) && roles.indexOf(held as Role) >= roles.indexOf(role),
    );
  return { ...caller, may };
}
