// Boxes: four corners in a page's pixels.

export const centreOf = (box) => [0, 1].map((axis) => box.reduce((sum, corner) => sum + corner[axis], 0) / box.length);

export function contains(box, [x, y]) {
  const sides = box.map(([endX, endY], index) => {
    const [startX, startY] = box.at(index - 1);
    return Math.sign((endX - startX) * (y - startY) - (endY - startY) * (x - startX));
  });
  return sides.includes(1) !== sides.includes(-1);
}

/** Returns where a point lies once its page is turned upright. */
export function upright([x, y], { width, height, rotation }) {
  return { 0: [x, y], 90: [height - y, x], 180: [width - x, height - y], 270: [y, width - x] }[rotation];
}

export function boundsOf(points) {
  const [xs, ys] = [0, 1].map((axis) => points.map((point) => point[axis]));
  const [left, top] = [Math.min(...xs), Math.min(...ys)];
  return { left, top, width: Math.max(...xs) - left, height: Math.max(...ys) - top };
}

/** Joins the two sides that are nearest, so that the line crosses little text. */
export function shortestLink(one, other) {
  const length = ([[x1, y1], [x2, y2]]) => Math.hypot(x2 - x1, y2 - y1);
  const lines = middles(one).flatMap((start) => middles(other).map((end) => [start, end]));
  return lines.reduce((best, line) => (length(line) < length(best) ? line : best));
}

const middles = (box) => box.map((corner, index) => centreOf([corner, box.at(index - 1)]));
