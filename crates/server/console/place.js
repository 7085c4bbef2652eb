// Where a person was on each page, so that Back returns there.

const places = new Map();
const latest = new Map();
let returning = null;

history.scrollRestoration = "manual";
for (const type of ["pointerdown", "keydown", "wheel"]) addEventListener(type, () => (returning = null), { passive: true });

/** `hash` is the address that is being left. Its page is still drawn. */
export function leave(hash) {
  places.set(hash, { top: scrollY, rows: document.querySelector(".paged")?.childElementCount ?? 0 });
  latest.set(hash.split("?")[0], hash);
  returning = places.get(location.hash);
}

export const forgetPlace = (hash) => places.delete(hash);

/** The address that a page last had, with its search. */
export const lastAddress = (page) => latest.get(`#${page}`) ?? `#${page}`;

/** How many rows the page's listing had. */
export const rowsBefore = () => returning?.rows ?? 0;

/** For whenever more of the page has been drawn. */
export const returnToPlace = () => returning && scrollTo(0, returning.top);
