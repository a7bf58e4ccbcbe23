import type { TypedDocumentString } from "./generated/graphql.js";

const url = process.env.SPANLOOM_URL ?? "http://127.0.0.1:4318";

export async function ask<Data, Variables>(query: TypedDocumentString<Data, Variables>, variables: Variables) {
  const reply = await fetch(`${url}/graphql`, {
    method: "POST",
    headers: { "Content-Type": "application/json", Authorization: `Bearer ${process.env.SPANLOOM_KEY}` },
    body: JSON.stringify({ query, variables }),
  });
  const { data, errors } = (await reply.json()) as { data: Data; errors?: { message: string }[] };
  if (errors) throw new Error(errors.map((error) => error.message).join("\n"));
  return data;
}
