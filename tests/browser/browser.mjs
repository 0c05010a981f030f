// Usage: node browser.mjs dashboard|viewer URL TOKEN, or node browser.mjs report|many FILE.
// Drives the `chromium` on PATH as a user would, and fails on any error in its console.
import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { createRequire } from "node:module";
import { delimiter, join } from "node:path";
import { pathToFileURL } from "node:url";

const LABEL = "<img src=x onerror=ran=1><script>ran=1</script>";
const [scenario, address, token] = process.argv.slice(2);
const { chromium } = createRequire(import.meta.url)("playwright-core");
const executablePath = process.env.PATH.split(delimiter).map((dir) => join(dir, "chromium")).find(existsSync);
assert(executablePath, "chromium is not on PATH");

const browser = await chromium.launch({ executablePath, args: ["--disable-gpu"] });
const page = await browser.newPage({ httpCredentials: scenario === "dashboard" ? { username: "me", password: token } : undefined });
page.setDefaultTimeout(240_000);
const home = token ? address : "file:";
const errors = [];
page.on("console", (message) => message.type() === "error" && errors.push(message.text()));
page.on("pageerror", (error) => errors.push(error.message));
page.on("request", (request) => request.url().replace(/\/\/[^/]*@/, "//").startsWith(home) || errors.push(`fetched ${request.url()}`));

async function picturesLoad(selector, count) {
  await page.waitForFunction(
    ([selector, count]) => [...document.querySelectorAll(selector)].filter((image) => image.naturalWidth).length >= count,
    [selector, count],
  );
}

async function stepThroughTheFinding() {
  const finding = page.locator(".finding.shown");
  await finding.waitFor();
  const steps = await finding.locator(".steps .words").allTextContents();
  const expectStep = async (number) => {
    assert.equal(await finding.locator("output").textContent(), `After step ${number} of ${steps.length}`);
    assert.equal(await finding.locator(".pair:visible").count(), 1);
    await picturesLoad(".finding.shown .pair.shown img", 2);
  };
  await expectStep(steps.length);
  assert(await finding.locator(".pair.shown .mark").count(), "the difference is not marked");
  for (let number = steps.length - 1; number >= 1; number--) {
    await page.keyboard.press("ArrowLeft");
    await expectStep(number);
  }
  assert(await finding.locator(".pair.shown .touch").count(), "the widget to tap is not marked");
  await finding.getByLabel("Next step").click();
  await expectStep(2);

  assert(steps.some((words) => words.includes(LABEL)), `the label is in no step: ${steps}`);
  // The viewer's own script is a direct child of main.
  assert.equal(await page.locator("main * script, img[src=x]").count(), 0);
  assert.equal(await page.evaluate("window.ran"), undefined);
}

async function bothThemesDiffer() {
  const background = async (colorScheme) => {
    await page.emulateMedia({ colorScheme });
    return page.evaluate("getComputedStyle(document.body).backgroundColor");
  };
  assert.notEqual(await background("dark"), await background("light"));
}

