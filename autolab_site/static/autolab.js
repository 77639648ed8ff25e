// What the pages do beyond plain HTML: copying, confirming, and live parts that never disturb the reader.

const all = (root, selector) => [...root.querySelectorAll(selector)];
const isAtEnd = (box) => box.scrollHeight - box.scrollTop - box.clientHeight < 40;
const toEnd = (box) => (box.scrollTop = box.scrollHeight);

function hasSelection(part) {
  const selection = getSelection();
  return !selection.isCollapsed && selection.getRangeAt(0).intersectsNode(part);
}

function isEdited(field) {
  if (field.options) return [...field.options].some((option) => option.defaultSelected && !option.selected);
  if (["checkbox", "radio"].includes(field.type)) return field.checked !== field.defaultChecked;
  return field.value !== field.defaultValue;
}

let pressed = null; // Replacing a button between press and release would lose the click.
addEventListener("pointerdown", (event) => (pressed = event.target));
for (const name of ["pointerup", "pointercancel", "contextmenu", "blur"]) addEventListener(name, () => (pressed = null));

function isInUse(part) {
  const fields = all(part, "input, textarea, select");
  const hasWork = fields.some((field) => field === document.activeElement || isEdited(field));
  return hasWork || hasSelection(part) || part.contains(pressed);
}

// An element is known again after a swap by its id, or else by its place among its like.
const byKey = (part, selector) => new Map(all(part, selector).map((element, place) => [element.id || place, element]));
const KEPT = {
  details: (old) => (fresh) => (fresh.open = old.open),
  "pre, .scroll, [data-follow]": (old) => {
    const [left, top, follows] = [old.scrollLeft, old.scrollTop, "follow" in old.dataset && isAtEnd(old)];
    return (fresh) => fresh.scrollTo(left, follows ? fresh.scrollHeight : top);
  },
  "a, button, summary, [tabindex]": (old) => {
    const hadFocus = old === document.activeElement;
    return (fresh) => hadFocus && fresh.textContent === old.textContent && fresh.focus({ preventScroll: true });
  },
};

function remember(part) {
  const saved = Object.entries(KEPT).map(([selector, save]) => {
    return [selector, new Map([...byKey(part, selector)].map(([key, element]) => [key, save(element)]))];
  });
  const around = part.closest("[data-follow]");
  const follows = around && isAtEnd(around);
  return (fresh) => {
    all(fresh, "[data-follow]").forEach(toEnd);
    for (const [selector, restorers] of saved) {
      for (const [key, element] of byKey(fresh, selector)) restorers.get(key)?.(element);
    }
    if (follows) toEnd(around);
  };
}

const isLive = (event) => event.detail.requestConfig?.headers["Live-Part"];
const restorers = new WeakMap();

addEventListener("htmx:beforeRequest", (event) => isLive(event) && document.hidden && event.preventDefault());
addEventListener("htmx:beforeSwap", (event) => {
  if (!isLive(event) || !event.detail.shouldSwap) return;
  if (isInUse(event.target)) event.detail.shouldSwap = false;
  else restorers.set(event.detail.xhr, remember(event.target));
});
addEventListener("htmx:afterSwap", (event) => restorers.get(event.detail.xhr)?.(event.target));
addEventListener("htmx:afterRequest", (event) => {
  const status = event.detail.xhr.status;
  if (!isLive(event)) return;
  document.getElementById("offline").hidden = status > 0 && status < 500;
  document.getElementById("throttled").hidden = status !== 429;
});

async function copy(button) {
  const source = button.parentElement.querySelector("code");
  getSelection().selectAllChildren(source);
  // Without HTTPS there is no clipboard API.
  await (navigator.clipboard?.writeText(source.textContent).catch(() => {}) ?? document.execCommand("copy"));
  button.classList.add("copied");
  setTimeout(() => (button.classList.remove("copied"), getSelection().removeAllRanges()), 1200);
}

addEventListener("click", (event) => {
  const button = event.target.closest("[data-copy]");
  if (button) copy(button);
  for (const menu of all(document, "details.menu[open]")) menu.open = menu.contains(event.target);
});
// The server acts once on a form that is sent twice, but a second click would drop the cookies of the first reply.
const DOUBLE_CLICK_MS = 600;
let lastSend = {};
addEventListener("submit", (event) => {
  const { submitter, timeStamp } = event;
  const isRepeat = submitter && submitter === lastSend.submitter && timeStamp - lastSend.timeStamp < DOUBLE_CLICK_MS;
  const question = submitter?.dataset.confirm;
  if (isRepeat || (question && !confirm(question))) event.preventDefault();
  else lastSend = { submitter, timeStamp };
});
// Leaving the editor asks first, if it holds text that has not been saved.
addEventListener("beforeunload", (event) => {
  const form = document.querySelector("form[data-unsent]");
  const isSending = performance.now() - lastSend.timeStamp < DOUBLE_CLICK_MS;
  if (form && !isSending && (form.dataset.unsent || all(form, "textarea").some(isEdited))) event.preventDefault();
});
addEventListener("change", (event) => "submit" in event.target.dataset && event.target.form.requestSubmit());
addEventListener("keydown", (event) => {
  if (event.key === "Escape") all(document, "details.menu[open]").forEach((menu) => (menu.open = false));
  if (event.key !== "Enter" || event.isComposing || !event.target.matches("textarea")) return;
  if (event.metaKey || event.ctrlKey || ("enterSends" in event.target.dataset && !event.shiftKey)) {
    event.preventDefault();
    event.target.form.requestSubmit(event.target.form.querySelector("button.primary"));
  }
});
addEventListener("DOMContentLoaded", () => {
  all(document, "[data-follow]").forEach(toEnd);
  for (const link of all(document, "nav [aria-current]")) {
    link.parentElement.scrollLeft = link.offsetLeft + link.offsetWidth / 2 - link.parentElement.clientWidth / 2;
  }
});
