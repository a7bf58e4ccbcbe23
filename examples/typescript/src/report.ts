// Prints the last week's cost of each app, its regressions, and the latest traces that got a thumbs-down.
import { ask } from "./client.js";
import { graphql } from "./generated/gql.js";

const Week = graphql(`
  query Week($start: DateTime!, $end: DateTime!) {
    usage(start: $start, end: $end, groupBy: [APP]) {
      app
      usage { llmCalls costUsd }
    }
    regressions(start: $start, end: $end) { app metric category }
    traces(where: { start: $start, feedback: DOWN }, first: 5) {
      nodes { id app }
    }
  }
`);

const end = new Date();
const start = new Date(end.getTime() - 7 * 24 * 3600 * 1000);
const week = await ask(Week, { start: start.toISOString(), end: end.toISOString() });

for (const { app, usage } of week.usage) {
  const cost = usage.costUsd == null ? "no price" : `$${Number(usage.costUsd).toFixed(2)}`;
  console.log(`${app}: ${usage.llmCalls} calls, ${cost}`);
}
for (const { app, metric, category } of week.regressions) {
  console.log(`${app} got worse: ${metric} (${category})`);
}
for (const trace of week.traces.nodes) {
  console.log(`Thumbs-down in ${trace.app}: ${trace.id}`);
}