const scenarios = {
  async report() {
    await page.goto(pathToFileURL(address).href);
    await page.getByText("Simulated devices").waitFor();
    await stepThroughTheFinding();
    await bothThemesDiffer();
  },

  // A real app's findings, repeated until there are 500.
  async many() {
    const url = pathToFileURL(address).href;
    await page.context().grantPermissions(["clipboard-read", "clipboard-write"]);
    await page.setViewportSize({ width: 1280, height: 800 });
    await page.goto(`${url}#finding-000000000000`);
    await page.getByText("The link names a finding that is not on this page").waitFor();
    await page.getByRole("link", { name: /^Reached \d+ of \d+ activities$/ }).waitFor();
    const rows = page.locator(".findings a:visible");
    const finding = page.locator(".finding.shown");
    const id = () => finding.getAttribute("id");
    assert.equal(await rows.count(), 500);

    const first = await id();
    await page.keyboard.press("j");
    const second = await id();
    assert.notEqual(second, first);
    await page.keyboard.press("j");
    await page.goBack();
    await page.reload();
    assert.equal(await id(), second);
    await finding.getByRole("button", { name: "Copy link" }).click();
    assert.equal(await page.evaluate("navigator.clipboard.readText()"), `${url}#${second}`);
    await finding.getByRole("button", { name: "Copy bug report" }).click();
    assert.match(await page.evaluate("navigator.clipboard.readText()"), /^### .*Steps:.*Open the app/s);

    const width = async () => (await finding.locator(".pair.shown img").first().boundingBox()).width;
    await picturesLoad(".finding.shown .pair.shown img", 2);
    const usual = await width();
    await page.keyboard.press("z");
    assert(usual > 260 && (await width()) > 550, `the pictures are ${usual} px wide`);
    await page.keyboard.press("Escape");
    await page.keyboard.press("p");
    await finding.locator("output", { hasText: "After step 1 " }).waitFor();
    await finding.locator("output", { hasText: "After step 2 " }).waitFor();

    await page.keyboard.press("/");
    await page.keyboard.type("COPY-499");
    await page.keyboard.press("Enter");
    assert.equal(await rows.count(), 1);
    assert.match(await finding.locator("h2").textContent(), /copy-499/);
    await page.getByLabel("Search").fill("");
    await page.getByLabel("Setting").selectOption("dark_mode");
    assert.equal(await rows.count(), 100);
    await page.getByLabel("Sort").selectOption("seen");
    assert.match(await rows.first().textContent(), /copy-495/);

    await page.setViewportSize({ width: 400, height: 800 });
    assert.equal(await page.evaluate("document.documentElement.scrollWidth"), 400);
  },

  // The campaign has no devices until this says that it is watching.
  async dashboard() {
    await page.goto(address);
    await page.getByRole("link", { name: LABEL }).press("Enter");
    await page.getByText("Waiting:").waitFor();
    console.log("watching");
    await page.locator("#state", { hasText: "Running" }).waitFor();
    await stepThroughTheFinding();
    await page.locator(".timeline rect").first().waitFor();
    await bothThemesDiffer();

    await page.locator("#overview dd").first().selectText();
    await page.getByText("Paused while text is selected").waitFor();
    await page.evaluate("getSelection().empty()");
    // The page is refreshed while the button is down.
    page.once("dialog", (dialog) => dialog.accept());
    await page.getByRole("button", { name: "Cancel" }).click({ delay: 4500 });
    await page.locator("#state", { hasText: "Cancelled" }).waitFor();
    assert.match(await page.locator(".finding.shown output").textContent(), /^After step 2 /);

    await page.getByRole("link", { name: "Hosts" }).click();
    await page.locator("#hosts tbody a").click();
    await picturesLoad(".devices img", 1);
    assert.equal(await page.locator(".devices li").count(), 2);
  },

  // The farm has a queued campaign with a long name. Its coordinator is stopped once this is watching.
  async viewer() {
    // As a browser's own prompt would, this leaves the token with the browser.
    const signIn = () => page.goto(address.replace("//", `//me:${token}@`));
    await signIn();
    const last = await page.getByRole("columnheader", { name: "Submitted" }).boundingBox();
    assert(last.x + last.width <= page.viewportSize().width, "a column is out of view");
    await page.getByRole("button", { name: "Sign out" }).click();
    await page.getByText("You are signed out").waitFor();
    await assert.rejects(async () => assert((await page.goto(address)).ok()));
    await page.waitForURL("chrome-error://**");

    await signIn();
    await page.locator("#campaigns tbody a").click();
    await page.getByText("Waiting:").waitFor();
    assert.equal(await page.getByRole("button", { name: "Cancel" }).count(), 0);
    console.log("watching");
    await page.getByText("Out of date: the coordinator does not answer").waitFor();
    errors.splice(0, Infinity, ...errors.filter((error) => !error.startsWith("Failed to load resource")));
  },
};

try {
  await scenarios[scenario]();
  assert.deepEqual(errors, []);
} finally {
  await browser.close();
}
