// Uses the console in headless Chromium. `scenes URL` is run by TestInABrowser,
// which acts on the cues printed here; `demo URL` watches `ebrgate demo --console`.
import assert from "node:assert/strict";
import { once } from "node:events";
import { createRequire } from "node:module";

const require = createRequire(`${process.env.MODULES}/`);
const { chromium } = require("playwright-core");
const axe = require("axe-core");

const [part, url] = process.argv.slice(2);
const browser = await chromium.launch({ executablePath: process.env.CHROMIUM, args: ["--disable-gpu", "--disable-quic"] });
const desk = { width: 1200, height: 800 };
const phone = { width: 360, height: 740 };
const context = await browser.newContext({ viewport: desk, permissions: ["clipboard-read", "clipboard-write"] });
const page = await context.newPage();
page.setDefaultTimeout(120_000);

const faults = [];
page.on("pageerror", (error) => faults.push(error.message));
page.on("console", (line) => line.type() === "error" && !line.text().includes("net::ERR_") && faults.push(line.text()));
page.on("request", (request) => (request.url().startsWith(url) && request.method() === "GET") || faults.push(request.url()));

const sees = (selector, hasText) => page.locator(selector, { hasText }).first().waitFor();
const focused = () => page.evaluate(() => document.activeElement.id);
const shoot = (name, options) => page.screenshot({ path: `${process.env.SHOTS}/${name}.png`, ...options });

async function cue(words) {
  console.log(words);
  await once(process.stdin, "data");
}

async function tabTo(id) {
  for (let presses = 0; (await focused()) !== id; presses++) {
    assert(presses < 40, `Tab does not reach ${id}`);
    await page.keyboard.press("Tab");
  }
}

// Each look is judged for width, and by axe for contrast, names and structure.
async function judge(name) {
  await page.evaluate(axe.source);
  for (const [size, viewport] of Object.entries({ phone, desk })) {
    await page.setViewportSize(viewport);
    for (const colorScheme of ["dark", "light"]) {
      await page.emulateMedia({ colorScheme });
      await shoot(`${name}-${size}-${colorScheme}`, { fullPage: true });
      assert(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth), `${name} is too wide for a ${size}`);
      const { violations } = await page.evaluate(() => axe.run({ preload: false, resultTypes: ["violations"] }));
      assert.deepEqual(violations.map((v) => `${v.id}: ${v.nodes[0].html}`), [], `${name}, ${size}, ${colorScheme}`);
    }
  }
}

async function scenes() {
  await sees("h1", "1 gate is blocked");
  await sees("#pulse", /^Live/);
  await sees(".problem", '<img src=x onerror="document.title=1">');
  assert.equal(await page.locator("main img").count(), 0, "an event's text became markup");
  await judge("overview");

  await tabTo("open.north.crew");
  await cue("release");
  await sees(".paths.open");
  await shoot("open", { fullPage: true, animations: "disabled" });
  await cue("block");
  await sees("h1", "2 gates are blocked");
  assert.match(await page.title(), /^2 gates are blocked/);
  assert.equal(await focused(), "open.north.crew", "an update took the focus");
  await page.keyboard.press("Enter");
  await sees(".timeline", /Start marker.*Held.*Complete marker.*Blocked.*abended/s);
  await sees("#pulse", /^Live/);
  await judge("gate");
  await tabTo("copy.north.crew.0");
  await page.keyboard.press("Enter");
  await sees("button", "Copied");
  assert.equal(await page.evaluate(() => navigator.clipboard.readText()), "ebrgate resolve retry --gate crew --deployment north");
  await tabTo("wanted");
  await page.keyboard.type("R0\n");
  await sees(".timeline", /Rollback marker.*Discarded/s);

  await page.goto(url);
  await cue("converge");
  await sees("#all", /cargo/); // until the console has read the gate, its page is not found
  await page.goto(`${url}gate?deployment=north&gate=cargo&run=C0`);
  await sees(".rowwork", "converging");
  await sees(".timeline", /Discarded.*left over 40.*CARGO.MANIFEST/s);
  await judge("rows");

  await page.goto(url);
  await sees("#pulse", /^Live/);
  await page.keyboard.type("/app49");
  await sees("#unmatched");
  await cue("grow");
  await sees("#summary", "500 gates at 2 deployments");
  assert.equal(await page.locator("#all tbody tr:visible").count(), 7, "an update undid the filter");
  await page.locator("#filter").fill("");
  assert.equal(await page.locator("#all tbody tr:visible").count(), 500);
  assert.deepEqual(await page.locator("#all tbody tr:first-child th").allTextContents(), ["crew", "odd"]);
  await shoot("many");

  for (const [what, banner] of [["bus", "#trouble"], ["server", "#lost"]]) {
    await cue(`stop the ${what}`);
    await sees(banner, what);
    await sees("#pulse", "Not live");
    await shoot(`no-${what}`);
    await cue(`start the ${what}`);
    await page.locator(banner).waitFor({ state: "hidden" });
    await sees("#pulse", /^Live/);
    await sees("h1", "2 gates are blocked");
  }
}

async function demo() {
  await sees(".card", /held.*RUN_1.*Parked changes.*Changed by the run so far/s);
  await shoot("demo-held");
  await sees(".card.warning", /leftovers.*--resume RUN_102/s);
  await shoot("demo-leftovers");
  await sees(".card.bad", /leftovers.*ebrgate resolve resume/s);
  await shoot("demo-blocked"); // docs/console.png
  await page.locator(".card.bad h3 a").click();
  await sees(".timeline", /Blocked.*Resolved: resume.*Released and verified/s);
  await shoot("demo-gate", { fullPage: true });
  await sees("dl", "RUN_103, released and verified");
}

try {
  await page.goto(url);
  await { scenes, demo }[part]();
  assert.deepEqual([...new Set(faults)], []);
} finally {
  await browser.close();
  process.stdin.destroy();
}
