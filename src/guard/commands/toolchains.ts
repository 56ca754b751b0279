// Formatters, compilers and other programs that write where their options say.
import type { Handler, Table } from "../shell/call";
import { entry, follow, type Spec, subcommands } from "./entry";

/** Options whose value is a file that is only read, or no file at all. */
const SETTINGS =
  "c config config-path ignore-path ignore-pattern ext exclude extend-exclude select ignore plugin parser rule " +
  "format line-length settings-path stdin-filepath log-level max-warnings edition";

function formatter(more: Spec): Spec {
  return { writes: "all", tree: true, ...more, valued: `${SETTINGS} ${more.valued ?? ""}` };
}

const tsc: Handler = (call) => {
  const valued = "p project outDir outFile declarationDir";
  const options = call.options({ valued, words: true });
  if (options.has("noEmit v version h help showConfig listFilesOnly dry")) return;
  const outputs = options.all("outDir outFile declarationDir");
  // Otherwise the output lies in the project, or beside each source.
  const sources = [
    ...options.all("p project"),
    ...options.operands.filter((it) => options.has("b build") || /\.tsx?$/.test(it)),
  ];
  for (const file of outputs.length ? outputs : sources.length ? sources : ["."]) call.write(file);
};

const sqlite: Handler = (call) => {
  const options = call.options({ valued: "cmd separator", words: true });
  const [file = ":memory:", ...statements] = options.operands;
  const sql = statements.length ? statements.join(";") : call.io.stdin();
  const changes = /(^|;)\s*(insert|update|delete|create|drop|alter|replace|vacuum|\.import)\b/im.test(sql);
  if (file !== ":memory:") call.touch(changes && !options.has("readonly") ? "write" : "read", file);
};

export function toolchainCommands(): Table {
  const checks = "check diff check-only dry-run";
  return {
    prettier: entry(formatter({ when: "w write" })),
    "eslint stylelint oxlint markdownlint standard": entry(formatter({ when: "fix", out: "o output-file" })),
    biome: subcommands({ "check format lint": formatter({ when: "write fix apply apply-unsafe" }) }),
    ruff: subcommands({ format: formatter({ unless: checks }), check: formatter({ when: "fix", unless: "diff" }) }),
    "black isort rustfmt": entry(formatter({ valued: "l profile", unless: `${checks} c` })),
    "dprint terraform": subcommands({ fmt: formatter({ unless: checks }) }),
    "gofmt goimports gofumpt shfmt": entry(formatter({ valued: "i r", when: "w write" })),
    "clang-format autopep8 yapf autoflake": entry(formatter({ when: "i in-place" })),
    rubocop: entry(formatter({ when: "a A autocorrect" })),
    tsc,
    "gcc g++ cc c++ clang clang++ ld rustc": entry({ out: "o out-dir", valued: "I L l D W f std m" }),
    javac: entry({ out: "d", words: true }),
    "esbuild vite tsup webpack rollup swc babel terser tailwindcss postcss openapi-typescript typedoc": (call) => {
      const out = "o out outfile outdir outDir out-dir out-file output output-path file dir";
      follow({ out: /^(vite|webpack)$/.test(call.name) ? out : `${out} d`, words: true }, call);
    },
    "openapi-generator openapi-generator-cli dot": entry({ out: "o output", valued: "T" }),
    protoc: (call) => {
      for (const arg of call.args) call.fill(/^--\w+_out=(?:.*:)?(.+)/.exec(arg)?.[1]);
    },
    "pytest vitest jest": (call) => {
      call.opaque();
      follow({ out: "junitxml junit-xml outputFile coverageDirectory", words: true }, call);
    },
    sass: entry({ writes: "second", valued: "I load-path s style" }),
    "convert magick ffmpeg": entry({ writes: "last", valued: "i", words: true, unless: "version" }),
    cmake: entry({ out: "B", valued: "S D G" }),
    sqlite,
    pg_dump: entry({ out: "f file" }),
    "create-vite create-next-app create-react-app": entry({ writes: "first", valued: "t template" }),
    degit: entry({ writes: "second" }),
    crontab: (call) => call.options().has("l") || call.write("/var/spool/cron"),
  };
}
