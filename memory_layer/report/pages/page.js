"use strict";
const COLOURS = ["#1f5fbf", "#d9730d", "#2e8540", "#8e44ad"];
const KINDS = {
  success: "#cfe8d5", fail: "#f6c9c5", operator: "#e0d2f2",
  error: "#b3261e", warning: "#d98b00", info: "#8892a3",
};
const MARGIN = { l: 70, r: 10, t: 4, b: 22 };
const CONFIG = { displayModeBar: false, responsive: true, doubleClick: false, showTips: false };
const FRAME = 124;  // pixels

const bytes = (text) => Uint8Array.from(atob(text), (c) => c.charCodeAt(0));
const floats = (text) => new Float32Array(bytes(text).buffer);
// Plotly reads some tags in its labels, so text is escaped for it.
const plain = (text) => String(text).replace(/&/g, "&amp;").replace(/</g, "&lt;").replace(/>/g, "&gt;");
const add = (parent, tag, properties) => parent.appendChild(Object.assign(document.createElement(tag), properties));

function unpack(id) {
  const packed = new Blob([bytes(document.getElementById(id).textContent)]);
  return new Response(packed.stream().pipeThrough(new DecompressionStream("gzip"))).text();
}

const upright = (x, color, dash) =>
  ({ type: "line", x0: x, x1: x, yref: "paper", y0: 0, y1: 1, line: { color, dash, width: 1 } });
const label = (x, text, color) =>
  ({ x, text, yref: "paper", y: 1, xanchor: "right", showarrow: false, bgcolor: "#fff", font: { color } });
const shade = (x0, x1, fillcolor) =>
  ({ type: "rect", x0, x1, yref: "paper", y0: 0, y1: 1, fillcolor, line: { width: 0 }, layer: "below" });

class Page {
  constructor(data) {
    this.data = data;
    this.range = data.range;
    this.visible = new Set();
    const observer = new IntersectionObserver((entries) => {
      for (const { target, isIntersecting } of entries) {
        this.visible[isIntersecting ? "add" : "delete"](target);
        if (isIntersecting) this.show(target);
      }
    }, { rootMargin: "600px" });
    document.querySelectorAll(".plot, .strip, .trend").forEach((element) => observer.observe(element));
    for (const button of document.querySelectorAll("[data-zoom]")) {
      button.onclick = () => this.zoom(button.dataset.zoom ? button.dataset.zoom.split(",").map(Number) : data.range);
    }
    window.onresize = () => this.drawCameras();
    this.drawCameras();
  }

  zoom(range) {
    this.range = range;
    this.visible.forEach((element) => this.show(element));
    this.drawCameras();
  }

  // Only what is near the screen is drawn, so that hundreds of plots cost nothing.
  show(element) {
    const { panel, strip, trend } = element.dataset;
    const range = (this.range === this.data.range && this.data.panels?.[panel]?.span) || this.range;
    if (element.shown === String(range)) return;
    const first = element.shown === undefined;
    element.shown = String(range);
    if (trend) return Plotly.newPlot(element, ...this.trend(this.data.trends[trend]), CONFIG);
    const [traces, layout] = panel ? this.panel(this.data.panels[panel], element) : this.strip(this.data.strips[strip]);
    Plotly.react(element, traces, {
      margin: MARGIN, showlegend: false, font: { size: 11 }, dragmode: "zoom",
      xaxis: { range: [...range], zeroline: false, hoverformat: "+.3f" }, ...layout,
    }, CONFIG);
    if (first) {
      element.on("plotly_relayout", (change) => {
        if ("xaxis.range[0]" in change || "xaxis.range[1]" in change) this.zoom([...element.layout.xaxis.range]);
      });
      element.on("plotly_doubleclick", () => this.zoom(this.data.range));
    }
  }

  panel({ lines, onset, scale }, element) {
    const legend = element.parentNode.querySelector(".legend");
    legend.replaceChildren();
    let [low, high] = [Infinity, -Infinity];
    const traces = lines.map((line, number) => {
      const [x, y, color] = [floats(line.x), floats(line.y), COLOURS[number % COLOURS.length]];
      if (line.name) add(legend, "span", { textContent: (line.dashed ? "┅ " : "━ ") + line.name }).style.color = color;
      let seen = 0;
      y.forEach((value, i) => {
        const inside = (x[i + 1] ?? x[i]) >= this.range[0] && (x[i - 1] ?? x[i]) <= this.range[1];
        if (inside && value === value) [low, high, seen] = [Math.min(low, value), Math.max(high, value), seen + 1];
      });
      return {
        x, y, name: plain(line.name), mode: seen < 60 ? "lines+markers" : "lines", marker: { size: 4 },
        line: { color, width: 1.4, dash: line.dashed ? "dot" : "solid", simplify: false },
        hovertemplate: "%{y:.5g}" + (line.name ? "" : "<extra></extra>"),
      };
    });
    const { bands, gaps } = this.data.strips[0];
    const shapes = [
      ...bands.filter((band) => band.lane === "operator").map((band) => shade(band.start, band.end, "#f5f0fb")),
      ...gaps.map((gap) => shade(...gap, "#eceef2")),
      upright(0, KINDS.error, "solid"),
      ...(onset === null ? [] : [upright(onset, KINDS.warning, "dash")]),
    ];
    if (scale) [low, high] = scale;
    const pad = Math.max((high - low) * 0.08, 1e-3);
    const range = low <= high ? [low - pad, high + pad] : [0, 1];
    const annotations = scale && onset !== null ? [label(onset, "onset", KINDS.warning)] : [];
    return [traces, { shapes, annotations, hovermode: "x", yaxis: { range, fixedrange: true, zeroline: false, nticks: 5 } }];
  }

