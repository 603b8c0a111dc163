// Opens evidence beside the page. Each such link is also a permalink, whose `#warrant` part is what shows here.
const drawer = document.getElementById("drawer");
const body = drawer.querySelector(".drawer-body");
let latest;

document.addEventListener("click", async (event) => {
  const link = event.target.closest("a[data-warrant]");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  const href = (latest = link.href);
  const warrant = await load(href).catch(() => null);
  if (href !== latest) return;
  if (!warrant) return location.assign(href);
  for (const element of [warrant, ...warrant.querySelectorAll("[id]")]) element.removeAttribute("id");
  drawer.querySelector(".drawer-bar a").href = href;
  body.replaceChildren(warrant);
  if (!drawer.open) drawer.showModal();
  drawer.querySelector("button").focus();
  drawer.scrollTop = 0;
  showMarkedCode(body);
});

async function load(href) {
  const response = await fetch(href, { headers: { accept: "text/html" } });
  return new DOMParser().parseFromString(await response.text(), "text/html").getElementById("warrant");
}

function showMarkedCode(root) {
  const line = root.querySelector(".script mark");
  if (line) line.parentElement.scrollTop = line.offsetTop - line.parentElement.clientHeight / 2;
}

drawer.addEventListener("click", (event) => {
  if (event.target === drawer || event.target.closest(".drawer-bar button")) drawer.close();
});
drawer.addEventListener("close", () => drawer.open || body.replaceChildren());
showMarkedCode(document);
