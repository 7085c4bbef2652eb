// A stacked bar chart. Its bars are boxes that CSS lays out, so it fits any width with legible labels.

import { h } from "./dom.js";

/** `labels` has the label of each word that is counted. Each bar is `{label, counts}`, with a count for each word. */
export function barChart(title, labels, bars) {
  const series = Object.keys(labels);
  const total = (bar) => series.reduce((sum, word) => sum + (bar.counts[word] ?? 0), 0);
  const tallest = Math.max(1, ...bars.map(total));
  const column = (bar) => {
    const words = series.filter((word) => bar.counts[word]);
    const title = `${bar.label}: ${words.map((word) => `${bar.counts[word]} ${labels[word]}`).join(", ") || "none"}`;
    const parts = words.map((word) => {
      const part = h("span", { "data-word": word });
      part.style.height = `${(100 * bar.counts[word]) / tallest}%`;
      return part;
    });
    return h("div.bar", { title, role: "img", "aria-label": title, "aria-hidden": !words.length && "true" }, parts);
  };
  const sum = (word) => bars.reduce((all, bar) => all + (bar.counts[word] ?? 0), 0).toLocaleString();
  return h(
    "figure.chart.card",
    h("figcaption", h("h2", title), series.map((word) => h("span.key", { "data-word": word }, `${sum(word)} ${labels[word]}`))),
    h("div.plot", h("div.scale", { "aria-hidden": "true" }, h("span", tallest.toLocaleString()), h("span", "0")), h("div.bars", bars.map(column))),
    h("div.axis", { "aria-hidden": "true" }, [bars[0], bars.at(-1)].map((bar) => h("span", bar?.label))),
  );
}
