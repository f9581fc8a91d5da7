// A camera's picture or the plan, with shapes on it. Every point is in shares of its width and height.
import {html, request, svg} from "../page.js";

const LENS_PX = 132, LENS_ZOOM = 4;
export const placed = (node, [x, y]) => (Object.assign(node.style, {left: `${100 * x}%`, top: `${100 * y}%`}), node);
export const polygon = (name, corners, more) => svg("polygon", {class: name, points: corners.join(" "), ...more});
export const path = (name, lines, closed = "") => svg("path", {class: name, d: lines.map(line => `M${line.join("L")}${closed}`).join("")});

export class Picture {
  constructor() {
    this.image = html("canvas");
    this.shapes = svg("svg", {class: "shapes", viewBox: "0 0 1 1", preserveAspectRatio: "none"});
    this.band = svg("polyline", {class: "band"});
    this.pins = html("div", {class: "labels"});
    this.lens = html("canvas", {class: "lens", width: LENS_PX, height: LENS_PX, hidden: ""});
    this.stage = html("div", {class: "stage"}, this.image, this.shapes, this.pins);
    this.message = html("p", {class: "message"});
    this.fit = html("div", {class: "fit", style: "--ratio: 1.5"}, this.stage, this.message, this.lens);
    this.header = html("header");
    this.footer = html("footer");
    this.node = html("section", {class: "panel tile"}, this.header, this.fit, this.footer);
    this.stage.onclick = event => this.onpoint?.(this.at(event), event);
    this.stage.onpointermove = event => this.follow(event);
    this.stage.onpointerleave = () => this.lens.hidden = true;
  }

  at({clientX, clientY}) {
    const {left, top, width, height} = this.stage.getBoundingClientRect();
    return [(clientX - left) / width, (clientY - top) / height].map(share => Math.min(Math.max(share, 0), 1));
  }

  /** While points are being clicked, a corner shows what is under the pointer, enlarged. */
  follow(event) {
    const at = this.at(event), {width, height} = this.image;
    this.band.setAttribute("points", this.loose?.length ? [this.loose.at(-1), at, this.loose[0]].join(" ") : "");
    this.lens.hidden = !(this.onpoint && this.address && this.loaded);
    if (this.lens.hidden) return;
    const side = LENS_PX / LENS_ZOOM * width / this.stage.clientWidth, pen = this.lens.getContext("2d");
    this.lens.classList.toggle("left", at[0] > 0.6 && at[1] < 0.4);
    pen.clearRect(0, 0, LENS_PX, LENS_PX);
    pen.drawImage(this.image, at[0] * width - side / 2, at[1] * height - side / 2, side, side, 0, 0, LENS_PX, LENS_PX);
    pen.fillStyle = "#ff4d57";
    pen.fillRect(LENS_PX / 2 - 0.5, 0, 1, LENS_PX);
    pen.fillRect(0, LENS_PX / 2 - 0.5, LENS_PX, 1);
  }

  /** Without an `address` it is blank, in the shape of `ratio`. Frames of a reading are skipped while one loads. */
  async load(address, ratio, frame = false) {
    if (ratio) this.fit.style.setProperty("--ratio", ratio);
    if (address == this.address || (frame && this.loading)) return;
    Object.assign(this, {address, loading: !!address});
    if (!(frame && address)) {
      this.loaded = false;
      this.image.width += 0;  // clears it
      this.message.textContent = address ? "Fetching the picture…" : "";
    }
    if (!address) return;
    const picture = await request(address, null, 120).then(answer => answer.blob()).then(createImageBitmap).catch(error => error);
    if (address != this.address) return;
    Object.assign(this, {loading: false, loaded: picture instanceof ImageBitmap});
    this.message.textContent = this.loaded ? "" : picture.message;
    if (!this.loaded) return;
    Object.assign(this.image, {width: picture.width, height: picture.height}).getContext("2d").drawImage(picture, 0, 0);
    this.fit.style.setProperty("--ratio", picture.width / picture.height);
    picture.close();
  }

  /** `loose` are the corners so far of an outline that is being drawn. */
  show({shapes, pins, onpoint, loose}) {
    Object.assign(this, {onpoint, loose});
    this.band.setAttribute("points", "");
    this.shapes.replaceChildren(...shapes.flat().filter(Boolean), this.band);
    this.pins.replaceChildren(...pins.flat().filter(Boolean));
    this.stage.classList.toggle("aiming", !!onpoint);
    if (!onpoint) this.lens.hidden = true;
  }

  /** A corner that can be dragged, with the `others` around it. */
  handle(at, others, drop) {
    const node = placed(html("i", {class: "handle"}), at);
    node.onpointerdown = ({pointerId}) => {
      node.setPointerCapture(pointerId);
      node.onpointermove = event => {
        event.stopPropagation();
        placed(node, this.at(event));
        this.band.setAttribute("points", [others[0], this.at(event), others[1]].filter(Boolean).join(" "));
        node.onpointerup = event => drop(this.at(event));
      };
    };
    node.onlostpointercapture = () => node.onpointermove = node.onpointerup = null;
    return node;
  }
}
