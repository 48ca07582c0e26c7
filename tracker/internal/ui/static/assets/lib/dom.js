// Describes elements, and brings the document in line with a description. Nodes that are still wanted are kept, and
// with them focus, scroll positions, selections and open sections. A string only ever becomes a text node.

/**
 * @typedef {Record<string, any>} Props Attributes; `style`, an object; `on…`, listeners; and `key`, which tells an
 *   element from its siblings when they come and go.
 * @typedef {{tag: string, props: Props, children: (View | string)[]}} View
 * @typedef {View | string | number | false | null | undefined | Children} Child
 * @typedef {Child[]} Children
 */

const SVG = 'http://www.w3.org/2000/svg';

/** @type {WeakMap<Node, {key: string, props: Props}>} How each node was last described. */
const drawn = new WeakMap();

/**
 * @param {string} selector a tag and any classes, as in `p.note.small`
 * @param {Props} [props]
 * @param {Children} children
 * @returns {View}
 */
export function h(selector, props = {}, ...children) {
  const [tag, ...classes] = selector.split('.');
  const names = classes.concat(props.class ?? []).filter(Boolean).join(' ');
  return { tag, props: names ? { ...props, class: names } : props, children: flatten(children) };
}

/**
 * Leaves an empty string in the place of a child that is absent, so that those after it keep their positions.
 * @param {Children} children
 * @returns {(View | string)[]}
 */
function flatten(children) {
  return children.flatMap((child) => {
    if (Array.isArray(child)) return flatten(child);
    return typeof child === 'number' ? String(child) : child || '';
  });
}

/**
 * Makes the children of parent those described.
 * @param {Element} parent
 * @param {(View | string)[]} views
 */
export function patch(parent, views) {
  /** @type {Map<string | undefined, ChildNode>} */
  const unclaimed = new Map([...parent.childNodes].map((node) => [drawn.get(node)?.key, node]));
  let position = 0; // among those without a key
  const nodes = views.flatMap((view) => {
    const { tag, props } = typeof view === 'string' ? { tag: '', props: /** @type {Props} */ ({}) } : view;
    const key = props.key === undefined ? `${tag}@${position++}` : `${tag}=${props.key}`;
    if (view === '') return [];
    const node = unclaimed.get(key) ?? create(parent, tag);
    unclaimed.delete(key);
    if (node instanceof Element && typeof view !== 'string') {
      setProps(node, drawn.get(node)?.props ?? {}, props);
      patch(node, view.children);
    } else if (node.nodeValue !== view) {
      node.nodeValue = String(view);
    }
    drawn.set(node, { key, props });
    return [node];
  });
  arrange(parent, nodes);
}

/** @param {Element} parent @param {string} tag empty for text @returns {ChildNode} */
function create(parent, tag) {
  if (!tag) return document.createTextNode('');
  return tag === 'svg' || parent.namespaceURI === SVG ? document.createElementNS(SVG, tag) : document.createElement(tag);
}

/**
 * Sets only what differs from the last description, so that what the user has changed since, such as `open`, stays.
 * @param {Element} element @param {Props} before @param {Props} after
 */
function setProps(element, before, after) {
  for (const name of Object.keys({ ...before, ...after })) {
    const value = after[name];
    if (name === 'key' || value === before[name]) continue;
    if (name === 'style') {
      const { style } = /** @type {HTMLElement} */ (element);
      for (const property of Object.keys({ ...before.style, ...value })) {
        if (value?.[property] !== before.style?.[property]) style.setProperty(property, value?.[property] ?? '');
      }
    } else if (name.startsWith('on') || name === 'value') {
      Reflect.set(element, name, value);
    } else if (value === undefined || value === false) {
      element.removeAttribute(name);
    } else {
      element.setAttribute(name, value === true ? '' : value);
    }
  }
}

/**
 * Puts nodes in order, and removes all others. A node that moves loses focus, so the rest move around that one.
 * @param {Element} parent @param {ChildNode[]} nodes
 */
function arrange(parent, nodes) {
  const wanted = new Set(nodes);
  for (const node of [...parent.childNodes]) {
    if (!wanted.has(node)) node.remove();
  }
  let next = parent.firstChild;
  for (const node of nodes) {
    if (node === next || node.contains(document.activeElement)) next = node.nextSibling;
    else parent.insertBefore(node, next);
  }
}
