// Where tiles go: each function returns [left, top, width, height] boxes inside an area.

const GAP = 10;
const WIDEST = 16 / 9;
const NARROWEST = 1;
const STRIP_HEIGHT = 120;
const STRIP_WIDTH = 176;

// Equal tiles, in the number of columns that shows the most of each picture.
export function grid(count, width, height, top = 0, side = 0) {
  let best = { score: -1 };
  for (let columns = 1; columns <= count; columns++) {
    const rows = Math.ceil(count / columns);
    const [cellWidth, cellHeight] = [(width + GAP) / columns - GAP, (height + GAP) / rows - GAP];
    const across = Math.min(cellWidth, cellHeight * WIDEST);
    const down = Math.min(cellHeight, across / NARROWEST);
    const score = across * down * Math.sqrt(across / down);
    if (score > best.score) best = { score, columns, rows, across, down };
  }
  const { columns, rows, across, down } = best;
  const start = (room, cells, size) => (room - cells * (size + GAP) + GAP) / 2;
  return Array.from({ length: count }, (_, index) => {
    const row = Math.floor(index / columns);
    const left = side + start(width, Math.min(columns, count - row * columns), across);
    const y = top + start(height, rows, down) + row * (down + GAP);
    return [left + (index % columns) * (across + GAP), y, across, down];
  });
}

// A large first tile, which may hold two pictures, and the others in a strip below or beside it.
export function spotlight(count, width, height, twoPictures) {
  const beside = width - STRIP_WIDTH - GAP;
  if (count > 1 && !twoPictures && beside / WIDEST > height - STRIP_HEIGHT - GAP) {
    const across = Math.min(beside, height * WIDEST);
    const [left, down] = [(beside - across) / 2, across / WIDEST];
    const others = grid(count - 1, STRIP_WIDTH, height, 0, left + across + GAP);
    return [[left, (height - down) / 2, across, down], ...others];
  }
  const strip = count > 1 ? Math.min(STRIP_HEIGHT, height / 4) + GAP : 0;
  const room = height - strip;
  const [columns, rows] = twoPictures ? (width > room ? [2, 1] : [1, 2]) : [1, 1];
  const across = Math.min(width, (room * WIDEST * columns) / rows);
  const down = Math.min(room, (across * rows) / (NARROWEST * columns));
  const top = (room - down) / 2;
  const others = strip ? grid(count - 1, width, strip - GAP, top + down + GAP) : [];
  return [[(width - across) / 2, top, across, down], ...others];
}
