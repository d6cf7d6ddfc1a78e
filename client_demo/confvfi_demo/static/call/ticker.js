// A worker that ticks at the rate it is sent. A page's own timers slow down in a hidden tab.

let timer;

onmessage = ({ data: fps }) => {
  clearTimeout(timer);
  let due = performance.now();
  const tick = () => {
    postMessage(null);
    due = Math.max(due + 1000 / fps, performance.now());
    timer = setTimeout(tick, due - performance.now());
  };
  tick();
};
