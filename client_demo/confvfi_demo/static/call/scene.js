// A balloon over drifting hills: a stand-in for a camera.

const WIDTH = 640;
const HEIGHT = 360;

const HILLS = [
  { colour: "#8fa9c9", level: 212, height: 28, speed: 14 },
  { colour: "#4f8c8c", level: 262, height: 22, speed: 34 },
  { colour: "#24584f", level: 318, height: 15, speed: 66 },
];
const BALLOONS = [
  ["#e0483c", "#fff1d6", "#e0483c", "#f6b73c"],
  ["#5a49b8", "#fff1d6", "#5a49b8", "#f08bb0"],
  ["#f29a1f", "#1f3f6e", "#f29a1f", "#fff1d6"],
  ["#12907c", "#fff1d6", "#12907c", "#e0483c"],
];

// Each visitor gets other colours and another stretch of the flight.
const bands = BALLOONS[Math.floor(Math.random() * BALLOONS.length)];
const start = Math.random() * 60;

export function drawScene(context, time) {
  const seconds = start + time;
  context.setTransform(context.canvas.width / WIDTH, 0, 0, context.canvas.height / HEIGHT, 0, 0);
  const sky = context.createLinearGradient(0, 0, 0, HEIGHT);
  sky.addColorStop(0, "#4f94d6");
  sky.addColorStop(0.65, "#fbe3c2");
  context.fillStyle = sky;
  context.fillRect(0, 0, WIDTH, HEIGHT);
  ellipse(context, "#fff6d8", 530, 112, 28, 28);
  for (const [offset, y] of [
    [0, 62],
    [290, 128],
    [540, 84],
  ]) {
    drawCloud(context, WIDTH + 80 - ((offset + 10 * seconds) % (WIDTH + 160)), y);
  }
  for (const hill of HILLS) drawHill(context, hill, seconds);
  drawBalloon(context, 320 + 130 * Math.sin(seconds * 0.7), 125 + 26 * Math.sin(seconds * 1.1));
  context.resetTransform();
}

function drawCloud(context, x, y) {
  for (const [across, up, size] of [
    [0, 0, 52],
    [-14, 10, 24],
    [14, 13, 20],
  ]) {
    ellipse(context, "#f3f6fb", x + across, y - up, size, 9 + up / 2);
  }
}

function drawHill(context, { colour, level, height, speed }, seconds) {
  const travelled = speed * seconds;
  const ridge = (x) => level + height * (Math.sin(x / 83 + level) + 0.4 * Math.sin(x / 37));
  context.fillStyle = colour;
  context.beginPath();
  context.moveTo(0, HEIGHT);
  for (let x = 0; x <= WIDTH; x += 4) context.lineTo(x, ridge(x + travelled));
  context.lineTo(WIDTH, HEIGHT);
  context.fill();
  const spacing = 110;
  const size = speed / 5;
  for (let x = -(travelled % spacing); x < WIDTH + size; x += spacing) {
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
  bands.forEach((colour, band) => {
    ellipse(context, colour, x, y, 50 - 13 * band, 56);
  });
}

function ellipse(context, colour, x, y, across, down) {
  context.fillStyle = colour;
  context.beginPath();
  context.ellipse(x, y, across, down, 0, 0, 2 * Math.PI);
  context.fill();
}
