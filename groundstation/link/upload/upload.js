"use strict";

async function send(file) {
  const line = document.createElement("li");
  const say = (words, state) => Object.assign(line, { textContent: `${file.name}: ${words}`, className: state });
  document.getElementById("sent").prepend(say("Sending…", ""));
  try {
    const response = await fetch(`photo?name=${encodeURIComponent(file.name)}`, { method: "POST", body: file });
    say(await response.text(), response.ok ? "received" : "refused");
  } catch {
    say("Not sent. The photo must be under 60 MB, and the laptop must still show the code.", "refused");
  }
}

for (const input of document.querySelectorAll("input")) {
  input.addEventListener("change", async () => {
    const files = [...input.files];
    input.value = "";
    for (const file of files) await send(file);
  });
}
