// Talking to Deixis. Every failure becomes an Error that says what to do.

function token() {
  const given = new URLSearchParams(location.hash.slice(1)).get("token");
  if (given) {
    sessionStorage.setItem("token", given);
    history.replaceState(null, "", location.pathname);
  }
  return sessionStorage.getItem("token");
}

/** A remedy that names a program's `argument` is of no use on the page. */
export const failure = (message) => new Error(message.replace(/[;,] [^;]*`.*/s, ""));

export async function request(path, body, signal) {
  const headers = token() ? { Authorization: `Bearer ${token()}` } : {};
  if (body) headers["Content-Type"] = "application/json";
  let response;
  try {
    const method = body ? "POST" : "GET";
    response = await fetch(path, { method, headers, signal, body: body && JSON.stringify(body) });
  } catch (error) {
    if (error.name === "AbortError") throw error;
    throw new Error("Deixis does not answer; check that `deixis serve` is still running");
  }
  if (response.status === 401) {
    throw new Error(
      "This server needs its token here; open the whole address that `deixis serve` printed, with its #token= ending",
    );
  }
  if (!response.ok) {
    const { error } = await response.json().catch(() => ({}));
    const { status } = response;
    throw Object.assign(failure(error ?? `The server answered with status ${status}`), { status });
  }
  return response;
}

export const json = async (...parts) => (await request(...parts)).json();

/** Calls `onPiece` with each piece of an answer, and returns the result. */
export async function streamed(path, body, signal, onPiece) {
  const response = await request(path, { ...body, stream: true }, signal);
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  for (let rest = ""; ; ) {
    const { value, done } = await reader.read();
    if (done) throw new Error("The answer broke off; ask again");
    const lines = (rest + value).split("\n");
    rest = lines.pop();
    for (const event of lines.map((line) => JSON.parse(line))) {
      if (event.error) throw failure(event.error);
      if (event.result) return event.result;
      onPiece(event.piece);
    }
  }
}
