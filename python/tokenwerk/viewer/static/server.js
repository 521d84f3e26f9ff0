// Talks to the viewer's own server.

export async function ask(path, parameters = {}, body = undefined) {
  let response;
  try {
    const method = body === undefined ? "GET" : "POST";
    response = await fetch(`api/${path}?${new URLSearchParams(parameters)}`, { method, body });
  } catch {
    throw new Error("The viewer has stopped. Start it again with: tokenwerk view");
  }
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

/** Wraps `task` so that one run is under way at a time. Calls made meanwhile become a single further run. */
export function oneAtATime(task) {
  let running = false;
  let wanted = false;
  return async () => {
    wanted = true;
    if (running) return;
    running = true;
    try {
      while (wanted) {
        wanted = false;
        await task();
      }
    } finally {
      running = false;
    }
  };
}
