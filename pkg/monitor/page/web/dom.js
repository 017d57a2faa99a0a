// Every name and message reaches the page through append, which keeps it text.

export const byId = (id) => document.getElementById(id);

function furnish(node, attributes, children) {
  for (const [name, value] of Object.entries(typeof attributes === "string" ? { class: attributes } : attributes)) {
    node.setAttribute(name, value);
  }
  node.append(...children.flat().filter(Boolean));
  return node;
}

// html and svg take the attributes, or only the classes.
export const html = (tag, attributes, ...children) => furnish(document.createElement(tag), attributes, children);
export const svg = (tag, attributes, ...children) => furnish(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

// fill replaces only the children that differ, so that a selection or a tooltip outlives an update.
export function fill(parent, ...children) {
  const wanted = children.flat().filter(Boolean).map((child) => (child instanceof Node ? child : new Text(child)));
  wanted.forEach((child, i) => {
    const old = parent.childNodes[i];
    if (!old) parent.append(child);
    else if (!old.cloneNode().isEqualNode(child.cloneNode())) old.replaceWith(child); // a clone has the text or the attributes, and no children
    else if (!old.isEqualNode(child)) fill(old, [...child.childNodes]);
  });
  while (parent.childNodes.length > wanted.length) parent.lastChild.remove();
}
