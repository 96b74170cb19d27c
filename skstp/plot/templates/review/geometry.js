// Boxes are [x0, y0, x1, y1], and points are [x, y].

export const clamp = (value, least, most) => Math.min(Math.max(value, least), most);
export const area = ([x0, y0, x1, y1]) => (x1 - x0) * (y1 - y0);
export const grown = ([x0, y0, x1, y1], margin) => [x0 - margin, y0 - margin, x1 + margin, y1 + margin];
export const contains = ([x0, y0, x1, y1], [x, y]) => x0 <= x && x < x1 && y0 <= y && y < y1;
export const touch = (a, b) => a[0] < b[2] && b[0] < a[2] && a[1] < b[3] && b[1] < a[3];
export const distance = (a, b) => Math.hypot(a[0] - b[0], a[1] - b[1]);
export const middle = (a, b) => [(a[0] + b[0]) / 2, (a[1] + b[1]) / 2];
export const spanned = ([ax, ay], [bx, by]) => [Math.min(ax, bx), Math.min(ay, by), Math.max(ax, bx), Math.max(ay, by)];
export const rectangleOf = ([x0, y0, x1, y1]) => ({ x: x0, y: y0, width: x1 - x0, height: y1 - y0 });
