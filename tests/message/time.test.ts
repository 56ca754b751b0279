import { expect, test } from "vitest";
import { parseTime } from "../../src/base/time";
import { makeTeam } from "../support/team";

test("only real dates and times are read", () => {
  const days = [
    "2026-02-31",
    "2026-02-29",
    "2100-02-29",
    "2026-04-31T09:00Z",
    "2026-13-01",
    "2026-00-10",
    "2026-01-00",
  ];
  const times = ["T25:00", "T24:01", "T09:60", " 09:00:61", "T09:00+25:00", "1", " noon", " 3"];
  expect([...days, ...times.map((it) => `2026-01-10${it}`)].filter((it) => parseTime(it) !== undefined)).toEqual([]);
  const same = [
    "2028-02-29T09:00Z",
    "2028-02-29 9:00 UTC",
    "2028-02-29T10:00:00.000000+01:00",
    "2028-02-28T23:00-1000",
  ];
  expect(same.map(parseTime)).toEqual(Array(4).fill(Date.UTC(2028, 1, 29, 9)));
  expect(parseTime("2026-12-25")).toBe(new Date(2026, 11, 25).getTime());
});

test("the commands and the library refuse a day or an hour that doesn't exist", async () => {
  const t = await makeTeam();
  for (const line of ["search x --since", "log --since", "log --until", "digest --since"]) {
    const result = await t.aipass([...line.split(" "), "2026-02-31"]);
    expect(result, line).toMatchObject({ code: 2, stderr: expect.stringContaining('"2026-02-31" is not a time') });
  }
  await expect(t.as("api").log({ since: "2026-02-31" })).rejects.toMatchObject({ code: "usage" });
  const codeIn = async (TZ, since) => (await t.aipass(["log", "--since", since], { env: { TZ } })).code;
  expect(await codeIn("America/New_York", "2026-03-08T02:30")).toBe(2);
  expect(await codeIn("Europe/Berlin", "2026-03-08T02:30")).toBe(0);
  // There, this day starts at one o'clock.
  expect(await codeIn("America/Santiago", "2026-09-06")).toBe(0);
});
