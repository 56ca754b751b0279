// Where the page is: `#/view/id?name=value`.
import { store } from "./store";

export type Params = Record<string, string | undefined>;

export interface Route {
  view: string;
  id?: string;
  params: Params;
}

function current(): Route {
  const [path = "", query] = location.hash.slice(2).split("?");
  const [view, id] = path.split("/");
  return { view: view || "morning", id: id || undefined, params: Object.fromEntries(new URLSearchParams(query)) };
}

export const route = store(current());
let list: Route | undefined;
addEventListener("hashchange", () => {
  if (!route.value.id) list = route.value;
  route.set(current());
});

/** The list that the operator was last on, with its filters and its page; or else this view's. */
export function lastList(view: string): { view: string; href: string } {
  return { view: list?.view ?? view, href: href(list?.view ?? view, null, list?.params) };
}

export function href(view: string, id?: string | null, params: Params = {}): string {
  const query = new URLSearchParams(Object.entries(params).filter((pair): pair is [string, string] => !!pair[1]));
  return `#/${view}${id ? `/${encodeURIComponent(id)}` : ""}${query.size ? `?${query}` : ""}`;
}

/** This view with other parameters, from its first page unless they name one. */
export function hrefWith(change: Params): string {
  const { view, id, params } = route.value;
  return href(view, id, { ...params, page: undefined, ...change });
}

export function pageIn({ page }: Params): number {
  return Math.max(0, Math.floor(Number(page)) || 0);
}
