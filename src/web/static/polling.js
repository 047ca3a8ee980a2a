// Keeping a page current. It asks again and again and holds no connection, since a browser has only six for all tabs.

const HIDDEN_MILLISECONDS = 15000;

// Calls `look` until the signal aborts or it returns false. `pause` is in milliseconds, or a function that gives them.
// A failure shows in the banner and is tried again, so a page outlasts a restart of the server.
export async function poll(signal, pause, look) {
  const banner = document.getElementById("trouble");
  let problem;
  while (await rest(signal, document.hidden ? HIDDEN_MILLISECONDS : (pause.call?.() ?? pause))) {
    try {
      const goesOn = await look();
      clear();
      if (goesOn === false) return;
    } catch (error) {
      if (!signal.aborted) banner.textContent = problem = error.message.replaceAll("`", "");
    }
  }
  clear();

  function clear() {
    if (banner.textContent === problem) banner.textContent = "";
    problem = null;
  }
}

// Tells every poll of this tab to look now.
export const lookAgain = () => dispatchEvent(new Event("stale"));

document.addEventListener("visibilitychange", () => document.hidden || lookAgain());

function rest(signal, milliseconds) {
  if (signal.aborted) return false;
  return new Promise((resolve) => {
    const wake = () => {
      clearTimeout(timer);
      removeEventListener("stale", wake);
      signal.removeEventListener("abort", wake);
      resolve(!signal.aborted);
    };
    const timer = setTimeout(wake, milliseconds);
    addEventListener("stale", wake);
    signal.addEventListener("abort", wake);
  });
}
