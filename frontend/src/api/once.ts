import { Refusal } from "./client";

const shelf = "unanswered";

/**
 * once sends a request with an idempotency key. Until the server has answered it, the same subject
 * gets the same key, also after a reload, so that trying again after a lost answer acts only once.
 */
export async function once<Answer>(subject: unknown, send: (header: { "Idempotency-Key": string }) => Promise<Answer>) {
  const wanted = JSON.stringify(subject);
  const last = JSON.parse(sessionStorage.getItem(shelf) ?? "null") as { subject: string; key: string } | null;
  const key = last?.subject === wanted ? last.key : crypto.getRandomValues(new Uint32Array(4)).join("-");
  sessionStorage.setItem(shelf, JSON.stringify({ subject: wanted, key }));
  try {
    const answer = await send({ "Idempotency-Key": key });
    sessionStorage.removeItem(shelf);
    return answer;
  } catch (error) {
    // After any other failure, the request may have been carried out.
    if (error instanceof Refusal && error.status < 500) sessionStorage.removeItem(shelf);
    throw error;
  }
}
