// Building and changing elements. Strings only ever become text nodes and attribute values.

export const byId = (id) => document.getElementById(id);

const nodeOf = (target) => (typeof target === "string" ? byId(target) : target);

export function element(tag, attributes = {}, ...children) {
  return filled(document.createElement(tag), attributes, children);
}

export function svgElement(tag, attributes = {}, ...children) {
  return filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

export function badge(text) {
  return element("span", { class: `badge ${text.replace(" ", "-")}` }, text);
}

/** Shows a message, or hides its place if there is none. */
export function say(target, message) {
  const place = nodeOf(target);
  // A screen reader would repeat a message that is set again.
  if (place.textContent !== (message || "")) place.textContent = message || "";
  place.hidden = !message;
}

/** Replaces only the children that differ, so that a refresh keeps the user's selection. */
export function update(parent, children) {
  children.forEach((child, index) => {
    const old = parent.children[index];
    if (!old) parent.append(child);
    else if (!old.isEqualNode(child)) old.replaceWith(child);
  });
  while (parent.children.length > children.length) parent.lastElementChild.remove();
}

/** Unlike `disabled`, this leaves the keyboard's focus on the button. */
export function setUsable(button, usable) {
  button.setAttribute("aria-disabled", !usable);
}

export function onPress(target, action) {
  const button = nodeOf(target);
  button.addEventListener("click", () => button.getAttribute("aria-disabled") !== "true" && action(button));
}

export function onToggle(id, changed) {
  onPress(id, (button) => {
    const pressed = button.getAttribute("aria-pressed") !== "true";
    button.setAttribute("aria-pressed", pressed);
    changed(pressed);
  });
}

/** A bar without a share only says that work goes on. */
export function setProgress(bar, share) {
  if (share === null) bar.removeAttribute("value");
  else bar.value = share;
}

function filled(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}
