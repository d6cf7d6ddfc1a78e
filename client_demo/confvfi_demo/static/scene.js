// A balloon over drifting hills: a stand-in for a camera.

const HILLS = [
  { colour: "#7fa6bd", level: 215, height: 30, speed: 14 },
  { colour: "#4c8a84", level: 262, height: 24, speed: 34 },
  { colour: "#25594f", level: 316, height: 17, speed: 66 },
];

export function drawScene(context, seconds) {
  const { width, height } = context.canvas;
  const sky = context.createLinearGradient(0, 0, 0, height);
  sky.addColorStop(0, "#5c9fd9");
  sky.addColorStop(0.7, "#fbe3c2");
  context.fillStyle = sky;
  context.fillRect(0, 0, width, height);
  ellipse(context, "#fff6d8", 540, 70, 30, 30);
  for (const hill of HILLS) drawHill(context, hill, seconds);
  drawBalloon(context, 300 + 130 * Math.sin(seconds * 0.8), 115 + 30 * Math.sin(seconds * 1.3));
}

function drawHill(context, { colour, level, height, speed }, seconds) {
  const { canvas } = context;
  const travelled = speed * seconds;
  const ridge = (x) => level + height * (Math.sin(x / 83 + level) + 0.4 * Math.sin(x / 37));
  context.fillStyle = colour;
  context.beginPath();
  context.moveTo(0, canvas.height);
  for (let x = 0; x <= canvas.width; x += 4) context.lineTo(x, ridge(x + travelled));
  context.lineTo(canvas.width, canvas.height);
  context.fill();
  const spacing = 110;
  const size = speed / 5;
  for (let x = -(travelled % spacing); x < canvas.width + size; x += spacing) {
    ellipse(context, colour, x, ridge(x + travelled) - size, size * 0.6, size * 1.4);
  }
}

function drawBalloon(context, x, y) {
  context.strokeStyle = context.fillStyle = "#5d3b24";
  context.lineWidth = 2;
  context.beginPath();
  for (const side of [-1, 1]) {
    context.moveTo(x + 26 * side, y + 42);
    context.lineTo(x + 10 * side, y + 76);
  }
  context.stroke();
  context.fillRect(x - 12, y + 75, 24, 17);
  ["#e0483c", "#fff1d6", "#e0483c", "#f6b73c"].forEach((colour, band) => {
    ellipse(context, colour, x, y, 50 - 13 * band, 56);
  });
}

function ellipse(context, colour, x, y, across, down) {
  context.fillStyle = colour;
  context.beginPath();
  context.ellipse(x, y, across, down, 0, 0, 2 * Math.PI);
  context.fill();
}
