// Makes 25 MiB of arrays a second, and keeps them (`leak`) or only the latest (`churn`).
const start = Date.now();
const template = Array.from({ length: 32 << 10 }, () => 0);
const held = [];
let made = 0;
const timer = setInterval(function allocate() {
  const now = (Date.now() - start) / 1000;
  for (; made < now * 25 * 4; made++) held.push(template.slice());
  if (process.argv[2] === "churn") held.splice(0, Math.max(held.length - 20, 0));
  if (now > 8) clearInterval(timer);
}, 20);
