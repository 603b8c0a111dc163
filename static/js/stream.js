// The Lab's stream of project versions. `report` gets them, or null when the connection is lost.
const RETRY_MS = 1500;
// The Lab sends a message every few seconds, so a longer silence is a dead connection.
const SILENCE_MS = 20000;

export function listen(report) {
  let source, timer;
  const close = () => {
    clearTimeout(timer);
    source.close();
  };
  const retry = () => {
    close();
    report(null);
    timer = setTimeout(open, RETRY_MS);
  };
  const expectMessage = () => {
    clearTimeout(timer);
    timer = setTimeout(retry, SILENCE_MS);
  };
  function open() {
    source = new EventSource("/api/v1/live");
    source.onerror = retry;
    source.onmessage = (event) => {
      expectMessage();
      report(JSON.parse(event.data));
    };
    expectMessage();
  }
  open();
  return close;
}
