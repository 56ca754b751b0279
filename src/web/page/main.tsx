import { render, type VNode } from "preact";
import { useEffect, useRef } from "preact/hooks";
import { Pause } from "./actions";
import { Compose, write } from "./compose";
import { drafts, loadDrafts } from "./drafts";
import { Icon, type IconName } from "./icons";
import { listenForKeys } from "./keys";
import { failure, glance, goLive, stale } from "./live";
import { Banners, Toast } from "./notices";
import { Empty } from "./parts";
import { href, type Route, route } from "./route";
import { token, unlock } from "./session";
import { sound, toggleSound } from "./sound";
import { setting, useStore } from "./store";
import { Bugs } from "./views/bugs";
import { Errors, OneError } from "./views/errors";
import { Search, Threads } from "./views/mail";
import { Morning } from "./views/morning";
import { Run } from "./views/run";
import { Runs } from "./views/runs";
import { OneTask } from "./views/task";
import { Board } from "./views/tasks";
import { Team } from "./views/team";
import { Thread } from "./views/thread";
import { followVisit } from "./visit";

interface View {
  /** With none, it is not in the menu. */
  icon?: IconName;
  All(route: Route): VNode;
  One?(route: Route & { id: string }): VNode;
}

const VIEWS = new Map<string, View>([
  ["morning", { icon: "morning", All: Morning }],
  ["team", { icon: "team", All: Team }],
  ["mail", { icon: "mail", All: Threads, One: Thread }],
  ["bugs", { icon: "bug", All: Bugs }],
  ["tasks", { icon: "task", All: Board, One: OneTask }],
  ["runs", { icon: "wake", All: Runs, One: Run }],
  ["errors", { icon: "error", All: Errors, One: OneError }],
  ["search", { All: Search }],
]);
const MENU = [...VIEWS].flatMap(([view, { icon }]) => (icon ? { view, icon } : []));

const theme = setting<"" | "light" | "dark">("theme", "");
const applyTheme = (): void => document.documentElement.style.setProperty("color-scheme", theme.value);

function flipTheme(): void {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const next = (theme.value || system) === "dark" ? "light" : "dark";
  theme.set(next === system ? "" : next);
}

function TopBar({ paused }: { paused: boolean }): VNode {
  const audible = useStore(sound);
  const search = (event: SubmitEvent): void => {
    event.preventDefault();
    const q = String(new FormData(event.target as HTMLFormElement).get("q"));
    location.assign(href("search", null, { q }));
  };
  return (
    <header class="top">
      <form onSubmit={search}>
        <Icon name="search" />
        <input type="search" name="q" aria-label="Search" placeholder="Search mail" autocomplete="off" />
      </form>
      <button
        type="button"
        class="plain"
        aria-label="Sounds"
        title="Sounds in this tab"
        aria-pressed={audible}
        onClick={toggleSound}
      >
        <Icon name={audible ? "sound" : "muted"} />
      </button>
      <button type="button" class="plain" aria-label="Light or dark" title="Light or dark" onClick={flipTheme}>
        <Icon name="theme" />
      </button>
      <Pause paused={paused} />
      <button type="button" class="primary" onClick={() => write()}>
        <Icon name="write" />
        <span class="label">Write</span>
      </button>
    </header>
  );
}

function Page(): VNode {
  const here = useStore(route);
  const now = useStore(glance);
  const broken = useStore(failure);
  const isStale = useStore(stale);
  const isReady = useStore(drafts) && now;
  const link = !now || broken ? "offline" : isStale ? "stale" : "live";
  useEffect(() => {
    followVisit();
    void loadDrafts();
  }, []);
  const main = useRef<HTMLElement>(null);
  const waiting = now?.needs.length ?? 0;
  useEffect(() => {
    document.title = `${waiting ? `(${waiting}) ` : ""}${now ? `${now.team} · ` : ""}aipass`;
  }, [waiting, now?.team]);
  useEffect(() => {
    main.current?.focus({ preventScroll: true });
    scrollTo(0, 0);
  }, [here.view, here.id, here.params.page]);
  const { All, One } = VIEWS.get(here.view) ?? { All: Morning };
  return (
    <div class="page">
      <nav class="menu" aria-label="Views">
        <div class="brand">
          <img src="/icon.svg" alt="" />
          <strong>{now?.team ?? "aipass"}</strong>
          <span class={`state ${link === "live" ? "working" : "stopped"}`}>{link}</span>
        </div>
        {MENU.map(({ view, icon }) => (
          <a key={view} href={href(view)} aria-current={view === here.view && "page"}>
            <Icon name={icon} />
            {view}
            {view === "morning" && waiting > 0 && <b title="Things that need you">{waiting}</b>}
          </a>
        ))}
        <p class="keys">
          <kbd>1–7</kbd> views <kbd>/</kbd> search <kbd>j k</kbd> move <kbd>c</kbd> write <kbd>r</kbd> reply
        </p>
      </nav>
      <TopBar paused={now?.paused ?? false} />
      <main ref={main} tabIndex={-1}>
        <Banners />
        {isReady && (One && here.id ? <One key={here.id} {...here} id={here.id} /> : <All {...here} />)}
        {!isReady && !broken && <p class="loading">Loading…</p>}
      </main>
      {isReady && <Compose />}
      <Toast />
    </div>
  );
}

function App(): VNode | null {
  const held = useStore(token);
  if (held) return <Page />;
  const hint = "A link works only once. For a new one, press Enter in the terminal that runs `aipass monitor --web`.";
  return held === undefined ? null : (
    <main class="locked">
      <Empty icon="signed" title="This page is locked" hint={hint} />
    </main>
  );
}

theme.listeners.add(applyTheme);
applyTheme();
listenForKeys(MENU.map(({ view }) => view));
render(<App />, document.body);
unlock().then(goLive);
