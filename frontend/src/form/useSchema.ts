import { useQuery } from "@tanstack/react-query";
import { api } from "../api/client";
import { language } from "../i18n";
import type { Shape } from "./schema";

/** useSchema gives the schema of a kind of file, described in the reader's language. */
export function useSchema(kind: "pipeline" | "project") {
  return useQuery({
    queryKey: ["schema", kind],
    staleTime: Infinity,
    queryFn: async () => {
      const { data = "" } = await api.GET(`/schemas/${kind}`, { parseAs: "text" });
      const words = language === "en" ? {} : (await import("../i18n/zh-schema")).descriptions;
      const translate = (key: string, value: unknown) =>
        key === "description" && typeof value === "string" ? (words[value] ?? value) : value;
      return JSON.parse(data, translate) as Shape;
    },
  });
}