  strip({ bands, gaps, events }) {
    const [from, to] = this.range;
    const inside = bands.filter((band) => band.end > from && band.start < to);
    const bars = {
      type: "bar", orientation: "h", width: 0.86,
      y: inside.map((band) => (band.lane === "phase" ? 2 : 1)),
      base: inside.map((band) => Math.max(band.start, from)),
      x: inside.map((band) => Math.min(band.end, to) - Math.max(band.start, from)),
      text: inside.map((band) => plain(band.text)), textposition: "inside", insidetextanchor: "middle", textangle: 0,
      hovertext: inside.map((band) => plain(`${band.text}: ${band.kind}`)), hoverinfo: "text",
      marker: { color: inside.map((band) => KINDS[band.kind] ?? "#e3e7ee"), line: { color: "#fff", width: 1 } },
    };
    const marks = ["info", "warning", "error"].map((kind) => {
      const own = events.filter((event) => event.kind === kind);
      return {
        x: own.map((event) => event.time), y: own.map(() => 0), mode: "markers",
        hovertext: own.map((event) => plain(event.text)), hoverinfo: "x+text",
        marker: { color: KINDS[kind], size: kind === "info" ? 7 : 11, symbol: "diamond" },
      };
    });
    return [[bars, ...marks], {
      barmode: "overlay", hovermode: "closest",
      shapes: [...gaps.map((gap) => shade(...gap, "#eceef2")), upright(0, KINDS.error, "solid")],
      yaxis: {
        range: [-0.5, 2.5], fixedrange: true, showgrid: false, zeroline: false,
        tickvals: [0, 1, 2], ticktext: ["events ", "takeover ", "phase "],
      },
    }];
  }

  trend(versions) {
    const byRate = versions.every((each) => each.rate !== null);
    const y = versions.map((each) => (byRate ? each.rate : each.count));
    const text = versions.map((each) => (byRate ? `${each.count} in ${each.attempts}` : String(each.count)));
    const places = versions.map((_, number) => number);
    return [[{ type: "bar", x: places, y, text, textposition: "outside", hoverinfo: "text", width: 0.6, marker: { color: COLOURS[0] } }], {
      margin: { ...MARGIN, l: 44 }, font: { size: 11 },
      xaxis: {
        fixedrange: true, automargin: true, range: [-0.5, Math.max(versions.length, 4) - 0.5],
        tickvals: places, ticktext: versions.map((each) => plain(each.version ?? "no version")),
      },
      yaxis: { fixedrange: true, range: [0, Math.max(...y) * 1.35], tickformat: byRate ? ".2~%" : "~r", nticks: 3 },
    }];
  }

  // Each frame is centred on its time. Where they would overlap, those nearest the trigger win.
  drawCameras() {
    const parent = document.getElementById("cameras");
    parent?.replaceChildren();
    for (const { topic, frames } of this.data.cameras ?? []) {
      const figure = add(parent, "figure");
      add(add(figure, "figcaption"), "b", { textContent: topic });
      const film = add(figure, "div", { className: "film" });
      const taken = [];
      for (const { time, jpeg } of [...frames].sort((a, b) => Math.abs(a.time) - Math.abs(b.time))) {
        const middle = (time - this.range[0]) / (this.range[1] - this.range[0]) * film.clientWidth;
        const left = Math.max(0, Math.min(middle - FRAME / 2, film.clientWidth - FRAME));
        if (middle < -1 || middle > film.clientWidth + 1 || taken.some((other) => Math.abs(other - left) < FRAME)) continue;
        taken.push(left);
        const frame = add(film, "div", { className: "frame" });
        frame.style.left = `${left}px`;
        add(frame, "img", jpeg ? { src: `data:image/jpeg;base64,${jpeg}`, alt: topic } : { alt: "unreadable" });
        frame.append(`${time.toFixed(2)} s`);
      }
    }
  }
}

Promise.all([unpack("library"), unpack("data")]).then(([library, data]) => {
  add(document.head, "script", { textContent: library });
  window.page = new Page(JSON.parse(data));
});
