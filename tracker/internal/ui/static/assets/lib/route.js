// All that says what a page shows is in the URL's fragment, so that any link can be shared.

/** @typedef {Record<string, string | number | undefined>} Params */

export class Route {
  /** @param {string} hash as in `#/local/default/default/wordcount/autopilot?decision=3` */
  constructor(hash) {
    const [path, ...query] = hash.replace(/^#/, '').split('?');
    this.path = path.split('/').filter(Boolean).map(decode);
    /** @type {Record<string, string | undefined>} */
    this.params = Object.fromEntries(new URLSearchParams(query.join('?')));
  }

  /** Gives the link to this page with some parameters changed. @param {Params} params */
  with(params) {
    return link(this.path, { ...this.params, ...params });
  }
}

/** @param {(string | number)[]} path @param {Params} [params] */
export function link(path, params = {}) {
  return `#/${path.map(encodeURIComponent).join('/')}${queryString(params)}`;
}

/** Leaves out the parameters that are undefined or empty. @param {Params} params */
export function queryString(params) {
  const given = Object.entries(params).flatMap(([name, value]) => (value === undefined || value === '' ? [] : [[name, String(value)]]));
  return given.length > 0 ? `?${new URLSearchParams(given)}` : '';
}

/** @param {string} segment */
function decode(segment) {
  try {
    return decodeURIComponent(segment);
  } catch {
    return segment; // a link that was cut short, which then names nothing
  }
}
