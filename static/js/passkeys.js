// <form data-passkey="create"> or "get": asks the browser for a passkey, and sends its answer.
// `webauthnJSON` is django-allauth's, and turns the server's JSON into the browser's buffers.

const FAILURES = {
  InvalidStateError: "This device already has a passkey for you here.",
  NotAllowedError: "No passkey was given. Try again.",
  SecurityError: "The browser allows no passkey at this address. Open Taskbay at its usual one.",
};

async function optionsFor(form) {
  const body = new FormData(form);
  body.set("options", "1");
  const response = await fetch(location.href, { method: "POST", body, redirect: "manual" });
  return response.ok && response.headers.get("Content-Type") === "application/json" ? response.json() : null;
}

for (const form of document.querySelectorAll("form[data-passkey]")) {
  const failure = form.querySelector("[data-failure]");
  let asking = false;

  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    if (asking) return;
    asking = true;
    try {
      const options = await optionsFor(form);
      // The session has moved on, and the server knows where to.
      if (!options) return location.reload();
      form.elements.credential.value = JSON.stringify(await webauthnJSON[form.dataset.passkey](options));
      form.submit();
    } catch (error) {
      asking = false;
      failure.querySelector("p").textContent = FAILURES[error.name] ?? "The passkey could not be used. Try again.";
      failure.hidden = false;
    }
  });
}
