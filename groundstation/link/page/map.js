// A metric map with north up. Places are [north, east]. A tap switches between the whole fence and the flight.

const TRACK_SPACING_M = 0.5;
const MAX_TRACK_POINTS = 5000;
const MARGIN_M = 10;
const EDGE_PX = 10;
const COLOURS = { fence: "#c4140a", allowed: "#fff", outside: "#f3dcda", track: "#0057c2", plan: "#d97400", takeoff: "#0b6b32", ink: "#000" };

const place = (pose) => [pose.north_m, pose.east_m];

export class FlightMap {
  rings = [];
  #canvas;
  #track = [];
  #takeoff = "";
  #showsWholeFence = true;

  constructor(canvas) {
    this.#canvas = canvas;
    canvas.addEventListener("click", () => (this.#showsWholeFence = !this.#showsWholeFence));
  }

  draw(status, aircraft) {
    const here = aircraft ? [place(aircraft)] : [];
    this.#extendTrack(status, here);
    const { clientWidth: width, clientHeight: height } = this.#canvas;
    this.#canvas.width = width * devicePixelRatio;
    this.#canvas.height = height * devicePixelRatio;
    const framed = [...here, ...this.#track, ...(this.#showsWholeFence ? this.rings.flat() : [])];
    if (!framed.length) return;
    const [[south, north], [west, east]] = [0, 1].map((axis) => {
      const values = framed.map((each) => each[axis]);
      return [Math.min(...values) - MARGIN_M, Math.max(...values) + MARGIN_M];
    });
    const pxPerM = Math.min((width - EDGE_PX) / (east - west), (height - EDGE_PX) / (north - south));
    const toPx = ([n, e]) => [width / 2 + (e - (west + east) / 2) * pxPerM, height / 2 - (n - (south + north) / 2) * pxPerM];
    const line = (places) => {
      const path = new Path2D();
      for (const each of places) path.lineTo(...toPx(each));
      return path;
    };

    const pen = this.#canvas.getContext("2d");
    pen.scale(devicePixelRatio, devicePixelRatio);
    pen.lineJoin = pen.lineCap = "round";
    if (this.rings.length) drawFence(pen, this.rings.map((ring) => line([...ring, ring[0]])), width, height);
    stroke(pen, line([...this.#track, ...here]), COLOURS.track, 3);
    stroke(pen, line([...here, ...(status?.path ?? []).map(place)]), COLOURS.plan, 3);
    if (status?.takeoff) {
      const [x, y] = toPx(place(status.takeoff));
      pen.fillStyle = COLOURS.takeoff;
      pen.fillRect(x - 4, y - 4, 8, 8);
    }
    drawScale(pen, pxPerM, width, height);
    if (aircraft) drawAircraft(pen, toPx(here[0]), aircraft.yaw_rad);
  }

  #extendTrack(status, [here]) {
    const takeoff = JSON.stringify(status?.takeoff);
    if (status && takeoff !== this.#takeoff) [this.#takeoff, this.#track] = [takeoff, []];
    const last = this.#track[this.#track.length - 1];
    if (here && (!last || Math.hypot(here[0] - last[0], here[1] - last[1]) > TRACK_SPACING_M)) this.#track.push(here);
    if (this.#track.length > MAX_TRACK_POINTS) this.#track = this.#track.filter((_, index) => index % 2 === 0);
  }
}

function stroke(pen, path, colour, widthPx) {
  pen.strokeStyle = colour;
  pen.lineWidth = widthPx;
  pen.stroke(path);
}

function drawFence(pen, rings, width, height) {
  const area = new Path2D();
  for (const ring of rings) area.addPath(ring);
  pen.fillStyle = COLOURS.outside;
  pen.fillRect(0, 0, width, height);
  pen.fillStyle = COLOURS.allowed;
  pen.fill(area, "evenodd");
  stroke(pen, area, COLOURS.fence, 2);
}

function drawScale(pen, pxPerM, width, height) {
  const mostM = width / 4 / pxPerM;
  const decadeM = 10 ** Math.floor(Math.log10(mostM));
  const lengthM = decadeM * [5, 2, 1].find((step) => step * decadeM <= mostM);
  pen.fillStyle = COLOURS.ink;
  pen.font = "bold 11px system-ui, sans-serif";
  pen.fillRect(6, height - 8, lengthM * pxPerM, 2);
  pen.fillText(`${lengthM} m`, 6, height - 12);
  pen.fillText("N ↑", 6, 15);
}

function drawAircraft(pen, [x, y], yawRad) {
  const arrow = new Path2D("M0 -9 L7 7 L0 3 L-7 7 Z");
  pen.translate(x, y);
  pen.rotate(yawRad);
  stroke(pen, arrow, COLOURS.allowed, 3);
  pen.fillStyle = COLOURS.ink;
  pen.fill(arrow);
}
