// A worker that answers after the time it is sent. A page's own timers slow down in a hidden tab.

onmessage = ({ data: ms }) => setTimeout(() => postMessage(null), ms);
