// Fetches the ticket with which no_token.html lets this tab back in after a restart. See tickets.py.
try {
  // The page of a link to a pause has nothing to do with the token.
  const answer = location.pathname.startsWith("/answer/") ? {} : await fetch("/_studio/ticket");
  if (answer.status === 200) sessionStorage["studio-ticket"] = await answer.text();
  if (answer.status === 204) delete sessionStorage["studio-ticket"];
} catch {
  // The page is being left, or has no storage.
}
