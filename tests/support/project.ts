import { emptyFolder } from "./team";

/** A git repository with one commit, in which anyone can commit. */
export function emptyProject(files, t = emptyFolder()) {
  t.git("init", "-qb", "main");
  t.git("config", "user.name", "t");
  t.git("config", "user.email", "t@t");
  /** Commits these files in a member's directory, and returns the commit. */
  const commit = (who, changes) => {
    const git = (...args) => t.git("-C", t.dirOf(who), ...args);
    for (const [name, text] of Object.entries(changes)) t.put(`${t.dirOf(who)}/${name}`, text);
    git("add", "-f", ...Object.keys(changes));
    git("commit", "-qm", "Change");
    return git("rev-parse", "HEAD").trim();
  };
  commit("operator", files);
  return { ...t, commit };
}
