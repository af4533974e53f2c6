// A socket that comes back after any close but a dismissal, and says in `notice` while it is away.

const DISMISSED = 4403;

// `greeting` gives the first message of each connection. Returns a function that sends it again.
export function connect(path, { notice, greeting, receive }) {
  let socket;

  function show(state) {
    if (!notice) return;
    notice.hidden = !state;
    for (const line of notice.querySelectorAll("[data-when]")) line.hidden = line.dataset.when !== state;
  }

  function open(attempt) {
    socket = new WebSocket(location.origin.replace("http", "ws") + path);
    socket.onopen = () => {
      attempt = 0;
      show("");
      greet();
    };
    socket.onmessage = ({ data }) => receive(data);
    socket.onclose = ({ code }) => {
      if (code === DISMISSED) return show("dismissed");
      // Leaving the page closes the socket too, so the first loss is not worth a word.
      if (attempt) show("lost");
      setTimeout(open, Math.min(250 * 2 ** attempt, 4000) * (1 + Math.random() / 2), attempt + 1);
    };
  }

  function greet() {
    if (socket.readyState === WebSocket.OPEN) socket.send(greeting());
  }

  open(0);
  return greet;
}
