import "./tiering";
import fs from "node:fs";
import { Database, type Statement } from "node-sqlite3-wasm";
import { isDiskError, quietly } from "../base/errors";
import type { Db, SqlValue } from "../events/feature";

/** `applied`: the last commit in the state. `synced`: the last whose view files are known to be on disk. */
type Stamp = "applied" | "synced" | "tables";

/** The library cuts the end off a text that holds a NUL or half of a surrogate pair. */
function bindable(value: SqlValue): SqlValue {
  return typeof value === "string" ? value.toWellFormed().replaceAll("\0", "\ufffd") : value;
}

/** The writer's SQLite file: a view of the audit that can always be thrown away. */
export class State implements Db {
  private readonly db: Database;
  private readonly statements = new Map<string, Statement>();

  /** Opens the file, or starts an empty one if it is missing, damaged or has other tables. */
  static open(file: string, tables: string): State {
    try {
      return new State(file, tables);
    } catch (error) {
      // No fault of the file's, and a rebuild needs more room still.
      if (isDiskError(error)) throw error;
      return State.empty(file, tables);
    }
  }

  static empty(file: string, tables: string): State {
    for (const suffix of ["", "-wal", "-journal"]) fs.rmSync(file + suffix, { force: true });
    return new State(file, tables);
  }

  private constructor(file: string, tables: string) {
    // The library's lock outlives a killed process. The writer's fence is what keeps others out.
    fs.rmSync(`${file}.lock`, { recursive: true, force: true });
    this.db = new Database(file);
    try {
      this.db.exec("PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL");
      this.db.exec("CREATE TABLE IF NOT EXISTS stamps (name TEXT PRIMARY KEY, value TEXT)");
      if (this.stamp("tables") === tables) return;
      if (this.stamp("tables")) throw new Error("the state is of another version");
      this.transact(() => {
        this.db.exec(tables);
        this.setStamp("tables", tables);
      });
    } catch (error) {
      this.close();
      throw error;
    }
  }

  private use<T>(sql: string, work: (statement: Statement) => T): T {
    const statement = this.statements.get(sql) ?? this.db.prepare(sql);
    this.statements.set(sql, statement);
    try {
      return work(statement);
    } catch (error) {
      // A statement that has failed can't be reset.
      this.statements.delete(sql);
      quietly(() => statement.finalize());
      throw error;
    }
  }

  all<Row>(sql: string, ...values: SqlValue[]): Row[] {
    return this.use(sql, (statement) => statement.all(values.map(bindable)) as Row[]);
  }

  get<Row>(sql: string, ...values: SqlValue[]): Row | undefined {
    return this.all<Row>(sql, ...values)[0];
  }

  run(sql: string, ...values: SqlValue[]): void {
    this.use(sql, (statement) => statement.run(values.map(bindable)));
  }

  stamp(name: Stamp): string | null {
    return this.get<{ value: string | null }>("SELECT value FROM stamps WHERE name = ?", name)?.value ?? null;
  }

  setStamp(name: Stamp, value: string | null): void {
    this.run("INSERT OR REPLACE INTO stamps VALUES (?, ?)", name, value);
  }

  transact<T>(work: () => T): T {
    this.run("BEGIN");
    try {
      const result = work();
      this.run("COMMIT");
      return result;
    } catch (error) {
      if (this.db.inTransaction) this.run("ROLLBACK");
      throw error;
    }
  }

  close(): void {
    for (const statement of this.statements.values()) quietly(() => statement.finalize());
    this.statements.clear();
    if (this.db.isOpen) quietly(() => this.db.close());
  }
}
