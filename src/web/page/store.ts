import { useLayoutEffect, useState } from "preact/hooks";

/** A value that components follow with `useStore`. */
export interface Store<T> {
  value: T;
  set(value: T): void;
  listeners: Set<(value: T) => void>;
}

export function store<T>(value: T): Store<T> {
  const it: Store<T> = {
    value,
    listeners: new Set(),
    set(next) {
      it.value = next;
      for (const listener of it.listeners) listener(next);
    },
  };
  return it;
}

export function useStore<T>(it: Store<T>): T {
  const [, setValue] = useState(it.value);
  useLayoutEffect(() => {
    it.listeners.add(setValue);
    return () => void it.listeners.delete(setValue);
  }, [it]);
  return it.value;
}

/** A preference that outlasts the tab. It may be written to disk, so it is never a secret. */
export function setting<T extends string>(name: string, initial: T): Store<T> {
  const it = store((localStorage.getItem(name) ?? initial) as T);
  it.listeners.add((value) => localStorage.setItem(name, value));
  addEventListener("storage", ({ key, newValue }) => key === name && it.set((newValue ?? initial) as T));
  return it;
}
