import { zh } from "./zh";

/** Text is an English phrase that has a translation, so the compiler finds any that lacks one. */
export type Text = keyof typeof zh;

export const language = (localStorage.getItem("language") ?? navigator.language).startsWith("zh") ? "zh-CN" : "en";

/** t translates a phrase, and puts the values in place of {0}, {1} and so on. */
export function t(text: Text, ...values: (string | number)[]): string {
  return (language === "en" ? text : zh[text]).replace(/\{(\d)\}/g, (_, i: string) => String(values[Number(i)]));
}

export function switchLanguage() {
  localStorage.setItem("language", language === "en" ? "zh-CN" : "en");
  location.reload();
}
